#include "format/provenance.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/utf8.hpp"
#include "format/events.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

void set_provenance(wire::Value& value, const Facts& facts) {
  wire::Provenance content;
  std::string table = "| Fact | Value |\n|---|---|\n";
  for (const auto& [name, text] : facts) {
    wire::Provenance::Fact& fact = *content.add_facts();
    fact.set_name(repair_utf8(name));
    fact.set_value(repair_utf8(text));
    table += "| " + escape_markup(fact.name()) + " | " + escape_markup(fact.value()) + " |\n";
  }
  set_plugin(value, "text", content.SerializeAsString());
  set_string(value, std::move(table));
}

std::optional<Facts> provenance_in(const EventValue& value) {
  if (value.kind != Kind::text || !value.tag.starts_with(provenance_prefix)) {
    return std::nullopt;
  }
  wire::Value parsed;
  wire::Provenance content;
  if (!parsed.ParseFromArray(value.bytes.data(), static_cast<int>(value.bytes.size())) ||
      !content.ParseFromString(parsed.metadata().plugin().content()) || content.facts().empty()) {
    return std::nullopt;
  }
  Facts facts;
  for (const wire::Provenance::Fact& fact : content.facts()) {
    facts.emplace_back(repair_utf8(fact.name()), repair_utf8(fact.value()));
  }
  return facts;
}

std::string_view fact_named(const Facts& facts, std::string_view name) {
  const auto found = std::ranges::find(facts, name, &Facts::value_type::first);
  return found != facts.end() ? found->second : std::string_view();
}

}  // namespace ringscribe::detail

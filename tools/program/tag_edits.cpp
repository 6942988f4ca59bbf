#include "program/tag_edits.hpp"

#include "base/utf8.hpp"
#include "event.pb.h"
#include "plugins.pb.h"
#include "program/console.hpp"
#include "query/exact_names.hpp"

namespace ringscribe::program {

TagEdits::TagEdits(const Arguments& arguments, detail::NameFilter& selected)
    : selected_(selected), dropped_("tag", arguments.drops) {
  detail::NameFilter all_runs("run", {});
  prefer_exact_names(arguments.paths, {arguments.from_step, arguments.to_step}, all_runs, dropped_);
  for (const std::string& rename : arguments.renames) {
    const std::size_t sign = rename.rfind('=');
    if (sign == std::string::npos || sign == 0 || sign + 1 == rename.size() ||
        !detail::is_utf8(rename)) {
      throw BadUsage("--rename takes OLD=NEW in UTF-8, not " + detail::quote(rename));
    }
    if (!renames_.emplace(rename.substr(0, sign), rename.substr(sign + 1)).second) {
      throw BadUsage("--rename names " + detail::quote(rename.substr(0, sign)) + " twice");
    }
    unused_.insert(rename.substr(0, sign));
  }
}

const std::optional<std::string>& TagEdits::name_of(std::string_view tag, std::string_view curve) {
  auto& of_curve = detail::entry_of(known_, curve);
  if (const auto found = of_curve.find(tag); found != of_curve.end()) [[likely]] {
    return found->second;
  }
  const bool is_selected = selected_(tag) || selected_(curve);
  const bool is_dropped = !dropped_.selects_all() && (dropped_(tag) || dropped_(curve));
  const std::string name = renamed(curve) + std::string(tag.substr(curve.size()));
  const bool has_own = renames_.contains(tag);
  seen_.emplace(tag);
  return detail::entry_of(
      of_curve, tag,
      is_selected && !is_dropped ? std::optional(has_own ? renamed(tag) : name) : std::nullopt);
}

/// The longest of the tag and its folders that has a new name gets it.
std::string TagEdits::renamed(std::string_view tag) {
  for (std::size_t end = tag.size(); end != std::string_view::npos && end != 0;
       end = tag.rfind('/', end - 1)) {
    if (const auto found = renames_.find(tag.substr(0, end)); found != renames_.end()) {
      unused_.erase(found->first);
      return found->second + std::string(tag.substr(end));
    }
  }
  return std::string(tag);
}

void TagEdits::complain_of_unused() {
  for (const std::string& complaint : dropped_.complaints()) {
    complain(complaint);
  }
  for (const std::string& name : unused_) {
    complain(detail::no_match_text("tag", name, seen_));
  }
}

std::string with_tag(std::string_view value, const std::string& tag) {
  wire::Value parsed;
  parsed.ParseFromArray(value.data(), static_cast<int>(value.size()));
  if (wire::MeshContent mesh; parsed.metadata().plugin().name() == "mesh" &&
                              mesh.ParseFromString(parsed.metadata().plugin().content()) &&
                              parsed.tag().starts_with(mesh.name())) {
    const std::size_t suffix = parsed.tag().size() - mesh.name().size();
    mesh.set_name(tag.substr(0, tag.size() - std::min(suffix, tag.size())));
    parsed.mutable_metadata()->mutable_plugin()->set_content(mesh.SerializeAsString());
  }
  parsed.set_tag(tag);
  return parsed.SerializeAsString();
}

}  // namespace ringscribe::program

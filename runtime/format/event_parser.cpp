#include "format/event_parser.hpp"

#include "base/bytes.hpp"
#include "base/utf8.hpp"
#include "format/place.hpp"
#include "format/plain_scalars.hpp"
#include "format/scalar_event.hpp"
#include "format/tensor_number.hpp"
#include "format/wire_fields.hpp"
#include "ringscribe/dashboards.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

std::string_view EventParser::parse(std::string_view bytes) {
  event.restart = event.draft = event.replaces = false;
  event.bytes = bytes;
  values.clear();
  writer.reset();
  section.reset();
  // Clearing these takes as long as all the rest of a plain event.
  if (std::exchange(has_fields_, false)) {
    workers = Fields();
    erased.clear();
  }
  PlainScalars scalars;
  if (!scalars.match(bytes)) {
    return parse_fields(bytes);
  }
  event.wall_time = scalars.wall_time;
  event.step = scalars.step;
  scalars.for_each([this](std::string_view tag, double number, std::string_view serialized) {
    values.push_back({.tag = tag, .kind = Kind::scalar, .number = number, .bytes = serialized});
  });
  event.values = values;
  return {};
}

std::string_view EventParser::parse_fields(std::string_view bytes) {
  malformed_ = bad_tag_ = erases_ = false;
  has_fields_ = true;
  event.wall_time = 0;
  event.step = 0;
  std::string_view source;
  std::optional<std::string_view> raw;
  for (WireFields field(bytes, malformed_); field.next();) {
    switch (field.key) {
      case wire_key(1, WireFields::fixed64):
        event.wall_time = load<double>(field.bytes.data());
        break;
      case wire_key(2, WireFields::varint):
        event.step = static_cast<std::int64_t>(field.number);
        break;
      case wire_key(3):
        writer.emplace();
        break;
      case wire_key(4):
        values.push_back({.tag = "__run_graph__", .kind = Kind::graph, .bytes = field.bytes});
        break;
      case wire_key(5):
        for (WireFields entry(field.bytes, malformed_); entry.next();) {
          if (entry.key == wire_key(1)) {
            parse_value(entry.bytes);
          }
        }
        break;
      case wire_key(7): {
        std::uint64_t status = 0;
        field_of(field.bytes, wire_key(1, WireFields::varint), &status);
        event.restart = status == 1;
        break;
      }
      case wire_key(10):
        source = field.bytes;
        break;
      case wire_key(section_field):
        section = field.bytes;
        break;
      case wire_key(mark_number):
        workers.mark = field.bytes;
        break;
      case wire_key(contribution_number):
        workers.contribution = field.bytes;
        break;
      case wire_key(derived_number, WireFields::varint):
        workers.derived = field.number != 0;
        break;
      case wire_key(folded_number, WireFields::varint):
        workers.folded = field.number;
        break;
      case wire_key(values_number):
        workers.values = field.bytes;
        break;
      case wire_key(bookmark_number):
        workers.bookmark = field.bytes;
        break;
      case wire_key(moment_number):
        workers.moment = field.bytes;
        break;
      case wire_key(extremes_number):
        workers.extremes = field.bytes;
        break;
      case wire_key(position_number, WireFields::varint):
        workers.position = static_cast<std::int64_t>((field.number >> 1U) ^ -(field.number & 1U));
        break;
      case wire_key(weight_number, WireFields::fixed64):
        workers.weight = load<double>(field.bytes.data());
        break;
      case wire_key(total_number, WireFields::fixed64):
        workers.total = load<std::uint64_t>(field.bytes.data());
        break;
      case wire_key(raw_number):
        raw = field.bytes;
        break;
      case wire_key(pooled_number, WireFields::varint):
        workers.pooled = field.number != 0;
        break;
      case wire_key(idle_number, WireFields::varint):
        workers.idle = field.number != 0;
        break;
      case wire_key(curve_number):
        workers.curve = field.bytes;
        bad_tag_ = bad_tag_ || !is_utf8(field.bytes);
        break;
      case wire_key(stage_number, WireFields::varint):
        workers.staged = field.number != 0;
        event.draft = field.number == wire::STAGE_DRAFT;
        break;
      case wire_key(replaces_number, WireFields::varint):
        event.replaces = field.number != 0;
        break;
      default:
        break;
    }
  }
  if (writer) {
    writer = field_of(source, wire_key(1));
  }
  if (erases_ && workers.folded) {
    std::ranges::transform(std::exchange(values, {}), std::back_inserter(erased), &EventValue::tag);
  }
  event.values = values;
  if (malformed_ || bad_tag_) [[unlikely]] {
    return malformed_ ? "a record is not an event" : "a tag is not valid UTF-8";
  }
  if (raw) {
    return values.empty() ? workers.raw.emplace().parse(*raw)
                          : "an event has both raw values and a summary";
  }
  return {};
}

PointValues EventParser::values_behind(const EventValue& value) const noexcept {
  const double mean = value.number.value_or(0);
  if (workers.pooled && values.size() == 4 && &value == values.data()) {
    if (const double count = values[3].number.value_or(0); count >= 1 && count < 0x1p53) {
      return {mean, values[1].number.value_or(mean), values[2].number.value_or(mean),
              static_cast<std::uint64_t>(count)};
    }
  }
  return PointValues::one(mean);
}

void EventParser::parse_value(std::string_view bytes) {
  EventValue& value = values.emplace_back();
  value.bytes = bytes;
  std::optional<std::string_view> metadata;
  std::string_view node_name;
  for (WireFields field(bytes, malformed_); field.next();) {
    switch (field.key) {
      case wire_key(1):
        value.tag = field.bytes;
        break;
      case wire_key(2, WireFields::fixed32):
        value.kind = Kind::scalar;
        value.number = load<float>(field.bytes.data());
        break;
      case wire_key(3):
        erases_ = true;
        break;
      case wire_key(4):
        value.kind = Kind::image;
        break;
      case wire_key(5):
        value.kind = Kind::histogram;
        break;
      case wire_key(6):
        value.kind = Kind::audio;
        break;
      case wire_key(7):
        node_name = field.bytes;
        break;
      case wire_key(8):
        value.kind = Kind::tensor;
        value.number = tensor_number(field.bytes, malformed_);
        break;
      case wire_key(9):
        metadata = field.bytes;
        break;
      default:
        break;
    }
  }
  value.tag = value.tag.empty() ? node_name : value.tag;  // As TensorFlow 1 named tensors.
  bad_tag_ = bad_tag_ || !is_utf8(value.tag);
  if (value.kind != Kind::tensor) [[likely]] {
    return;
  }
  EventValue* const before = values.size() > 1 ? &value - 1 : nullptr;
  if (before != nullptr && before->number && value.number && value.tag.starts_with(exact_prefix) &&
      value.tag.substr(exact_prefix.size()) == before->tag) {
    before->number = value.number;
    values.pop_back();
  } else {
    apply_metadata(value, metadata);
  }
}

void EventParser::apply_metadata(EventValue& value, std::optional<std::string_view> metadata) {
  auto known = plugins_.find(value.tag);
  if (known == plugins_.end()) {
    if (!metadata) {
      return;
    }
    std::uint64_t data_class = 0;
    field_of(*metadata, wire_key(4, WireFields::varint), &data_class);
    const std::string_view name = field_of(field_of(*metadata, wire_key(1)), wire_key(1));
    const bool scalar = data_class == static_cast<std::uint64_t>(DataClass::scalar);
    const Kind kind = scalar ? Kind::scalar : kind_of_plugin(name);
    known = plugins_.emplace(value.tag, Plugin{repair_utf8(name), kind}).first;
  }
  const Plugin& plugin = known->second;
  value.plugin = plugin.name;
  value.kind = plugin.kind == Kind::scalar && !value.number ? Kind::tensor : plugin.kind;
}

std::string_view EventParser::field_of(std::string_view message, std::uint64_t key,
                                       std::uint64_t* number) {
  std::string_view found;
  for (WireFields field(message, malformed_); field.next();) {
    if (field.key == key) {
      found = field.bytes;
      if (number != nullptr) {
        *number = field.number;
      }
    }
  }
  return found;
}

}  // namespace ringscribe::detail

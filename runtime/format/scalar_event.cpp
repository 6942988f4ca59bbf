#include "format/scalar_event.hpp"

#include "format/events.hpp"
#include "format/kinds.hpp"

namespace ringscribe::detail {
namespace {

/// Returns the bytes of a one-value summary without its number. The number has the highest field
/// number at every level, so it is serialized last.
std::string all_but_the_number(const wire::Event& event, std::size_t number_size) {
  std::string bytes = event.summary().SerializeAsString();
  bytes.resize(bytes.size() - number_size);
  return bytes;
}

/// The same for a value with metadata. Protobuf would put the metadata after the number, so this
/// reorders the fields to keep the number last.
std::string all_but_the_number(std::string_view tag, const Caption& caption) {
  wire::Event event;
  wire::Value& value = add_value(event, tag);
  value.set_simple_value(0);
  set_plugin(value, plugin_of(Kind::scalar));
  value.mutable_metadata()->set_display_name(caption.display_name);
  value.mutable_metadata()->set_description(caption.description);
  value.mutable_metadata()->set_data_class(1);  // The default loader needs it for a description.
  std::string bytes = event.summary().SerializeAsString();
  bytes.resize(bytes.size() - value.ByteSizeLong());
  value.clear_simple_value();
  constexpr char simple_value_key = (2 * 8) + 5;
  return bytes + value.SerializeAsString() + simple_value_key;
}

}  // namespace

ScalarEntry::ScalarEntry(std::string_view tag, bool exact, const Caption& caption) {
  wire::Event event;
  add_value(event, tag).set_simple_value(0);
  prefix_ =
      caption.empty() ? all_but_the_number(event, sizeof(float)) : all_but_the_number(tag, caption);
  size_ = prefix_.size() + sizeof(float);
  if (exact) {
    event.Clear();
    const double number = 0;
    set_tensor(add_value(event, std::string(exact_prefix).append(tag)), {&number, Dims()});
    exact_prefix_ = all_but_the_number(event, sizeof number);
    size_ += exact_prefix_.size() + sizeof number;
  }
}

}  // namespace ringscribe::detail

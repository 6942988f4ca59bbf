#include "encode/scalar_event.hpp"

#include "encode/events.hpp"

namespace ringscribe::detail {
namespace {

/// The bytes of a one-value summary, less its number. The number has the highest field number at
/// every level, so it comes last.
std::string all_but_the_number(const wire::Event& event, std::size_t number_size) {
  std::string bytes = event.summary().SerializeAsString();
  bytes.resize(bytes.size() - number_size);
  return bytes;
}

}  // namespace

ScalarEntry::ScalarEntry(std::string_view tag, bool exact) {
  wire::Event event;
  add_value(event, tag).set_simple_value(0);
  prefix_ = all_but_the_number(event, sizeof(float));
  size_ = prefix_.size() + sizeof(float);
  if (exact) {
    event.Clear();
    const double number = 0;
    set_tensor(add_value(event, "__exact__/" + std::string(tag)), {&number, Dims()});
    exact_prefix_ = all_but_the_number(event, sizeof number);
    size_ += exact_prefix_.size() + sizeof number;
  }
}

}  // namespace ringscribe::detail

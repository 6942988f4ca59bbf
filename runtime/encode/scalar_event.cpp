#include "encode/scalar_event.hpp"

#include "event.pb.h"

namespace ringscribe::detail {

ScalarEntry::ScalarEntry(std::string_view tag) {
  wire::Summary summary;
  wire::Value& value = *summary.add_values();
  value.set_tag(std::string(tag));
  value.set_simple_value(0);
  // The number has the highest field number, so it is the last four bytes.
  prefix_ = summary.SerializeAsString();
  prefix_.resize(prefix_.size() - sizeof(float));
}

}  // namespace ringscribe::detail

#include "encode/events.hpp"

#include <utility>

namespace ringscribe::detail {

std::string file_version_event(double wall_time) {
  wire::Event event;
  event.set_wall_time(wall_time);
  event.set_file_version("brain.Event:2");
  event.mutable_source()->set_writer("ringscribe");
  return event.SerializeAsString();
}

wire::Value& add_value(wire::Event& event, std::string_view tag) {
  wire::Value& value = *event.mutable_summary()->add_values();
  value.set_tag(std::string(tag));
  return value;
}

void set_plugin(wire::Value& value, std::string_view name, std::string content) {
  wire::Metadata::Plugin& plugin = *value.mutable_metadata()->mutable_plugin();
  plugin.set_name(std::string(name));
  plugin.set_content(std::move(content));
}

void set_string(wire::Value& value, std::string bytes) {
  wire::Tensor& tensor = *value.mutable_tensor();
  tensor.set_type(wire::Tensor::TYPE_STRING);
  tensor.mutable_shape();
  tensor.add_strings(std::move(bytes));
}

}  // namespace ringscribe::detail

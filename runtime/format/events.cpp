#include "format/events.hpp"

#include <utility>

#include "media/elements.hpp"

namespace ringscribe::detail {

std::string file_version_event(double wall_time, std::string_view writer) {
  wire::Event event;
  event.set_wall_time(wall_time);
  event.set_file_version("brain.Event:2");
  event.mutable_source()->set_writer(std::string(writer));
  return event.SerializeAsString();
}

std::array<std::string, 2> restart_events(double wall_time, std::int64_t step) {
  wire::Event event;
  event.set_wall_time(wall_time);
  event.set_step(step);
  event.mutable_session()->set_status(wire::Session::STATUS_START);
  return {event.SerializeAsString(), event.SerializeAsString()};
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
  set_tensor(value, wire::Tensor::TYPE_STRING, {}).add_strings(std::move(bytes));
}

void set_scalar_tensor(wire::Value& value, double number, bool as_double) {
  wire::Tensor& tensor =
      set_tensor(value, as_double ? wire::Tensor::TYPE_FLOAT64 : wire::Tensor::TYPE_FLOAT32, {});
  as_double ? tensor.add_doubles(number) : tensor.add_floats(static_cast<float>(number));
  set_plugin(value, "scalars");
}

wire::Tensor& set_tensor(wire::Value& value, wire::Tensor::Type type, const Dims& shape) {
  wire::Tensor& tensor = *value.mutable_tensor();
  tensor.set_type(type);
  wire::Tensor::Shape& axes = *tensor.mutable_shape();
  for (const std::int64_t size : shape) {
    axes.add_axes()->set_size(size);
  }
  return tensor;
}

void set_tensor(wire::Value& value, const ArrayView& array) {
  if (array.dtype() == DType::bfloat16) {
    // Without TensorFlow, TensorBoard cannot decode bfloat16. Every one is a float32.
    set_tensor(value, {converted<float>(array), array.shape()});
    return;
  }
  set_tensor(value, tensor_types[static_cast<std::size_t>(array.dtype())], array.shape())
      .set_content(std::string(bytes_of(array)));
}

}  // namespace ringscribe::detail

#pragma once

// Lets an `at::Tensor` stand for an array or a number, and logs the parameters of a module.
// The library does not depend on libtorch: a program that includes this links it itself.

#include <ATen/core/Tensor.h>
#include <torch/nn/module.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "ringscribe/ringscribe.hpp"

namespace ringscribe {
namespace detail {

inline std::optional<DType> dtype_of_torch(at::ScalarType type) noexcept {
  switch (type) {
    case at::ScalarType::Half:
      return DType::float16;
    case at::ScalarType::BFloat16:
      return DType::bfloat16;
    case at::ScalarType::Float:
      return DType::float32;
    case at::ScalarType::Double:
      return DType::float64;
    case at::ScalarType::Char:
      return DType::int8;
    case at::ScalarType::Short:
      return DType::int16;
    case at::ScalarType::Int:
      return DType::int32;
    case at::ScalarType::Long:
      return DType::int64;
    case at::ScalarType::Byte:
      return DType::uint8;
    case at::ScalarType::UInt16:
      return DType::uint16;
    case at::ScalarType::UInt32:
      return DType::uint32;
    case at::ScalarType::UInt64:
      return DType::uint64;
    case at::ScalarType::Bool:
      return DType::boolean;
    default:
      return std::nullopt;
  }
}

template <std::derived_from<at::Tensor> T>
struct ArrayAdapter<T> {
  /// A dense tensor on the CPU is viewed where it is. Any other is copied to one.
  static ArrayView view(const at::Tensor& given) {
    if (!given.defined()) {
      refuse_array("the tensor is undefined, as a gradient is before backward()");
    }
    if (given.is_meta() || given.is_nested() || given.is_complex()) {
      refuse_array("a meta, nested or complex tensor cannot be recorded");
    }
    at::Tensor tensor = given.detach();
    if (tensor.is_quantized()) {
      tensor = tensor.dequantize();
    }
    if (tensor.layout() != at::kStrided) {
      tensor = tensor.to_dense();
    }
    // The memory of these two does not hold their values.
    tensor = tensor._is_zerotensor() ? tensor.clone() : tensor.resolve_neg();
    tensor = tensor.cpu();
    const std::optional<DType> dtype = dtype_of_torch(tensor.scalar_type());
    auto owner = std::make_shared<const at::Tensor>(dtype ? tensor : tensor.to(at::kFloat));
    const ArrayView values(owner->const_data_ptr(), dtype.value_or(DType::float32), owner->sizes(),
                           owner->strides());
    return {values, std::move(owner)};
  }
};

}  // namespace detail

/// Records the parameters of a module and of its submodules, under their dotted names, with the
/// gradients that they have. If a rule keeps the call off, nothing is fetched from a device.
inline bool log_model_statistics(const Writer& writer,
                                 const std::derived_from<torch::nn::Module> auto& module,
                                 const Step& step = {}) {
  static constexpr float unread = 0;
  std::vector<at::Tensor> tensors;
  std::vector<Parameter> outlines;
  for (const auto& named : module.named_parameters()) {
    const at::Tensor& tensor = tensors.emplace_back(named.value());
    const ArrayView outline(&unread, tensor.numel(), 0);
    outlines.push_back({named.key(), outline, tensor.grad().defined() ? outline : OptionalArray()});
  }
  return detail::log_model_statistics(writer, outlines, step, [&](std::size_t index) {
    const at::Tensor& tensor = tensors[index];
    return Parameter{{}, tensor, outlines[index].gradient ? tensor.grad() : OptionalArray()};
  });
}

/// The same for a holder, such as `torch::nn::Linear`, or a pointer.
template <class Holder>
  requires requires(const Holder& holder) { holder->named_parameters(); }
bool log_model_statistics(const Writer& writer, const Holder& module, const Step& step = {}) {
  return log_model_statistics(writer, *module, step);
}

}  // namespace ringscribe

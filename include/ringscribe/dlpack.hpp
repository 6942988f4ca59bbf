#pragma once

// Lets a DLPack tensor in host memory stand for an array or a number.

#if !defined(DLPACK_DLPACK_H_)  // A framework's own copy may have been included.
#include <dlpack/dlpack.h>
#endif

#include <bit>
#include <concepts>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "ringscribe/ringscribe.hpp"

namespace ringscribe {
namespace detail {

inline DType dtype_of_dlpack(DLDataType type) {
  constexpr int bool_code = 6;  // DLPack 0.8 gives it a name.
  const auto among = [&](DType narrowest, unsigned bits) {
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(type.bits / bits));
  };
  if (type.lanes == 1 && std::has_single_bit(type.bits) && type.bits >= 8 && type.bits <= 64) {
    if (type.code == kDLInt || type.code == kDLUInt) {
      return among(type.code == kDLInt ? DType::int8 : DType::uint8, 8);
    }
    if (type.code == kDLFloat && type.bits >= 16) {
      return type.bits == 16 ? DType::float16 : among(DType::float32, 32);
    }
    if (type.code == kDLBfloat && type.bits == 16) {
      return DType::bfloat16;
    }
    if (type.code == bool_code && type.bits == 8) {
      return DType::boolean;
    }
  }
  refuse_array("the DLPack tensor has a type that is not a whole or real number of 8 to 64 bits");
}

template <>
struct ArrayAdapter<DLTensor> {
  static ArrayView view(const DLTensor& tensor) {
    const auto device = tensor.device.device_type;
    if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
      refuse_array("the DLPack tensor is on a device: copy it to the host first");
    }
    if (tensor.ndim < 0) {
      refuse_array("the DLPack tensor has a negative number of dimensions");
    }
    const auto rank = static_cast<std::size_t>(tensor.ndim);
    const char* const data = static_cast<const char*>(tensor.data);
    return {data != nullptr ? data + tensor.byte_offset : nullptr, dtype_of_dlpack(tensor.dtype),
            std::span(tensor.shape, rank),
            std::span(tensor.strides, tensor.strides != nullptr ? rank : 0)};
  }
};

/// `DLManagedTensor` or `DLManagedTensorVersioned`.
template <class T>
concept ManagedTensor = std::same_as<decltype(T::dl_tensor), DLTensor>;

template <ManagedTensor T>
struct ArrayAdapter<T> {
  static ArrayView view(const T& managed) {
    if constexpr (requires { managed.version; }) {
      if (managed.version.major != 1) {
        refuse_array("the DLPack tensor has another major version than 1");
      }
    }
    return managed.dl_tensor;
  }
};

}  // namespace detail

/// Takes over a tensor that another library has exported. Its deleter is called when the last copy
/// of the view has gone, or before this throws.
template <detail::ManagedTensor T>
ArrayView from_dlpack(T* managed) {
  if (managed == nullptr) {
    detail::refuse_array("the DLPack tensor is a null pointer");
  }
  std::shared_ptr<T> owner(managed, [](T* ended) {
    if (ended->deleter != nullptr) {
      ended->deleter(ended);
    }
  });
  return {ArrayView(*managed), std::move(owner)};
}

}  // namespace ringscribe

#pragma once

// Lets a dense Eigen matrix, array, map, block or expression stand for an array or a number.

#include <Eigen/Core>
#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "ringscribe/ringscribe.hpp"

namespace ringscribe::detail {

template <class Derived>
void as_eigen_dense(const Eigen::DenseBase<Derived>& object);

template <class T>
concept EigenDense =
    requires(const T& object) { detail::as_eigen_dense(object); } &&
    (Element<typename T::Scalar> || std::same_as<typename T::Scalar, Eigen::half> ||
     std::same_as<typename T::Scalar, Eigen::bfloat16>);

template <EigenDense T>
struct ArrayAdapter<T> {
  /// A named object whose elements are in memory is viewed there. A temporary may refer to what
  /// ends before the call does, so it is evaluated, and the view keeps the result.
  template <class Given>
  static ArrayView view(Given&& given) {
    if constexpr (std::is_lvalue_reference_v<Given> && (T::Flags & Eigen::DirectAccessBit) != 0) {
      return in_place(given);
    } else {
      auto owner = std::make_shared<const typename T::PlainObject>(std::forward<Given>(given));
      const ArrayView values = in_place(*owner);
      return {values, std::move(owner)};
    }
  }

 private:
  static constexpr DType dtype() noexcept {
    if constexpr (Element<typename T::Scalar>) {
      return dtype_of<typename T::Scalar>();
    } else {
      return std::same_as<typename T::Scalar, Eigen::half> ? DType::float16 : DType::bfloat16;
    }
  }

  /// A type that can only be a vector has one axis, and any other has rows and columns.
  template <class Dense>
  static ArrayView in_place(const Dense& dense) {
    if constexpr (Dense::IsVectorAtCompileTime != 0) {
      return {dense.data(), dtype(), dense.size(), dense.innerStride()};
    } else {
      return {dense.data(),
              dtype(),
              {dense.rows(), dense.cols()},
              {dense.rowStride(), dense.colStride()}};
    }
  }
};

}  // namespace ringscribe::detail

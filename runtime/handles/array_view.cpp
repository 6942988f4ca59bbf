#include "ringscribe/array_view.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "media/elements.hpp"

namespace ringscribe {
namespace {

[[noreturn]] void refuse(const ArrayView& array, const std::string& problem) {
  throw std::invalid_argument("ringscribe: the array " + detail::describe(array) + " " + problem);
}

}  // namespace

void detail::refuse_array(const char* problem) {
  throw std::invalid_argument(std::string("ringscribe: ") + problem);
}

double detail::only_element(const ArrayView& array) {
  if (array.size() != 1) {
    throw std::invalid_argument("ringscribe: expected one number, got " + describe(array));
  }
  double number = 0;
  read_doubles(array, 0, {&number, 1});
  return number;
}

void Dims::push_back(std::int64_t size) {
  if (rank_ == max_rank) {
    throw std::invalid_argument("ringscribe: an array has at most " + std::to_string(max_rank) +
                                " dimensions");
  }
  sizes_[rank_++] = size;
}

ArrayView::ArrayView(const void* data, DType dtype, const Dims& shape, const Dims& strides)
    : data_(data), dtype_(dtype), shape_(shape), strides_(strides) {
  if (dtype > DType::boolean) {
    throw std::invalid_argument("ringscribe: an array has an unknown dtype");
  }
  constexpr std::int64_t most_elements = std::int64_t{1} << 56;
  std::array<std::int64_t, Dims::max_rank> row_major{};
  // Zeros count as ones here, so that no product of some of the sizes can overflow either.
  std::int64_t extent = 1;
  for (std::size_t axis = rank(); axis-- > 0;) {
    row_major[axis] = extent;
    if (shape[axis] < 0) {
      refuse(*this, "has a negative size");
    }
    if (shape[axis] > most_elements / extent) {
      refuse(*this, "has more elements than memory can hold");
    }
    extent *= std::max<std::int64_t>(shape[axis], 1);
  }
  size_ = std::ranges::count(shape, 0) != 0 ? 0 : static_cast<std::size_t>(extent);
  if (strides.size() == 0) {
    strides_ = std::span(row_major).first(rank());
  } else if (strides.size() != rank()) {
    refuse(*this, "has " + std::to_string(strides.size()) + " strides");
  }
  if (data == nullptr && size_ != 0) {
    refuse(*this, "has no data");
  }
}

ArrayView::ArrayView(const std::vector<bool>& values)
    : ArrayView(std::vector<std::uint8_t>(values.begin(), values.end())) {
  dtype_ = DType::boolean;
}

ArrayView::ArrayView(ArrayView values, const Dims& shape)
    : ArrayView(values.data_, values.dtype_, shape) {
  if (size_ != values.size_ || !values.contiguous()) {
    refuse(*this,
           "cannot be made of " + detail::describe(values) +
               (size_ == values.size_ ? ", which is not contiguous in row-major order" : ""));
  }
  owner_ = std::move(values.owner_);
  shared_ = values.shared_;
}

void ArrayView::share(std::shared_ptr<const void> owner) {
  if (shared_) {  // Either may be the one that has the memory.
    owner_ = std::make_shared<const std::array<std::shared_ptr<const void>, 2>>(
        std::array{owner_, std::move(owner)});
  } else if (owner_ == nullptr && owner != nullptr) {
    owner_ = std::move(owner);
    shared_ = true;
  }
}

std::size_t ArrayView::size_bytes() const noexcept { return size_ * detail::element_size(dtype_); }

bool ArrayView::contiguous() const noexcept {
  std::int64_t expected = 1;
  for (std::size_t axis = rank(); size_ != 0 && axis-- > 0;) {
    if (shape_[axis] != 1 && strides_[axis] != expected) {
      return false;
    }
    expected *= shape_[axis];
  }
  return true;
}

}  // namespace ringscribe

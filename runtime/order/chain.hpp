#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "order/point.hpp"

namespace ringscribe::detail {

/// A queue of points with rising steps. Its blocks grow with it, so a short one takes little memory
/// and a long one seldom allocates. The methods that change it adjust `bytes` by what it takes.
class Chain {
 public:
  /// What a chain takes besides its blocks.
  static constexpr std::size_t own_bytes = 128;

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  Point& front() noexcept { return *front_; }
  Point& back() noexcept { return blocks_.back().back(); }

  void push_back(Point&& point, std::size_t& bytes) {
    if (size_ == 0 || blocks_.back().size() == blocks_.back().capacity()) [[unlikely]] {
      add_block(bytes);
    }
    blocks_.back().push_back(std::move(point));
    ++size_;
  }

  void pop_front(std::size_t& bytes) noexcept {
    front_->attachment.reset();
    --size_;
    if (std::vector<Point>& block = blocks_[first_]; ++front_ == block.data() + block.size())
        [[unlikely]] {
      drop_block(bytes);
    }
  }

  /// The point at `step`, or null. The step must not be above that of `back()`.
  Point* find(std::int64_t step) noexcept {
    // Most searches are for the point after the last that was found.
    if (hint_ == hint_end_ || hint_->step != step) {
      const auto first = blocks_.begin() + static_cast<std::ptrdiff_t>(first_);
      const auto block = std::partition_point(
          first, blocks_.end(), [step](const auto& one) { return one.back().step < step; });
      hint_end_ = block->data() + block->size();
      hint_ = std::partition_point(block == first ? front_ : block->data(), hint_end_,
                                   [step](const Point& point) { return point.step < step; });
    }
    return hint_->step == step ? hint_++ : nullptr;
  }

  /// Call it before points are popped.
  void forget_hint() noexcept { hint_ = hint_end_ = nullptr; }

 private:
  static std::size_t block_bytes(const std::vector<Point>& block) noexcept {
    return (block.capacity() * sizeof(Point)) + 64;
  }

  void add_block(std::size_t& bytes) {
    std::vector<Point> block;
    block.reserve(std::clamp<std::size_t>(size_, 2, 64));
    bytes += block_bytes(blocks_.emplace_back(std::move(block)));
    front_ = size_ == 0 ? blocks_.back().data() : front_;
  }

  void drop_block(std::size_t& bytes) noexcept {
    bytes -= block_bytes(std::exchange(blocks_[first_++], {}));
    if (first_ * 2 >= blocks_.size()) {
      blocks_.erase(blocks_.begin(), blocks_.begin() + static_cast<std::ptrdiff_t>(first_));
      first_ = 0;
    }
    front_ = blocks_.empty() ? nullptr : blocks_[first_].data();
  }

  /// Those before `first_` have been emptied.
  std::vector<std::vector<Point>> blocks_;
  std::size_t first_ = 0;
  Point* front_ = nullptr;
  std::size_t size_ = 0;
  Point* hint_ = nullptr;
  Point* hint_end_ = nullptr;
};

}  // namespace ringscribe::detail

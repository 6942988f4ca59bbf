#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "order/chain.hpp"
#include "order/point.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Points that leave in the order of their steps. With a reduction, those of one step leave as one.
///
/// Points arrive as a few rising chains, about one for each thread. They are kept in such chains
/// and merged as they leave, so each is written once and read once.
class StepQueue {
 public:
  explicit StepQueue(Reduce reduce) : reduce_(reduce) {}

  void push(Point&& point) {
    if (tail_ != nullptr && point.step > tail_step_ && point.step < tail_limit_) [[likely]] {
      append(*tail_, std::move(point));
    } else {
      place(std::move(point));
    }
  }

  [[nodiscard]] bool empty() const noexcept { return chains_.empty(); }
  [[nodiscard]] std::int64_t lowest() const noexcept { return heads_.front().step; }
  [[nodiscard]] std::int64_t highest() const noexcept { return chains_.front()->back().step; }

  /// Offers the points in order to `take(Point&)`, and removes each, until it returns false.
  template <class Take>
  void pop_while(Take take) {
    if (!empty()) {
      chains_.front()->forget_hint();
    }
    while (!empty()) {
      Point& point = heads_.front().chain->front();
      prefetch_after(point);
      if (reduce_ != Reduce::none &&
          any_next([&](const Head& next) { return next.step == point.step; })) [[unlikely]] {
        join_lowest();
        continue;
      }
      const std::size_t size = attached_bytes(point);
      if (!take(point)) {
        return;
      }
      drop_front(size);
    }
  }

  /// Makes one point of two of a step.
  void reduce_into(Point& into, const Point& other) const;

  /// The memory that the points take, with their attachments and their chains.
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

 private:
  struct Head {
    std::int64_t step;
    /// Of two chains at one step, the older goes first.
    std::size_t age;
    Chain* chain;

    bool operator>(const Head& other) const noexcept {
      return step != other.step ? step > other.step : age > other.age;
    }
  };

  static std::size_t attached_bytes(const Point& point) noexcept {
    return point.attachment ? point.attachment->bytes() : 0;
  }

  /// A full queue is larger than the cache. Past the end of a block this is a harmless guess.
  static void prefetch_after(const Point& point) noexcept {
    const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(&point) + 640;
    __builtin_prefetch(reinterpret_cast<const void*>(ahead));  // NOLINT(*-no-int-to-ptr)
  }

  void append(Chain& chain, Point&& point) {
    tail_step_ = point.step;
    bytes_ += attached_bytes(point);
    chain.push_back(std::move(point), bytes_);
    prefetch_after(chain.back());
  }

  /// Whether `holds` for either head that could be the next to lead.
  template <class Holds>
  [[nodiscard]] bool any_next(Holds holds) const {
    return (heads_.size() > 1 && holds(heads_[1])) || (heads_.size() > 2 && holds(heads_[2]));
  }

  void drop_front(std::size_t size) {
    Head& head = heads_.front();
    head.chain->pop_front(bytes_);
    bytes_ -= size;
    if (head.chain->empty()) [[unlikely]] {
      remove_empty_chain();
      return;
    }
    head.step = head.chain->front().step;
    if (any_next([&head](const Head& next) { return head > next; })) {
      sink_head();
    }
  }

  // By value, as on the other slow paths: a point whose address is never taken stays in registers.
  void place(Point point);
  /// Reduces the leading point into that of the next chain, which has the same step.
  void join_lowest();
  void sink_head();
  void remove_empty_chain();

  Reduce reduce_;
  /// None is empty, and their last steps fall. So the last chain is the first to empty.
  std::vector<std::unique_ptr<Chain>> chains_;
  /// A heap of the chains, by their first steps.
  std::vector<Head> heads_;
  /// The chain of the last point, its last step, and the step from which an older chain fits
  /// better.
  Chain* tail_ = nullptr;
  std::int64_t tail_step_ = 0;
  std::int64_t tail_limit_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace ringscribe::detail

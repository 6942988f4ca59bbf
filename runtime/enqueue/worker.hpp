#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "enqueue/gate.hpp"
#include "enqueue/writer_state.hpp"
#include "ringscribe/detail/tag_key.hpp"

namespace ringscribe::detail {

/// What a worker is to the runtime of one process. Thread-safe.
class Membership {
 public:
  Membership(WriterState& writer, const std::string& name, std::int64_t number);
  ~Membership();
  Membership(const Membership&) = delete;
  Membership& operator=(const Membership&) = delete;

  bool ask(const Gate& gate, std::int64_t step);

  WriterState& run;
  /// In the runtime's `WorkerTable`.
  const std::uint32_t place;

 private:
  std::mutex mutex_;
  /// By gate index.
  std::unordered_map<std::size_t, GateMemory> gates_;
};

/// What the handles from one `Writer::worker` share. Thread-safe.
class Worker final : public WriterHead {
 public:
  /// `from` is the handle that it is made from, which may be a worker too. `state` is the writer
  /// that stands for that handle in this process.
  Worker(std::shared_ptr<WriterHead> from, WriterState& state, const WorkerOptions& options);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// `writer` is `run`, or in a forked child its successor, which the worker joins at first use.
  Membership& in(WriterState& writer) {
    Membership* const known = membership_.load(std::memory_order_acquire);
    return &known->run == &writer ? *known : join(writer, known);
  }

  /// Its place in the runtime of `run`.
  [[nodiscard]] std::uint32_t first_place() const noexcept { return first_place_; }

  /// Whether the series' tag is known to be `tag` after the prefix.
  [[nodiscard, gnu::always_inline]] bool makes_tag(const Series& series,
                                                   std::string_view tag) const noexcept {
    const TagParts* const parts = series.parts.load(std::memory_order_acquire);
    return parts != nullptr && parts->prefix == prefix_id_ && parts->key.matches(parts->rest, tag);
  }
  /// Lets `makes_tag` know that of a series whose tag starts with the prefix.
  void note_tag(Series& series) const;

  /// Its own step, or else that of the workers that it was made from.
  [[nodiscard]] std::optional<std::int64_t> own_step() const noexcept;

  WriterState& run;
  /// Empty, or with a slash at its end. It includes those of the workers that it was made from.
  const std::string prefix;
  const std::string name;
  /// The same, outermost first.
  const std::vector<Rule> rules;
  const std::int64_t number;
  SharedStep step;

 private:
  Membership& join(WriterState& writer, Membership* inherited);

  /// The same for all the workers of a writer that have one prefix.
  const std::uint32_t prefix_id_;
  const std::shared_ptr<WriterHead> from_;
  /// Owning. The release in `join` pairs with the acquire in `in`.
  std::atomic<Membership*> membership_;
  const std::uint32_t first_place_ = membership_.load()->place;
};

/// Null unless `head` is a worker.
inline Worker* worker_of(WriterHead* head) noexcept {
  return head != nullptr && head->is_worker ? static_cast<Worker*>(head) : nullptr;
}
inline const Worker* worker_of(const WriterHead* head) noexcept {
  return head != nullptr && head->is_worker ? static_cast<const Worker*>(head) : nullptr;
}

/// The writer behind a handle, which may be a worker's.
inline WriterState& state_of(WriterHead& head) noexcept {
  return head.is_worker ? static_cast<Worker&>(head).run : static_cast<WriterState&>(head);
}

}  // namespace ringscribe::detail

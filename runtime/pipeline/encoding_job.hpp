#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "enqueue/payload.hpp"
#include "event.pb.h"

namespace ringscribe::detail {

/// A payload on its way to being an event.
class EncodingJob {
 public:
  EncodingJob(std::unique_ptr<Payload> payload, std::string_view tag, std::int64_t step,
              double wall_time, FileSystem& files, RunDirectory& directory);

  /// On an encoding or a copying thread. Throws if the call has failed.
  void encode();
  /// Then on the writer's strand. Frees the payload's share of the budget.
  void commit();

  Encoding& result() noexcept { return encoding_; }
  /// How many values were left out or replaced, for the call's series at `index`.
  [[nodiscard]] std::uint64_t non_finite(std::size_t index) const noexcept;

 private:
  std::unique_ptr<Payload> payload_;
  wire::Event event_;
  Encoding encoding_;
};

}  // namespace ringscribe::detail

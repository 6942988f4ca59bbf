#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ringscribe::detail {

/// What a writer is in its job. The first event of each of its files says so.
struct Place {
  /// As `Mark.Role` in workers.proto, which explains them.
  enum class Role : std::uint8_t { own, rank, displaced, child, named, combined };

  Role role = Role::own;
  /// In seconds since the Unix epoch. It is 0 for a writer that is part of no job.
  double opened = 0;
  std::uint64_t process = 0;
  std::int64_t rank = 0;
  /// 0 if it has no rank.
  std::int64_t world_size = 0;
  /// Whether whoever opens the same directory later is the same worker.
  bool stable = false;
  bool locked = false;
  double flush_interval = 0;
  /// For `/argmax`. Negative if it has none.
  std::int64_t number = 0;
  /// For a child, when the writer that it got was opened. It is 0 if that is not known.
  double parent_opened = 0;

  [[nodiscard]] bool is_worker() const noexcept {
    return role != Role::own && role != Role::combined;
  }
  /// Whether its points may be combined with those of other processes.
  [[nodiscard]] bool in_job() const noexcept { return opened != 0; }
  [[nodiscard]] bool has_rank() const noexcept { return world_size != 0; }
};

/// The field that is appended to a file's first event.
std::string mark_field(const Place& place);
/// From the content of that field. What makes no sense is left at its default.
Place place_in(std::string_view bytes);

/// The event that ends a worker's last file.
std::string closed_event(double wall_time);

// The numbers of the fields in `WorkerFields`.
inline constexpr std::uint64_t mark_number = 1001;
inline constexpr std::uint64_t contribution_number = 1002;
inline constexpr std::uint64_t derived_number = 1003;
inline constexpr std::uint64_t combined_number = 1004;
inline constexpr std::uint64_t closed_number = 1005;
inline constexpr std::uint64_t raw_number = 1006;
inline constexpr std::uint64_t pooled_number = 1007;
inline constexpr std::uint64_t idle_number = 1008;
inline constexpr std::uint64_t stage_number = 1009;
inline constexpr std::uint64_t replaces_number = 1010;

// The last two, serialized.
inline constexpr std::string_view finished_field = "\x88\x3F\x01";
inline constexpr std::string_view draft_field = "\x88\x3F\x02";
inline constexpr std::string_view replaces_field = "\x90\x3F\x01";

}  // namespace ringscribe::detail

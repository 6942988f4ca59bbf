#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ringscribe::detail {

/// How a writer ended. `Ending` in workers.proto explains the members.
struct Ending {
  enum class How : std::uint8_t { not_yet, finished, incomplete, failed };

  How how = How::not_yet;
  std::string why = {};
  std::uint64_t size = 0;
};

/// What a writer is in its job. The first event of each of its files says so. `Mark` in
/// workers.proto explains the members.
struct Place {
  enum class Role : std::uint8_t { own, rank, displaced, child, named, combined };
  enum class Joining : std::uint8_t { usual, none, named, all };
  static constexpr std::uint32_t present_format = 3;

  Role role = Role::own;
  /// In seconds since the Unix epoch.
  double opened = 0;
  std::uint64_t process = 0;
  std::int64_t rank = 0;
  /// 0 if it has no rank.
  std::int64_t world_size = 0;
  /// Negative if it has none.
  std::int64_t number = -1;
  double parent_opened = 0;
  std::uint32_t format = present_format;
  Joining joining = Joining::usual;
  bool found_run_free = false;
  bool resumed = false;
  std::string sub_run = {};
  std::string part = {};
  std::uint64_t size_before = 0;
  bool trial = false;
  std::uint64_t serial = 0;
  std::optional<Ending> ending = {};
  bool folded_above = false;

  /// Whether its values may count for the run above its directory.
  [[nodiscard]] bool is_worker() const noexcept {
    return role == Role::rank || role == Role::child || role == Role::named;
  }
  [[nodiscard]] bool has_ended() const noexcept {
    return ending && ending->how != Ending::How::not_yet;
  }
  [[nodiscard]] bool has_rank() const noexcept { return world_size != 0; }
  /// Equal for all files of one writer, also after it has been reopened.
  [[nodiscard]] std::uint64_t session() const noexcept;
};

/// The field that is appended to a file's first event.
std::string mark_field(const Place& place);
/// From the content of that field. What makes no sense is left at its default.
Place place_in(std::string_view bytes);

// The numbers of the fields in `WorkerFields`.
inline constexpr std::uint64_t mark_number = 1001;
inline constexpr std::uint64_t contribution_number = 1002;
inline constexpr std::uint64_t derived_number = 1003;
inline constexpr std::uint64_t folded_number = 1004;
inline constexpr std::uint64_t raw_number = 1006;
inline constexpr std::uint64_t pooled_number = 1007;
inline constexpr std::uint64_t curve_number = 1008;
inline constexpr std::uint64_t stage_number = 1009;
inline constexpr std::uint64_t replaces_number = 1010;
inline constexpr std::uint64_t position_number = 1011;
inline constexpr std::uint64_t values_number = 1012;
inline constexpr std::uint64_t bookmark_number = 1013;
inline constexpr std::uint64_t weight_number = 1014;
inline constexpr std::uint64_t total_number = 1015;
inline constexpr std::uint64_t moment_number = 1016;
inline constexpr std::uint64_t extremes_number = 1017;
inline constexpr std::uint64_t idle_number = 1018;
inline constexpr std::string_view idle_field = "\xD0\x3F\x01";
/// `folded`, serialized without its value.
inline constexpr std::string_view folded_key = "\xE0\x3E";

}  // namespace ringscribe::detail

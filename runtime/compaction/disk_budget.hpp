#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "compaction/compaction_context.hpp"
#include "compaction/other_writers.hpp"
#include "ringscribe/options.hpp"

namespace ringscribe::detail {

/// Keeps the archives and previews of one run within a size. It neither counts nor touches another
/// writer's data.
class DiskBudget {
 public:
  DiskBudget(CompactionContext& context, const OtherWriters& others,
             std::function<void(const Shed&)> on_shed)
      : context_(context), others_(others), on_shed_(std::move(on_shed)) {}

  /// The bytes of our archives and previews, and of the originals that have an archive.
  std::uint64_t used();
  // Call one of these whenever the index has been refreshed, or has got a new archive.
  void recount() noexcept { archive_bytes_.reset(); }
  void count_in(const std::string& archive);
  /// Whether `used()` is above `limit`.
  bool is_over(std::uint64_t limit) { return all_bytes() > limit && used() > limit; }

  /// Sheds the media of archives, and then archives, the oldest first, until `used()` is at most
  /// `limit`. Only an archive whose segment has a preview is touched, and none from
  /// `first_needed` on. Returns false if that left more than `limit`.
  bool shed_archives(std::uint64_t limit, const std::optional<std::string>& first_needed);

 private:
  struct Archive {
    std::uint64_t size = 0;
    bool ours = false;
    bool may_have_media = false;
  };

  /// At least the bytes of all event files and archives, and so `used()`. It opens none.
  std::uint64_t all_bytes();
  /// Returns null if the segment has no archive.
  Archive* archive_of(const Segment& segment);
  std::uint64_t size_of(const std::string& archive);
  /// Returns the bytes that this frees.
  std::uint64_t shed(Shed::What what, const std::string& name, Archive& archive);

  CompactionContext& context_;
  const OtherWriters& others_;
  std::function<void(const Shed&)> on_shed_;
  /// A cache by file name, because opening thousands of archives on every check would be slow.
  std::unordered_map<std::string, Archive> archives_;
  /// The same for the sizes of those that have not been opened.
  std::unordered_map<std::string, std::uint64_t> sizes_;
  /// Of all archives, if they have been counted. It may include some that are gone.
  std::optional<std::uint64_t> archive_bytes_;
};

}  // namespace ringscribe::detail

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "compaction/compaction_context.hpp"

namespace ringscribe::detail {

/// How many points of each tag a run's previews keep. What is written once is always kept.
struct PreviewLimits {
  /// TensorBoard samples this many of a tag from all of a run's files, and would miss spikes among
  /// more.
  std::size_t curve = 1000;
  bool media = true;
};

/// Renames a preview over an original, unless that is no longer as it was `archived`.
void swap_for_preview(CompactionContext& context, const std::string& name,
                      const FileInfo& archived);

/// Thins previews together. Each group is a list of previews' names, in order, and all of its
/// sections end up in its first file, which is synced. The others are left for the caller to
/// retire.
void join_previews(CompactionContext& context, std::span<const std::vector<std::string>> groups,
                   const PreviewLimits& limits);

}  // namespace ringscribe::detail

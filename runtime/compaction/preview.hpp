#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "compaction/compaction_context.hpp"

namespace ringscribe::detail {

/// How many points of each tag a run's previews keep. Values that are written only once, such as
/// hyperparameters, are always kept.
struct PreviewLimits {
  /// TensorBoard samples this many points of a tag from all of a run's files. If the previews kept
  /// more, its sample could miss the spikes.
  std::size_t curve = 1000;
  bool media = true;
};

/// The most that the joined previews of these originals can take.
std::uint64_t most_preview_bytes(CompactionContext& context, std::span<const std::string> names);

/// Makes a preview and renames it over the original. Throws if the original has changed since it
/// was `archived`.
void swap_for_preview(CompactionContext& context, const std::string& name,
                      const FileInfo& archived);

/// Thins the previews of all groups together, and joins each group into one file. A group lists the
/// names of its previews in order. All its sections end up in its first file, which is synced. The
/// caller must empty or remove the other files.
void join_previews(CompactionContext& context, std::span<const std::vector<std::string>> groups,
                   const PreviewLimits& limits);

}  // namespace ringscribe::detail

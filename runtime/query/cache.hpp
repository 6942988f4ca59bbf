#pragma once

// What readers keep of large runs, in a private folder of the user's cache directory. Nothing here
// throws for the sake of that folder: without it, a reader only takes longer.

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "cache.pb.h"
#include "layout/run_tree.hpp"

namespace ringscribe::detail {

/// A run whose files have fewer bytes is read as quickly without.
inline constexpr std::uint64_t least_cached_bytes = std::uint64_t{4} << 20;

/// Returns whether a sound entry of that `kind` was there.
bool load_cached(const FoundRun& run, std::string_view kind, google::protobuf::MessageLite& entry);
/// Makes room by removing the entries that were used longest ago.
void store_cached(const FoundRun& run, std::string_view kind,
                  const google::protobuf::MessageLite& entry);

/// Of a file inside `run`. It may throw. Take it before reading the file.
wire::FileState state_of_file(FileSystem& files, const std::filesystem::path& run,
                              const std::filesystem::path& name);

enum class FileChange : std::uint8_t { none, grown, other };
FileChange change_since(FileSystem& files, const std::filesystem::path& run,
                        const wire::FileState& then);

}  // namespace ringscribe::detail

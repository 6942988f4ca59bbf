#pragma once

#include <string>

#include "compaction/compaction_context.hpp"

namespace ringscribe::detail {

/// Makes sure that a sealed event file has an archive of its exact bytes. An archive gets its name
/// only once it is whole and synced; syncing the directory is left to the caller. Returns the file
/// as it was read. Throws on failure, and rather than replace an archive that holds anything else.
FileInfo archive_segment(CompactionContext& context, const std::string& name);

/// Rewrites an archive of ours without its media. Returns whether it had any.
bool shed_media(CompactionContext& context, const std::string& archive);

}  // namespace ringscribe::detail

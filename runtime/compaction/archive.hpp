#pragma once

#include <string>

#include "compaction/compaction_context.hpp"

namespace ringscribe::detail {

/// If an event file is only the start of its archive, gives it the rest. Returns false if it is a
/// part that cannot be completed, because a disk budget has shed the rest.
bool complete_part_file(CompactionContext& context, const std::string& name);

/// Makes sure that a sealed event file has an archive of its exact bytes. An archive gets its name
/// only once it is complete and synced; the caller must sync the directory. Returns the state of
/// the event file when it was read. Throws on failure. It also throws if an archive of that name
/// already holds different data, and leaves that archive alone.
FileInfo archive_segment(CompactionContext& context, const std::string& name);

/// Rewrites an archive that ringscribe wrote, leaving out its media. Returns whether it had any.
bool shed_media(CompactionContext& context, const std::string& archive);

}  // namespace ringscribe::detail

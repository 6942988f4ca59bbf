#pragma once

// How a writer is handed to a process that does not share this one's memory, as pickling does.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "handles/placement.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe::detail {

/// Opens a writer at a place that has been chosen already. Throws as `Writer`'s constructor does.
Writer open_placed(const Runtime& runtime, const WriterOptions& options,
                   const Placement& placement);

/// Whether another process's copy of the writer of `run` is a child. If not, it opens the run
/// afresh, as a checkpoint's copy should. `name` is that of its worker, or empty.
bool copy_is_child(FileSystem& files, const std::filesystem::path& run, std::string_view name);
/// The directory that `open_child` asks for.
std::filesystem::path directory_of_child(const std::filesystem::path& run, std::string_view name);

/// Opens a writer for a worker of the writer whose `directory()` is `run`. Its sub-run is named
/// after `name`, or is `process-<pid>` if that is empty. `number` is the worker's, or negative for
/// none.
/// `parent_opened` is that writer's `opening_time`.
Writer open_child(const Runtime& runtime, const std::filesystem::path& run,
                  const WriterOptions& options, std::string_view name, std::int64_t number,
                  double parent_opened);

/// Opens a writer as its constructor does, but in the life of an earlier one, if `life` is not
/// null.
Writer open_in_life(const Runtime& runtime, const std::filesystem::path& directory,
                    const WriterOptions& options, std::shared_ptr<Life> life);
/// The same for a part of a run, at the path `name` in it.
Writer open_part(const Writer& whole, const WriterOptions& options, const std::string& name,
                 bool is_trial, std::shared_ptr<Life> life);
/// Null for a disabled writer.
std::shared_ptr<Life> life_of(const Writer& writer);

/// When the first process opened it, in seconds since the Unix epoch. It is 0 if it is disabled.
double opening_time(const Writer& writer);

/// The options and captions of the writer's tags, serialized.
std::string declarations_of(const Writer& writer);
/// Gives those to another writer's tags. Throws `std::invalid_argument` if a tag has others
/// already.
void declare_all(const Writer& writer, std::string_view declarations);

}  // namespace ringscribe::detail

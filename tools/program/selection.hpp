#pragma once

// What a command reads, and where it may write.

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "program/commands.hpp"
#include "program/console.hpp"
#include "read/run_tree.hpp"

namespace ringscribe::program {

/// Whether there are no patterns, or `name` is one of them or matches one as in a shell.
bool matches(std::span<const std::string> patterns, std::string_view name);

/// Returns options for a reader of the runs that `arguments` select. Both parameters must outlive
/// the reader.
ReadOptions read_options(const Arguments& arguments, Notices& notices);

/// The runs at `path`. Throws if there is none.
std::vector<detail::FoundRun> runs_at(detail::FileSystem& files, const std::filesystem::path& path,
                                      Notices& notices);

/// Throws `BadUsage` unless `path` is new or an empty directory, so that nothing is overwritten.
void require_unused(const std::filesystem::path& path);

}  // namespace ringscribe::program

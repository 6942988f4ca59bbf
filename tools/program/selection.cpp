#include "program/selection.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <functional>

#include "base/utf8.hpp"

namespace ringscribe::program {

bool matches(std::span<const std::string> patterns, std::string_view name) {
  return patterns.empty() ||
         std::ranges::any_of(patterns, [text = std::string(name)](const std::string& pattern) {
           return pattern == text || ::fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
         });
}

ReadOptions read_options(const Arguments& arguments, Notices& notices) {
  ReadOptions options = notices.options();
  options.apply_restarts = arguments.apply_restarts;
  options.raw = arguments.raw;
  options.run_filter = [&arguments](std::string_view run) { return matches(arguments.runs, run); };
  return options;
}

std::vector<detail::FoundRun> runs_at(detail::FileSystem& files, const std::filesystem::path& path,
                                      Notices& notices) {
  auto runs = detail::find_runs(files, path, std::ref(notices));
  if (runs.empty()) {
    detail::refuse_empty_tree(path);
  }
  return runs;
}

void require_unused(const std::filesystem::path& path) {
  if (path.empty()) {
    throw BadUsage("the output path is empty");
  }
  if (exists(symlink_status(path)) && !(is_directory(path) && is_empty(path))) {
    throw BadUsage(detail::quote_path(path.native()) +
                   " already exists: give a new or empty directory");
  }
}

}  // namespace ringscribe::program

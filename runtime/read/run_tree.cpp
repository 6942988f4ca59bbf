#include "read/run_tree.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <system_error>

#include "base/utf8.hpp"
#include "encode/file_names.hpp"

namespace ringscribe::detail {
namespace {

struct TreeSearch {
  void search(const std::filesystem::path& directory, const std::string& name) {
    std::error_code error;
    if (!seen.insert(std::filesystem::canonical(directory, error)).second && !error) {
      return;
    }
    std::vector<std::string> entries = files.list(directory);
    std::ranges::sort(entries);
    bool is_run = false;
    for (const std::string& entry : entries) {
      try {
        if (const auto info = archived_name(entry) ? std::nullopt : files.info(directory / entry);
            info && info->type == FileInfo::Type::directory) {
          search(directory / entry,
                 name.empty() ? entry : std::string(name).append("/").append(entry));
        } else {
          is_run = is_run || is_event_file_name(entry) || archived_name(entry);
        }
      } catch (const std::system_error& failure) {
        if (failure.code() != std::errc::no_such_file_or_directory) {
          on_notice({.file = directory / entry, .message = failure.what()});
        }
      }
    }
    if (is_run) {
      runs.push_back({name, directory});
    }
  }

  FileSystem& files;
  const std::function<void(const ReadNotice&)>& on_notice;
  std::set<std::filesystem::path> seen = {};
  std::vector<FoundRun> runs = {};
};

}  // namespace

std::vector<FoundRun> find_runs(FileSystem& files, const std::filesystem::path& path,
                                const std::function<void(const ReadNotice&)>& on_notice) {
  const auto info = files.info(path);
  if (!info) {
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                            "cannot read " + quote_path(path.native()));
  }
  if (info->type != FileInfo::Type::directory) {
    if (info->type == FileInfo::Type::other && !is_event_file_name(path.filename().native())) {
      throw std::invalid_argument("ringscribe: " + quote_path(path.native()) +
                                  " is neither a regular file nor a directory");
    }
    return {{".", path.has_parent_path() ? path.parent_path() : ".", path.filename()}};
  }
  TreeSearch tree{files, on_notice};
  tree.search(path, "");
  std::ranges::sort(tree.runs, {}, &FoundRun::name);
  if (!tree.runs.empty() && tree.runs.front().name.empty()) {
    tree.runs.front().name = ".";
  }
  return std::move(tree.runs);
}

void refuse_empty_tree(const std::filesystem::path& path) {
  throw std::invalid_argument("ringscribe: there are no event files in " +
                              quote_path(path.native()));
}

}  // namespace ringscribe::detail

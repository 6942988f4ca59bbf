#include "layout/run_tree.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <system_error>
#include <tuple>
#include <utility>

#include "base/utf8.hpp"
#include "format/file_names.hpp"

namespace ringscribe::detail {
namespace {

using Path = std::filesystem::path;

Path real_path_of(const Path& path) {
  std::error_code error;
  const Path real = canonical(path, error);
  return error ? absolute(path) : real;
}

bool is_link(const Path& path) {
  std::error_code error;
  return is_symlink(path.has_filename() ? path : path.parent_path(), error);
}

bool lies_in(const Path& inner, const Path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

/// Jupyter and rsync keep copies of a directory's files in these.
bool holds_copies(std::string_view entry) {
  return entry == ".ipynb_checkpoints" || entry == ".rsync-partial" || entry == ".~tmp~";
}

/// Whether an entry of `artifacts/<name>` is one that `Writer::artifact` makes.
bool is_version_of_artifact(std::string_view entry) {
  return entry == "aliases" || entry.ends_with(".tmp") ||
         (entry.size() > 1 && entry.front() == 'v' &&
          entry.find_first_not_of("0123456789", 1) == std::string_view::npos);
}

/// The names that several paths have in the deepest directory that holds them all.
std::vector<std::string> names_of(std::span<const Path> paths) {
  std::vector<Path> whole;
  Path shared;
  for (const Path& path : paths) {
    const Path& added = whole.emplace_back((absolute(path) / "").lexically_normal().parent_path());
    shared = shared.empty() ? added : shared;
    while (!lies_in(added, shared)) {
      shared = shared.parent_path();
    }
  }
  std::vector<std::string> names(paths.size());
  std::ranges::transform(whole, names.begin(), [&shared](const Path& path) {
    return path == shared ? "" : path.lexically_relative(shared).native();
  });
  return names;
}

/// Follows links last, so that a directory with several names gets its own.
class TreeSearch {
 public:
  TreeSearch(FileSystem& files, const std::function<void(const ReadNotice&)>& on_notice)
      : files_(files), on_notice_(on_notice) {}

  std::vector<FoundRun> search(std::span<const Path> paths, MissingPaths missing) {
    const std::vector<std::string> names = names_of(paths);
    for (std::size_t i = 0; i < paths.size(); ++i) {
      if (missing == MissingPaths::refuse || files_.info(paths[i])) {
        start_at({.name = names[i], .directory = paths[i], .given = i});
      }
    }
    while (!links_.empty()) {
      std::vector<FoundRun> links = std::exchange(links_, {});
      std::ranges::sort(links, {}, [](const FoundRun& link) {
        std::error_code error;
        const Path target = link.directory.parent_path() / read_symlink(link.directory, error);
        return std::tuple(is_named_latest(link.directory), is_link(target), link.name);
      });
      for (const FoundRun& link : links) {
        guarded(link.directory, [&] { visit(link); });
      }
    }
    add_files();
    std::ranges::sort(runs_, {}, &FoundRun::name);
    if (!runs_.empty() && runs_.front().name.empty()) {
      runs_.front().name = ".";
    }
    return std::move(runs_);
  }

 private:
  /// How far a directory is on the way from a run to `artifacts/<name>`.
  enum class Within : std::uint8_t { other, artifacts, artifact };

  void start_at(FoundRun root) {
    const Path path = root.directory;
    const auto info = files_.info(path);
    if (!info) {
      throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                              "cannot read " + quote_path(path.native()));
    }
    if (info->type == FileInfo::Type::directory) {
      root.real = real_path_of(path);
      if (is_link(path) && !root.name.empty()) {
        links_.push_back(std::move(root));
      } else {
        roots_.insert(root.real);
        visit(root);
      }
      return;
    }
    if (info->type == FileInfo::Type::other && !is_event_file_name(path.filename().native())) {
      throw std::invalid_argument("ringscribe: " + quote_path(path.native()) +
                                  " is neither a regular file nor a directory");
    }
    root.directory = path.has_parent_path() ? path.parent_path() : ".";
    root.only = path.filename();
    root.real = real_path_of(root.directory);
    single_files_.push_back(std::move(root));
  }

  void add_files() {
    for (FoundRun& file : single_files_) {
      if (!seen_.contains(file.real) && seen_.insert(file.real / file.only).second) {
        runs_.push_back(std::move(file));
      }
    }
  }

  void visit(const FoundRun& place, Within within = Within::other) {
    if (!seen_.insert(place.real).second) {
      return;
    }
    std::vector<std::string> entries = files_.list(place.directory);
    std::ranges::sort(entries);
    std::vector<std::string> below;
    bool is_run = false;
    for (const std::string& entry : entries) {
      guarded(place.directory / entry, [&] {
        if (const auto info =
                archived_name(entry) ? std::nullopt : files_.info(place.directory / entry);
            info && info->type == FileInfo::Type::directory) {
          below.push_back(entry);
        } else {
          is_run = is_run || is_event_file_name(entry) || archived_name(entry);
        }
      });
    }
    if (is_run) {
      runs_.push_back(place);
    }
    for (const std::string& entry : below) {
      if (holds_copies(entry) || (within == Within::artifact && is_version_of_artifact(entry))) {
        continue;
      }
      Within next = within == Within::artifacts ? Within::artifact : Within::other;
      next = is_run && entry == "artifacts" ? Within::artifacts : next;
      guarded(place.directory / entry, [&] { descend(place, entry, next); });
    }
  }

  void descend(const FoundRun& place, const std::string& entry, Within within) {
    FoundRun next{.name = place.name.empty() ? entry : place.name + '/' + entry,
                  .directory = place.directory / entry,
                  .real = place.real / entry,
                  .given = place.given};
    if (!is_link(next.directory)) {
      visit(next, within);
      return;
    }
    // What lies in the tree is found under its own name, if not by this search then by the next.
    next.real = real_path_of(next.directory);
    for (Path above = next.real; above.has_relative_path(); above = above.parent_path()) {
      if (roots_.contains(above)) {
        return;
      }
    }
    links_.push_back(std::move(next));
  }

  template <class Work>
  void guarded(const Path& path, Work work) {
    try {
      work();
    } catch (const std::system_error& failure) {
      if (failure.code() != std::errc::no_such_file_or_directory) {
        on_notice_({.file = path, .message = failure.what()});
      }
    }
  }

  FileSystem& files_;
  const std::function<void(const ReadNotice&)>& on_notice_;
  std::set<Path> roots_;
  std::set<Path> seen_;
  std::vector<FoundRun> links_;
  std::vector<FoundRun> single_files_;
  std::vector<FoundRun> runs_;
};

}  // namespace

std::vector<FoundRun> find_runs(FileSystem& files, std::span<const Path> paths,
                                const std::function<void(const ReadNotice&)>& on_notice,
                                MissingPaths missing) {
  for (const Path& path : paths) {
    if (path.empty()) {
      throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                              "cannot read an empty path");
    }
  }
  return TreeSearch(files, on_notice).search(paths, missing);
}

void refuse_empty_tree(std::span<const Path> paths) {
  throw std::invalid_argument(
      "ringscribe: there are no event files in " +
      (paths.size() == 1 ? quote_path(paths.front().native()) : "any of the paths"));
}

}  // namespace ringscribe::detail

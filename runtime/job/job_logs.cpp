#include "job/job_logs.hpp"

#include <algorithm>
#include <system_error>
#include <tuple>

#include "format/file_names.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {
namespace {

using Joining = Place::Joining;
using Path = std::filesystem::path;

bool may_be_sub_run(const std::string& name) {
  return !name.starts_with(".ringscribe") && !is_event_file_name(name) && !archived_name(name);
}

bool is_directory(FileSystem& files, const Path& path) {
  const auto info = files.info(path);
  return info && info->type == FileInfo::Type::directory;
}

void find_parts(FileSystem& files, const Path& root, const std::string& folder,
                std::map<std::string, Place>& parts) {
  for (const std::string& entry : files.list(root / folder)) {
    const std::string name = folder + entry;
    if (may_be_sub_run(entry) && name != "artifacts" && name != "projector" &&
        is_directory(files, root / name) && !is_symlink(root / name)) {
      const auto place = latest_place_in(files, root / name);
      if (place && !place->part.empty()) {
        parts.emplace(name, *place);
      }
      if (!place || !place->part.empty()) {
        find_parts(files, root, name + '/', parts);
      }
    }
  }
}

}  // namespace

std::optional<Place> latest_place_in(FileSystem& files, const Path& directory) {
  std::vector<std::string> names = files.list(directory);
  std::erase_if(names, [](const std::string& name) { return !is_event_file_name(name); });
  std::ranges::sort(names);
  for (RunIndex index(files, directory); !names.empty(); names.pop_back()) {
    if (auto file = index.open_file(names.back()); file && file->head.form != Form::unknown) {
      return std::move(file->head.place);
    }
  }
  return std::nullopt;
}

std::map<std::string, Place> parts_in(FileSystem& files, const Path& directory) {
  std::map<std::string, Place> parts;
  find_parts(files, directory, "", parts);
  return parts;
}

JobLogs::JobLogs(FileSystem& files, const Path& run, Options options)
    : files_(files),
      run_((absolute(run) / "").lexically_normal().parent_path()),
      options_(std::move(options)),
      joining_(options_.joining),
      own_(files, run, options_.only) {}

void JobLogs::consider(const std::string& name) {
  const Path path = (run_ / name).lexically_normal();
  try {
    const auto info = files_.info(path);
    if (!info || info->type != FileInfo::Type::directory) {
      undecided_.erase(name);
      return;
    }
    Log log(files_, path);
    auto place = latest_place_in(files_, path);
    if (!place) {
      log.refresh();  // It may have only archives.
      place = log.latest_place();
    }
    // In format 2, a rank that found the run taken was marked as displaced.
    const bool is_worker = place && place->part == options_.part &&
                           (place->is_worker() || !place->sub_run.empty() ||
                            (place->role == Place::Role::displaced && place->format == 0));
    if (is_worker && real_paths_.insert(canonical(path)).second) {
      workers_.try_emplace(name, files_, path);
    } else if (!place && unix_seconds() - info->modified < 5) {
      undecided_.insert(name);
      others_[name] = !log.index().segments().empty();
      return;
    }
    others_[name] = !workers_.contains(name) && (place || !log.index().segments().empty());
    undecided_.erase(name);
  } catch (const std::system_error&) {
    undecided_.insert(name);
  }
}

void JobLogs::consider_inside(const std::string& folder, const std::vector<std::string>& names) {
  for (const std::string& entry : names) {
    if (const std::string name = folder + entry; may_be_sub_run(entry) &&
                                                 !workers_.contains(name) &&
                                                 !(others_.contains(name) && others_[name])) {
      consider(name);
    }
  }
}

void JobLogs::reconsider() {
  for (const std::string& name : std::vector(undecided_.begin(), undecided_.end())) {
    consider(name);
  }
}

bool JobLogs::has_sub_runs() {
  if (options_.team && !options_.part.empty() && !options_.alone) {
    for (const Path& worker : options_.team->workers()) {
      if (const std::string name = (worker / options_.part).lexically_relative(run_);
          !workers_.contains(name)) {
        consider(name);
      }
    }
  } else if (searches() && files_.info(run_)) {
    consider_inside("", files_.list(run_));
  }
  reconsider();
  return !workers_.empty();
}

void JobLogs::choose_joining() {
  joining_ = options_.joining;
  const Session* latest = nullptr;
  for (const Log::File& file : own_.log.files()) {
    const Joining given = file.session->place.joining;
    joining_ = given >= Joining::named ? std::max(joining_, given) : joining_;
    latest = file.session;
  }
  if (latest != nullptr && latest->place.joining == Joining::none &&
      options_.joining != Joining::all) {
    joining_ = Joining::none;
  }
}

void JobLogs::look_at_run() {
  if (own_.log.refresh()) {
    searched_ = false;
    if (own_.log.enroll(sessions_, true)) {
      assign();
    }
  }
}

void JobLogs::choose_originals(std::span<const std::string> folders) {
  // The longest file first, and then the shortest name. A choice stays, since it may be half read.
  std::vector<std::tuple<std::uint64_t, std::size_t, std::string_view, Log::FileId>> found;
  for (const std::string& name : folders) {
    for (const auto& [id, size] : workers_.at(name).log.ids()) {
      if (!originals_.contains(id)) {
        found.emplace_back(~size, name.size(), name, id);
      }
    }
  }
  std::ranges::sort(found);
  for (const auto& [shortness, length, name, id] : found) {
    originals_.try_emplace(id, name);
  }
}

bool JobLogs::look() {
  bool news = false;
  if (own_.log.refresh()) {
    searched_ = false;
    news = own_.log.enroll(sessions_, true);
  }
  if (!std::exchange(searched_, true) && searches()) {
    consider_inside("", own_.log.index().others());
  }
  if (!options_.part.empty()) {
    has_sub_runs();
  } else {
    reconsider();
  }
  std::vector<std::string> refreshed;
  // A worker's own workers sort after it, and so are met too.
  for (auto& [name, source] : workers_) {
    if (source.log.refresh()) {
      refreshed.push_back(name);
      if (options_.part.empty()) {
        consider_inside(name + '/', source.log.index().others());
      }
    }
  }
  choose_originals(refreshed);
  for (const std::string& name : refreshed) {
    const auto is_copy = [&](Log::FileId id) {
      const auto found = originals_.find(id);
      return found != originals_.end() && found->second != name;
    };
    news = workers_.at(name).log.enroll(sessions_, false, is_copy) || news;
  }
  const bool changed = news && assign();
  if (options_.team && options_.part.empty() && news) {
    options_.team->set_workers(team());
  }
  return changed;
}

bool JobLogs::assign() {
  std::map<const Session*, double> before;
  for (const auto& [id, session] : sessions_) {
    if (session.author.session != 0) {
      before.emplace(&session, session.counts ? session.author.life : 0);
    }
  }
  choose_joining();
  assign_lives(sessions_, joining_, run_.filename());
  return std::ranges::any_of(before, [](const auto& one) {
    return one.second != (one.first->counts ? one.first->author.life : 0);
  });
}

std::vector<Path> JobLogs::team() {
  std::vector<Path> directories;
  for (auto& [name, source] : workers_) {
    if (std::ranges::any_of(source.log.files(), &Session::counts, &Log::File::session)) {
      directories.push_back(source.log.index().directory());
    }
  }
  return directories;
}

std::set<std::string> JobLogs::passed_by() const {
  std::set<std::string> names;
  for (const auto& [name, has_events] : others_) {
    if (has_events) {
      names.insert(name);
    }
  }
  return names;
}

}  // namespace ringscribe::detail

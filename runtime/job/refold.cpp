#include "job/refold.hpp"

#include <algorithm>
#include <memory>

#include "job/gather.hpp"

namespace ringscribe::detail {
namespace {

/// The bookmarks from which a run can be read, from the newest, and at last its start.
class Starts {
 public:
  Starts(JobLogs& logs, const RefoldRequest& request)
      : logs_(logs),
        request_(request),
        bookmarks_(logs.own().log, request.own_end ? &logs.own().cursor : nullptr) {
    current_ = find_next();
    while (request.from_start && go_back()) {
    }
  }

  [[nodiscard]] const Bookmark& current() const noexcept { return current_; }

  /// Fails at the start, and where values that the next would need are gone.
  bool go_back() {
    const auto is_gone = [this](const auto& worker) {
      return !logs_.workers().contains(worker.first);
    };
    if (exhausted_ || current_.own.file.empty() || std::ranges::any_of(current_.workers, is_gone)) {
      return false;
    }
    Bookmark earlier = find_next();
    exhausted_ = !logs_.own().log.is_whole_from(earlier.own, true) ||
                 !std::ranges::all_of(logs_.workers(), [&](const auto& worker) {
                   const Cursor cursor = earlier.cursor_of(worker.first);
                   return cursor == current_.cursor_of(worker.first) ||
                          worker.second.log.is_whole_from(cursor);
                 });
    if (!exhausted_) {
      current_ = std::move(earlier);
    }
    return !exhausted_;
  }

 private:
  /// Not if its writers have turned out to be of other lives.
  [[nodiscard]] bool holds(const Bookmark& bookmark) const {
    return (request_.in_spool || !bookmark.partial) && bookmark.time < request_.until &&
           std::ranges::all_of(
               bookmark.sessions,
               [this](const auto& one) {
                 const auto now = logs_.sessions().find(one.first);
                 return now == logs_.sessions().end() ||
                        one.second.life == (now->second.counts ? now->second.author.life : 0);
               });
  }

  Bookmark find_next() {
    while (auto bookmark = bookmarks_.next()) {
      if (holds(*bookmark)) {
        return *std::move(bookmark);
      }
    }
    return {};
  }

  JobLogs& logs_;
  const RefoldRequest& request_;
  BookmarksBackwards bookmarks_;
  Bookmark current_;
  bool exhausted_ = false;
};

/// Leaves the survey with the openings that the request is for. `wanted` has those that earlier
/// surveys have found, and gets the new ones.
void choose_openings(Survey& survey, const RefoldRequest& request, TagMap<Opening>& wanted) {
  for (Survey::Tag& tag : survey.tags) {
    Opening& open = tag.standing.open;
    const std::string& name = tag.standing.series.tag;
    if (!tag.known) {
      continue;
    }
    Opening& all = entry_of(wanted, name);
    all.add(tag.needed);
    if (request.raw) {
      all = {tag.has_logged ? lowest_step : highest_step};
    }
    const auto asked = request.only.find(name);
    all.add(asked != request.only.end() ? asked->second : Opening());
    open = request.only.empty() || asked != request.only.end() ? all : Opening();
  }
}

}  // namespace

Refolding refold(JobLogs& logs, const RefoldRequest& request, Shelf& shelf) {
  Entries entries(request.old);
  entries.on_notice = request.on_notice;
  Starts starts(logs, request);
  TagMap<Opening> wanted;
  // What lies before the first start has been folded. It is read only for the sake of what follows.
  const double folded_until = request.from_start ? -never : starts.current().time;
  for (bool first = true;; first = false) {
    Survey survey(starts.current(), entries, request.raw, request.until);
    read_logs(logs, starts.current(), first && request.only.empty(), request.own_end, entries,
              survey);
    entries.on_notice = ignore_notice;
    survey.finish(first, folded_until);
    choose_openings(survey, request, wanted);
    bool moved = false;
    while (!suffices(starts.current(), survey, entries) && starts.go_back()) {
      moved = true;
    }
    if (moved) {
      continue;
    }
    Gather gather(survey, request, shelf);
    if (gather.needs_values()) {
      read_logs(logs, starts.current(), false, request.own_end, entries, gather);
    }
    // Whether a worker has started over depends on all that it had from where it went back.
    if (gather.went_deeper(wanted) && starts.go_back()) {
      continue;
    }
    if (request.only.empty()) {
      logs.restarts = survey.steps_of_restarts;
    }
    return gather.finish(logs.sessions(), starts.current().time);
  }
}

}  // namespace ringscribe::detail

#include "combine/job.hpp"

#include <utility>

#include "event.pb.h"

namespace ringscribe::detail {
namespace {

Caption caption_in(std::string_view bytes) {
  wire::Value value;
  if (!value.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return {};
  }
  return {value.metadata().display_name(), value.metadata().description()};
}

}  // namespace

Job::Job(FileSystem& disk, const CombineOptions& given, Lessons& learned, Combined& results)
    : files(disk), options(given), lessons(learned), out(results), sub_runs(disk, given.run) {
  workers.emplace_back(files, options.run, "", 1);
  find_workers("", files.list(options.run));
}

std::size_t Job::find_workers(const std::string& parent, std::vector<std::string> entries) {
  const std::vector<std::string> found = sub_runs.find_new(parent, std::move(entries));
  for (const std::string& name : found) {
    JobWorker& added = workers.emplace_back(files, options.run, name, workers.size() + 1);
    added.source.attempt_of_new_sessions = attempts.latest();
    added.cuts = attempts.cuts_for(added.source, {});
  }
  return found.size();
}

JobTag& Job::tag(std::string_view name) {
  JobTag& found = entry_of(tags, name, out.events, options.mends_late);
  if (found.series.tag.empty()) {
    found.series.tag = name;
  }
  return found;
}

Stream& Job::stream(JobWorker& worker, const Contributed& value) {
  Stream& found = entry_of(worker.streams, value.tag);
  if (found.tag != nullptr) [[likely]] {
    return found;
  }
  found.worker = &worker;
  JobTag& of_job = *(found.tag = &tag(value.tag));
  of_job.streams.push_back(&found);
  if (of_job.series.caption.empty() && value.series == nullptr) {
    of_job.series.caption = caption_in(value.bytes);
  }
  if ((!worker.source.is_run() || lessons.orphans.contains(value.tag)) &&
      !std::exchange(of_job.shared, true)) {
    out.shared_tags.emplace_back(value.tag);
  }
  return found;
}

bool Job::declare(const Declaration& series, const JobWorker& worker) {
  JobTag& found = tag(series.tag);
  if (found.series.caption.empty()) {
    found.series.caption = series.caption;
  }
  if (series.options.per_thread || (series.kind == Kind::scalar && series.options.undeclared())) {
    return false;
  }
  const auto [known, added] =
      found.declared.try_emplace({worker.id, worker.source.session()}, series);
  if (!added && known->second.options == series.options) {
    return false;
  }
  known->second = series;  // A rate meter may be put on a series after it was declared.
  return found.options_of != attempts.last_of(worker.session()) ||
         !combine_alike(found.series, series) ||
         found.series.options.spread != series.options.spread ||
         (series.options.pooled && !found.series.options.pooled);
}

bool Job::choose_options(JobTag& tag) const {
  // In each attempt, the options of the writer that opened first hold, or those of a rate meter or
  // a pool.
  struct Choice {
    Declaration series = {};
    std::pair<bool, double> order{true, never};
  };
  std::map<std::size_t, Choice> by_attempt;
  for (const Stream* const stream : tag.streams) {
    for (const TagHistory::Lowest& lowest : stream->history.lowest()) {
      by_attempt.try_emplace(attempts.last_of(stream->worker->source.sessions[lowest.session]));
    }
  }
  for (const auto& [by, series] : tag.declared) {
    const Session& session = workers[by.first - 1].source.sessions[by.second];
    Choice& choice = by_attempt[attempts.last_of(session)];
    if (const std::pair order(series.options.rate_interval == 0 && !series.options.pooled,
                              session.place.opened);
        order < choice.order) {
      choice = {series, order};
    }
  }
  if (by_attempt.empty()) {
    return false;
  }
  const auto& [latest, chosen] = *by_attempt.rbegin();
  tag.options_of = latest;
  tag.with_other_options.clear();
  for (const auto& [attempt, choice] : by_attempt) {
    if (!combine_alike(choice.series, chosen.series)) {
      tag.with_other_options.insert(attempt);
    }
  }
  const bool changed = !combine_alike(tag.series, chosen.series) ||
                       tag.series.options.spread != chosen.series.options.spread ||
                       (chosen.series.options.pooled && !tag.series.options.pooled);
  if (!tag.curve) {
    tag.series.kind = chosen.series.kind;
    tag.series.options = chosen.series.options;
  }
  return changed;
}

void Job::warn(const std::string& message) {
  if (warned_.size() < 100 && warned_.insert(message).second) {
    out.warnings.push_back(message);
  }
}

}  // namespace ringscribe::detail

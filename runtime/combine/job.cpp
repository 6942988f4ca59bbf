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

Job::Job(FileSystem& disk, const CombineOptions& given, Combined& results)
    : files(disk), options(given), out(results), sub_runs(disk, given.run) {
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
  if (!worker.source.is_run() && !std::exchange(of_job.shared, true)) {
    out.shared_tags.emplace_back(value.tag);
  }
  return found;
}

bool Job::declare(const Declaration& series, const Session& session) {
  JobTag& found = tag(series.tag);
  if (found.series.caption.empty()) {
    found.series.caption = series.caption;
  }
  const TagOptions& given = series.options;
  if (given.per_thread || (series.kind == Kind::scalar && given.undeclared())) {
    return false;
  }
  // A series of sums may be declared before a rate meter is put on it.
  const bool was_rate = found.series.options.rate_interval > 0;
  const bool becomes_rate = given.rate_interval > 0 && !was_rate;
  if (found.declared_at && !becomes_rate &&
      (*found.declared_at >= session.place.opened || found.curve ||
       (was_rate && given.reduce == Reduce::sum))) {
    return false;
  }
  found.declared_at = session.place.opened;
  found.series.kind = series.kind;
  found.series.options = series.options;
  return true;
}

void Job::warn(const std::string& message) {
  if (warned_.size() < 100 && warned_.insert(message).second) {
    out.warnings.push_back(message);
  }
}

}  // namespace ringscribe::detail

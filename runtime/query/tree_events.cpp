#include "query/tree_events.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/utf8.hpp"
#include "format/file_names.hpp"
#include "os/process.hpp"
#include "query/step_index.hpp"
#include "query/stored_values.hpp"
#include "query/true_run.hpp"

namespace ringscribe::detail {
namespace {

/// In a bucket, the ranks' sub-runs may be all that there is of a job.
void add_jobs_without_files(FileSystem& files, std::span<const std::filesystem::path> paths,
                            std::vector<FoundRun>& runs) {
  std::set<std::filesystem::path> known;
  for (const FoundRun& run : runs) {
    known.insert(run.real);
  }
  const std::size_t count = runs.size();
  for (std::size_t i = 0; i < count; ++i) {
    const FoundRun rank = runs[i];
    const std::filesystem::path name(rank.name);
    if (!rank.only.empty() || !name.filename().native().starts_with("rank-") ||
        known.contains(rank.real.parent_path()) || std::ranges::count(paths, rank.directory) != 0) {
      continue;
    }
    try {
      if (const auto place = latest_place_in(files, rank.directory);
          place && place->format >= Place::present_format && place->role == Place::Role::rank &&
          place->joining != Place::Joining::none) {
        known.insert(rank.real.parent_path());
        runs.push_back({.name = name.has_parent_path() ? name.parent_path() : ".",
                        .directory = rank.directory.parent_path(),
                        .real = rank.real.parent_path(),
                        .given = rank.given});
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): reading it tells
    }
  }
  std::ranges::sort(runs, {},
                    [](const FoundRun& run) { return std::pair(run.name != ".", run.name); });
}

void share_teams(std::vector<FoundRun>& runs) {
  const auto teams = std::make_shared<Teams>();
  for (FoundRun& run : runs) {
    run.teams = teams;
  }
}

}  // namespace

std::vector<FoundRun> search_runs(FileSystem& files, std::span<const std::filesystem::path> paths,
                                  const NoticeHandler& on_notice) {
  std::vector<FoundRun> runs = find_runs(files, paths, on_notice, MissingPaths::skip);
  add_jobs_without_files(files, paths, runs);
  share_teams(runs);
  return runs;
}

TreeEvents::TreeEvents(std::span<const std::filesystem::path> paths, ReadOptions options,
                       ReadRules rules)
    : options_(std::move(options)), rules_(std::move(rules)) {
  for (const std::filesystem::path& path : paths) {
    paths_.push_back(path.empty() ? path : absolute(path));
  }
  if (options_.steps.first > options_.steps.last) {
    throw std::invalid_argument("ringscribe: the first step of the range is after its last");
  }
  options_.apply_restarts = options_.apply_restarts && !options_.follow;
  if (!search() && !options_.follow) {
    refuse_empty_tree(paths);
  }
}

TreeEvents::TreeEvents(const FoundRun& run, ReadOptions options, ReadRules rules)
    : options_(std::move(options)), rules_(std::move(rules)), runs_{run} {
  options_.follow = false;
  rules_.hopeful = rules_.hopeful && options_.apply_restarts && !options_.raw;
}

TreeEvents::~TreeEvents() = default;

const Event* TreeEvents::next() {
  do {
    while (current_ == nullptr || !next_in_run()) [[unlikely]] {
      if (!next_run()) {
        return nullptr;
      }
    }
  } while (!is_in_range());
  return &current_->parser().event;
}

bool TreeEvents::is_in_range() const {
  const Event& event = parsed().event;
  if (options_.steps.holds(event.step)) [[likely]] {
    return true;
  }
  // A filter must hear of the tags that there are, or it would say that it has matched none.
  return std::ranges::count_if(event.values, [this](const EventValue& one) {
           if (rules_.counts) {
             rules_.counts(one.tag, one.kind);
           }
           return facts_of(one.kind).makes_curve;
         }) == 0;
}

bool TreeEvents::next_in_run() {
  EventParser& parser = current_->parser();
  if (!untold_.empty()) [[unlikely]] {
    tell_of_search();
  }
  if (values_ != nullptr && values_->next(parser)) {
    return true;
  }
  while (!stored_ended_ && current_->next(on_notice_)) {
    if (values_ != nullptr) {
      values_->apply(parser);
    }
    if (!true_run_) {
      const auto& fields = parser.workers;
      doubts_ = doubts_ || (rules_.hopeful && (parser.event.restart || fields.values ||
                                               fields.folded || fields.staged));
      return true;
    }
    if (true_run_->apply(parser)) {
      return true;
    }
  }
  stored_ended_ = true;
  parser.event.run = run().name;
  return true_run_ && true_run_->next_folded(parser);
}

void TreeEvents::start_again() {
  bytes_read_ = bytes_read();
  current_ = nullptr;
  next_ = 0;
  rules_.hopeful = doubts_ = false;
}

void TreeEvents::tell_of_search() {
  while (!untold_.empty()) {
    const ReadNotice notice = std::move(untold_.front());
    untold_.pop_front();
    tell(notice);
  }
}

bool TreeEvents::search() {
  runs_ = find_runs(
      files_, paths_,
      [this](const ReadNotice& notice) {
        if (unlisted_.insert(notice.file).second) {
          untold_.push_back(notice);
        }
      },
      searched_ ? MissingPaths::skip : MissingPaths::refuse);
  searched_ = true;
  if (options_.apply_restarts) {
    add_jobs_without_files(files_, paths_, runs_);
  }
  share_teams(runs_);
  all_runs_ = runs_;
  if (options_.run_filter) {
    std::erase_if(runs_, [this](const auto& run) { return !options_.run_filter(run.name); });
  }
  if (options_.raw && options_.apply_restarts) {
    mark_workers_of_jobs();
  }
  return !all_runs_.empty();
}

void TreeEvents::mark_workers_of_jobs() {
  std::set<std::filesystem::path> workers;
  for (const FoundRun& run : runs_) {
    if (JobLogs logs = logs_of(files_, run); logs.has_sub_runs()) {
      logs.look();
      std::ranges::copy(logs.team(), std::inserter(workers, workers.end()));
    }
  }
  for (FoundRun& run : runs_) {
    run.counted_above = workers.contains(run.real);
  }
}

bool TreeEvents::next_run() {
  bytes_read_ = bytes_read();
  current_ = nullptr;
  if (!options_.follow) {
    events_.clear();
    stored_values_.clear();
    tell_of_abandoned();
  } else if (std::exchange(swept_, false)) {
    search();
  }
  tell_of_search();
  if (next_ == runs_.size()) {
    swept_ = options_.follow;
    next_ = options_.follow ? 0 : next_;
    return false;
  }
  FoundRun found = runs_[next_++];
  stored_ended_ = false;
  values_ = nullptr;
  std::shared_ptr<const SeekPlan> plan;
  if (options_.steps != StepRange()) {
    plan = options_.follow || options_.raw
               ? nullptr
               : plan_seeking(files_, found, options_.steps, rules_.counts, rules_.on_preparing);
    // The caller would not see a step go back to below the range.
    rules_.hopeful = rules_.hopeful && plan && plan->all_rise;
  }
  if (rules_.hopeful) {
    try {
      doubts_ = logs_of(files_, found).has_sub_runs();
    } catch (const std::system_error&) {
      doubts_ = true;
    }
  } else if (options_.apply_restarts) {
    true_run_ = std::make_unique<TrueRun>(
        files_, found,
        TrueRun::Request{options_.raw, options_.steps, plan,
                         [this](const ReadNotice& one) { untold_.push_back(one); },
                         rules_.on_preparing});
    if (true_run_->changes_nothing()) {
      true_run_.reset();
    }
  } else if (options_.raw) {
    auto& values = stored_values_[found.real / found.only];
    values = values ? std::move(values) : std::make_unique<StoredValues>();
    values_ = values.get();
  }
  as_stored_ = !true_run_;
  found.directory = options_.follow ? found.real : found.directory;
  current_ = &events_.try_emplace(found.real / found.only, files_, found, options_.follow, plan)
                  .first->second;
  current_had_read_ = current_->bytes_read();
  return true;
}

void TreeEvents::tell_of_abandoned() {
  const std::unique_ptr<TrueRun> ended = std::move(true_run_);
  const std::uint64_t points = ended ? ended->points().abandoned(rules_.counts) : 0;
  has_abandoned_ = has_abandoned_ || (ended && ended->points().abandoned({}) != 0);
  if (points == 0) {
    return;
  }
  const std::string message = "left out " + count_text(points, "point") + " of " +
                              quote_path(run().directory.native()) +
                              ", because the run went back to an earlier step";
  tell({.cause = ReadNotice::Cause::abandoned,
        .file = run().directory,
        .message = message,
        .points = points});
}

void TreeEvents::tell(const ReadNotice& notice) {
  if (notice.cause == ReadNotice::Cause::damage && !options_.skip_damage) {
    throw DamagedFile(notice);
  }
  if (rules_.hopeful ? (told_.insert(notice.message), false) : told_.erase(notice.message) != 0) {
    return;
  }
  if (options_.on_notice) {
    options_.on_notice(notice);
  } else if (notice.cause != ReadNotice::Cause::torn_tail) {
    print_diagnostic(notice.message);
  }
}

}  // namespace ringscribe::detail

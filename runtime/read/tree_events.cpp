#include "read/tree_events.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <utility>

#include "base/utf8.hpp"
#include "encode/file_names.hpp"
#include "os/process.hpp"
#include "read/parent_run.hpp"

namespace ringscribe::detail {

TreeEvents::TreeEvents(std::span<const std::filesystem::path> paths, ReadOptions options,
                       RestartRules rules)
    : options_(std::move(options)), rules_(std::move(rules)) {
  for (const std::filesystem::path& path : paths) {
    paths_.push_back(path.empty() ? path : absolute(path));
  }
  if (options_.follow && options_.apply_restarts) {
    throw std::invalid_argument("ringscribe: a reader cannot both follow and apply restarts");
  }
  if (!search() && !options_.follow) {
    refuse_empty_tree(paths);
  }
}

TreeEvents::TreeEvents(const FoundRun& run, ReadOptions options, RestartRules rules)
    : options_(std::move(options)), rules_(std::move(rules)), runs_{run} {
  options_.follow = false;
}

const Event* TreeEvents::next() {
  do {
    while (current_ == nullptr || !current_->next(on_notice_)) [[unlikely]] {
      if (!next_run()) {
        return nullptr;
      }
    }
  } while (is_replaced(current_->parser()));
  EventParser& parser = current_->parser();
  if (options_.raw) {
    parser.prefer_raw_values();
  }
  if (restarts_) {
    restarts_->apply(parser, parser.values);
    parser.event.values = parser.values;
  }
  return &parser.event;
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
  std::map<std::filesystem::path, std::shared_ptr<ParentRun>> parents;
  for (FoundRun& run : runs_) {
    const std::filesystem::path above = (run.directory / "..").lexically_normal();
    auto& parent = parents[above];
    run.parent = parent = parent ? parent : std::make_shared<ParentRun>(above);
  }
  all_runs_ = runs_;
  if (options_.run_filter) {
    std::erase_if(runs_, [this](const auto& run) { return !options_.run_filter(run.name); });
  }
  return !all_runs_.empty();
}

bool TreeEvents::next_run() {
  bytes_read_ = bytes_read();
  current_ = nullptr;
  if (!options_.follow) {
    events_.clear();
    drafts_.reset();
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
  if (options_.apply_restarts) {
    learn_restarts();
  }
  found.directory = options_.follow ? found.real : found.directory;
  current_ =
      &events_.try_emplace(found.real / found.only, files_, found, options_.follow).first->second;
  current_had_read_ = current_->bytes_read();
  return true;
}

bool TreeEvents::settle_draft(EventParser& parsed) {
  if (!drafts_) {
    drafts_ = std::make_unique<Drafts>();
    const NoticeHandler quietly = ignore_notice;
    for (RunEvents events(files_, run(), false); events.next(quietly);) {
      if (events.parser().workers.staged) {
        drafts_->learn(events.parser());
      }
      events.take_plain_scalars([](const PlainScalars&) {});
    }
  }
  const Drafts::Fate fate = drafts_->fate_of(parsed);
  Event& event = parsed.event;
  event.replaces = false;
  event.draft =
      event.draft && fate == Drafts::Fate::last && files_.info(run().directory / open_marker);
  return fate == Drafts::Fate::replaced;
}

void TreeEvents::learn_restarts() {
  restarts_ = std::make_unique<Restarts>(options_.raw, rules_.keeps_repeats);
  const NoticeHandler quietly = ignore_notice;
  for (RunEvents events(files_, run(), false); events.next(quietly);) {
    if (is_replaced(events.parser())) {
      continue;
    }
    if (options_.raw) {
      events.parser().prefer_raw_values();
    }
    restarts_->learn(events.parser());
  }
  if (drafts_) {
    drafts_->start_again();
  }
  if (restarts_->needs_parents_restarts() && run().parent) {
    restarts_->learn_of_parent(run().parent->restarts(files_));
  }
}

void TreeEvents::tell_of_abandoned() {
  const std::unique_ptr<Restarts> restarts = std::move(restarts_);
  const auto [points, repeats] =
      restarts ? restarts->abandoned(rules_.counts) : Restarts::Abandoned();
  if (points == 0) {
    return;
  }
  std::string message = "left out " + count_text(points, "point") + " of " +
                        quote_path(run().directory.native()) + ':';
  if (points != repeats) {
    message +=
        ' ' + std::to_string(points - repeats) + " because the run went back to an earlier step";
    message += repeats != 0 ? ", and" : "";
  }
  if (repeats != 0) {
    message += ' ' + std::to_string(repeats) + " because a later point has the same step";
  }
  tell({.cause = ReadNotice::Cause::abandoned,
        .file = run().directory,
        .message = message,
        .points = points});
}

void TreeEvents::tell(const ReadNotice& notice) const {
  if (notice.cause == ReadNotice::Cause::damage && !options_.skip_damage) {
    throw DamagedFile(notice);
  }
  if (options_.on_notice) {
    options_.on_notice(notice);
  } else if (notice.cause != ReadNotice::Cause::torn_tail) {
    print_diagnostic(notice.message);
  }
}

}  // namespace ringscribe::detail

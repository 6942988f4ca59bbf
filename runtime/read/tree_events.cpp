#include "read/tree_events.hpp"

#include <map>
#include <stdexcept>
#include <utility>

#include "os/process.hpp"
#include "read/parent_run.hpp"

namespace ringscribe::detail {

TreeEvents::TreeEvents(const std::filesystem::path& path, ReadOptions options)
    : path_(path.empty() ? path : std::filesystem::absolute(path)), options_(std::move(options)) {
  if (options_.follow && options_.apply_restarts) {
    throw std::invalid_argument("ringscribe: a reader cannot both follow and apply restarts");
  }
  if (!search() && !options_.follow) {
    refuse_empty_tree(path);
  }
}

TreeEvents::TreeEvents(const FoundRun& run, ReadOptions options)
    : options_(std::move(options)), runs_{run} {
  options_.follow = false;
}

const Event* TreeEvents::next() {
  while (current_ == nullptr || !current_->next(on_notice_)) [[unlikely]] {
    if (!next_run()) {
      return nullptr;
    }
  }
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
  runs_ = find_runs(files_, path_, [this](const ReadNotice& notice) {
    if (unlisted_.insert(notice.file).second) {
      untold_.push_back(notice);
    }
  });
  std::map<std::filesystem::path, std::shared_ptr<ParentRun>> parents;
  for (FoundRun& run : runs_) {
    const std::filesystem::path above = (run.directory / "..").lexically_normal();
    auto& parent = parents[above];
    run.parent = parent = parent ? parent : std::make_shared<ParentRun>(above);
  }
  const bool any = !runs_.empty();
  if (options_.run_filter) {
    std::erase_if(runs_, [this](const auto& run) { return !options_.run_filter(run.name); });
  }
  return any;
}

bool TreeEvents::next_run() {
  bytes_read_ = bytes_read();
  current_ = nullptr;
  if (!options_.follow) {
    events_.clear();
  } else if (std::exchange(swept_, false) && files_.info(path_)) {
    search();
  }
  tell_of_search();
  if (next_ == runs_.size()) {
    swept_ = options_.follow;
    next_ = options_.follow ? 0 : next_;
    return false;
  }
  const FoundRun& run = runs_[next_++];
  if (options_.apply_restarts) {
    learn_restarts(run);
  }
  current_ = &events_.try_emplace(run.name, files_, run, options_.follow).first->second;
  current_had_read_ = current_->bytes_read();
  return true;
}

void TreeEvents::learn_restarts(const FoundRun& run) {
  restarts_ = std::make_unique<Restarts>(options_.raw);
  const NoticeHandler quietly = ignore_notice;
  for (RunEvents events(files_, run, false); events.next(quietly);) {
    if (options_.raw) {
      events.parser().prefer_raw_values();
    }
    restarts_->learn(events.parser());
  }
  if (restarts_->needs_parents_restarts() && run.parent) {
    restarts_->learn_of_parent(run.parent->restarts(files_));
  }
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

#include "ringscribe/reader.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "os/process.hpp"
#include "read/restarts.hpp"
#include "read/run_events.hpp"

namespace ringscribe {

class Reader::Walk {
 public:
  Walk(const std::filesystem::path& path, ReadOptions options)
      : path_(path.empty() ? path : std::filesystem::absolute(path)), options_(std::move(options)) {
    if (options_.follow && options_.apply_restarts) {
      throw std::invalid_argument("ringscribe: a reader cannot both follow and apply restarts");
    }
    if (!find_runs() && !options_.follow) {
      detail::refuse_empty_tree(path);
    }
  }

  const Event* next() {
    while (current_ == nullptr || !current_->next(on_notice_)) [[unlikely]] {
      if (!next_run()) {
        return nullptr;
      }
    }
    detail::EventParser& parser = current_->parser();
    if (options_.raw) {
      parser.prefer_raw_values();
    }
    if (restarts_) {
      restarts_->apply(parser, parser.values);
      parser.event.values = parser.values;
    }
    return &parser.event;
  }

  [[nodiscard]] std::vector<std::string> runs() const {
    std::vector<std::string> names(runs_.size());
    std::ranges::transform(runs_, names.begin(), &detail::FoundRun::name);
    return names;
  }

  [[nodiscard]] std::uint64_t bytes_read() const noexcept {
    return bytes_read_ + (current_ != nullptr ? current_->bytes_read() - current_had_read_ : 0);
  }

 private:
  /// Returns whether there are any runs, counting those that the filter rejects.
  bool find_runs() {
    runs_ = detail::find_runs(files_, path_, [this](const ReadNotice& notice) {
      if (unlisted_.insert(notice.file).second) {
        untold_.push_back(notice);
      }
    });
    const bool any = !runs_.empty();
    if (options_.run_filter) {
      std::erase_if(runs_, [this](const auto& run) { return !options_.run_filter(run.name); });
    }
    return any;
  }

  bool next_run() {
    bytes_read_ = bytes_read();
    current_ = nullptr;
    if (!options_.follow) {
      events_.clear();
    } else if (std::exchange(swept_, false) && files_.info(path_)) {
      find_runs();
    }
    while (!untold_.empty()) {
      const ReadNotice notice = std::move(untold_.front());
      untold_.pop_front();
      on_notice_(notice);
    }
    if (next_ == runs_.size()) {
      swept_ = options_.follow;
      next_ = options_.follow ? 0 : next_;
      return false;
    }
    const detail::FoundRun& run = runs_[next_++];
    if (options_.apply_restarts) {
      learn_restarts(run);
    }
    current_ = &events_.try_emplace(run.name, files_, run, options_.follow).first->second;
    current_had_read_ = current_->bytes_read();
    return true;
  }

  void learn_restarts(const detail::FoundRun& run) {
    restarts_ = std::make_unique<detail::Restarts>(options_.raw);
    const detail::NoticeHandler quietly = detail::ignore_notice;
    for (detail::RunEvents events(files_, run, false); events.next(quietly);) {
      if (options_.raw) {
        events.parser().prefer_raw_values();
      }
      restarts_->learn(events.parser());
    }
  }

  void tell(const ReadNotice& notice) const {
    if (notice.cause == ReadNotice::Cause::damage && !options_.skip_damage) {
      throw DamagedFile(notice);
    }
    if (options_.on_notice) {
      options_.on_notice(notice);
    } else if (notice.cause != ReadNotice::Cause::torn_tail) {
      detail::print_diagnostic(notice.message);
    }
  }

  detail::FileSystem files_;
  std::filesystem::path path_;
  ReadOptions options_;
  detail::NoticeHandler on_notice_ = [this](const ReadNotice& notice) { tell(notice); };

  std::vector<detail::FoundRun> runs_;
  /// Directories that could not be listed, and the notices of them that `next` has yet to give.
  std::set<std::filesystem::path> unlisted_;
  std::deque<ReadNotice> untold_;

  std::size_t next_ = 0;
  bool swept_ = false;
  /// The reading state of each run. Only with `follow` is more than one kept.
  std::map<std::string, detail::RunEvents> events_;
  detail::RunEvents* current_ = nullptr;
  std::unique_ptr<detail::Restarts> restarts_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t current_had_read_ = 0;
};

Reader::Reader(const std::filesystem::path& path, ReadOptions options)
    : walk_(std::make_unique<Walk>(path, std::move(options))) {}

Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

const Event* Reader::next() { return walk_->next(); }

std::vector<std::string> Reader::runs() const { return walk_->runs(); }

std::uint64_t Reader::bytes_read() const noexcept { return walk_->bytes_read(); }

}  // namespace ringscribe

#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "curve/branches.hpp"
#include "curve/non_finite_count.hpp"
#include "curve/window_cells.hpp"
#include "curve/worker_labels.hpp"
#include "media/histogram.hpp"
#include "route/curve_keeper.hpp"

namespace ringscribe::detail {

Declaration declaration_of(const Series& series);

/// Gathers the values that cannot go straight to the file, logs them in columns at the end of each
/// pass, and gives them to their curves. Only its writer's strand uses it.
class ValueLogger {
  struct Tag;

 public:
  /// One worker's values of one tag, since they were last logged.
  struct Gathering {
    [[nodiscard]] bool takes(Origin from) const noexcept {
      return listed && origin.worker == from.worker && (origin.hops || !from.hops);
    }

    Tag* tag;
    Origin origin;
    Batch batch;
    std::uint64_t calls = 0;
    /// Whether it has any.
    bool listed = false;
    /// Only for a `<tag>/non_finite`.
    std::unique_ptr<NonFiniteCount> non_finite = {};
  };
  static constexpr std::size_t most_gathered = 4096;

  ValueLogger(WriterState& writer, RunFiles& files, CurveKeeper& keeper, Reporter& reporter,
              const WorkerLabels& labels);
  ~ValueLogger();
  ValueLogger(const ValueLogger&) = delete;
  ValueLogger& operator=(const ValueLogger&) = delete;

  /// `first` is the worker that the tag's plain events stand for. Returns where the worker's next
  /// values may be appended, if anywhere.
  Gathering* add(const Series& series, Origin first, Origin origin, const Value& value,
                 std::uint64_t calls);
  /// For one that `takes` the value.
  void append(Gathering& gathering, const Value& value, std::uint64_t calls = 1) {
    gathering.batch.values.push_back(value);
    gathering.calls += calls;
    log_if_full(gathering);
  }
  void log_if_full(Gathering& gathering) {
    if (gathering.batch.values.size() >= most_gathered) [[unlikely]] {
      log(gathering);
    }
  }
  void start_pooling(const Series& series);
  void add_histogram(const Series& series, Origin origin, std::int64_t step, double wall_time,
                     const Histogram& histogram);
  /// For each summary that was encoded. `count` is how many values it left out or replaced, which
  /// `<tag>/non_finite` shows.
  void add_non_finite(const Series& series, Origin origin, std::int64_t step, double wall_time,
                      std::uint64_t count);
  /// A rate meter's report, of the time up to `wall_time`.
  void add_rate(const Series& series, std::int64_t step, double wall_time, double rate,
                std::uint64_t calls);
  /// The cells of a distribution.
  void add_cells(const Series& series, Batch& batch);
  /// Whether other processes may match this one's intervals by their times.
  [[nodiscard]] bool in_job() const noexcept {
    return writer_.place.has_rank() || writer_.place.is_worker() || keeper_.has_workers() ||
           writer_.place.joining == Place::Joining::named;
  }
  [[nodiscard]] std::int64_t number_of(Origin origin) const { return labels_[origin.label].number; }

  /// Whether `end_pass` may have work even if the pass had no calls.
  [[nodiscard]] bool has_windows() const noexcept { return !with_windows_.empty(); }
  void log_gathered();
  void declare_new_series();
  /// The same, with the windows that are due.
  void end_pass();
  /// The same, with all windows.
  void log_all();
  /// Says that a worker has ended. Returns the ids of the series whose gatherings it had.
  std::vector<std::uint32_t> forget(std::uint32_t worker);
  void restart();
  void tell_of_starting_over(const std::string& tag);

 private:
  struct Tag {
    const Series* series;
    Declaration declaration;
    std::string serialized = {};
    CurveSet::Entry* entry = nullptr;
    /// By worker.
    std::unordered_map<std::uint32_t, Gathering> gatherings = {};
    std::unique_ptr<WindowCells> windows = {};
    bool windows_listed = false;
    /// For a rate, the time and the position of its last report.
    double reported = 0;
    std::int64_t position = lowest_step;
    /// For a tag with `per_thread`, its workers' tags by their suffixes.
    std::unique_ptr<std::pair<Branches, std::map<std::string, Tag>>> branches = {};
  };

  Tag& tag_of(const Series& series);
  Tag& branch_of(Tag& tag, Origin origin, std::int64_t step);
  Gathering& gathering_of(Tag& tag, Origin first, Origin origin);
  void log(Gathering& gathering);
  void log_windows(bool all);
  void write(Tag& tag, Batch& batch, std::uint64_t calls);
  void tell_once(const std::string& tag, const std::string& what);

  WriterState& writer_;
  RunFiles& files_;
  CurveKeeper& keeper_;
  Reporter& reporter_;
  const WorkerLabels& labels_;
  /// By series id.
  std::vector<std::unique_ptr<Tag>> tags_;
  /// By series id, the `<tag>/non_finite` of those that have had such values.
  std::unordered_map<std::uint32_t, Tag> non_finite_tags_;
  std::vector<Gathering*> listed_;
  std::vector<Tag*> with_windows_;
  /// By worker, the tags that it has a gathering in.
  std::unordered_map<std::uint32_t, std::vector<Tag*>> of_workers_;
  /// How many of the series have been looked at for options that the job must know.
  std::deque<Tag> only_declared_;
  std::size_t declared_ = 0;
  std::set<std::string> told_;
};

}  // namespace ringscribe::detail

#pragma once

// How a process gives its part of a curve to the process that combines the job. A point that goes
// straight to the file speaks for itself. One that goes through a curve is written a second time,
// as it was recorded, in a contribution that viewers ignore. So no mean of means is ever taken.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "order/declaration.hpp"
#include "order/point.hpp"
#include "order/window_aggregator.hpp"

namespace ringscribe::wire {
class Contribution;
}

namespace ringscribe::detail {

class Shares;

/// One tag's share. It takes the curve's points as they come in, and its events as they go out.
class Share final : public EventSink {
 public:
  Share(Shares& all, Declaration series);

  /// No more values are expected below the step `open_from`.
  void add(const Point& point, std::int64_t open_from);
  /// For a window that is already aggregated, and may be empty.
  void add_window(const Point& point, const WindowTotals& totals);
  /// Says that the tag has become one of pooled means.
  void start_pooling();
  /// Says that the tag starts again with the next point.
  void rewind();
  /// Whether its events go to the file as they come.
  [[nodiscard]] bool shown() const noexcept { return display_ == Display::shown; }

  char* append(std::size_t size, std::uint64_t calls) override;

 private:
  friend class Shares;

  /// In a run that gets the combined curves too, a tag's own events wait until it is known whether
  /// another process has the tag. If one has, they are hidden, and the combined curve replaces
  /// them.
  enum class Display : std::uint8_t { shown, undecided, hidden };

  /// Values with one key.
  struct Part {
    std::int64_t key = 0;
    std::int64_t step = 0;
    double wall_time = 0;
    double weight = 0;
    WindowTotals totals = {};
  };

  Part& part_for(const Point& point);
  void add_number(const Point& point);
  void reduce_into(Part& into, const Part& other) const;
  void write_parts();
  void write(wire::Contribution& contribution);
  void decide(Display display);
  void list();

  Shares& all_;
  Declaration series_;
  Display display_ = Display::shown;
  std::vector<Part> parts_;
  std::int64_t open_from_ = lowest_step;
  bool rewinds_ = false;
  bool listed_ = false;
  /// The events that wait for the decision, with their calls.
  std::vector<std::pair<std::string, std::uint64_t>> undecided_;
  /// Calls whose events were hidden. They count as written with the next contribution.
  std::uint64_t hidden_calls_ = 0;
};

/// The shares of one writer.
class Shares {
 public:
  /// `beside_combined` says that the job's curves go to the same run. The events that wait for a
  /// decision then take at most `most_bytes`.
  Shares(EventSink& sink, bool beside_combined, std::size_t most_bytes)
      : sink_(sink), beside_combined_(beside_combined), most_bytes_(most_bytes) {}

  [[nodiscard]] bool beside_combined() const noexcept { return beside_combined_; }

  /// What tells this process from the others in a tag: a slash and its sub-run, or nothing.
  [[nodiscard]] const std::string& process_suffix() const noexcept { return process_suffix_; }
  void name_process(const std::string& sub_run) { process_suffix_ = '/' + sub_run; }

  Share& add(Declaration series);
  /// Tells the other processes of a tag's options, which hold even if this one never records it.
  void declare(const Declaration& series);
  /// Writes the contributions that have gathered.
  void write_all();

  /// Says that another process has the tag.
  void hide(const std::string& tag);
  /// Shows the tags that have been undecided for `wait` seconds. `now` is in steady seconds.
  void show_undecided(double now, double wait);

 private:
  friend class Share;

  void write(wire::Contribution& contribution, std::uint64_t calls);

  EventSink& sink_;
  bool beside_combined_;
  std::size_t most_bytes_;
  std::string process_suffix_;
  std::multimap<std::string, Share> shares_;
  std::set<std::string> hidden_;
  /// Those that have something to write.
  std::vector<Share*> listed_;
  /// Each with the time at which `show_undecided` first saw it.
  std::vector<std::pair<Share*, std::optional<double>>> undecided_;
  std::size_t undecided_bytes_ = 0;
  /// Where hidden events go.
  std::string scratch_;
};

}  // namespace ringscribe::detail

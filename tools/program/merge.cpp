#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "os/process.hpp"
#include "program/selection.hpp"
#include "read/event_parser.hpp"
#include "read/tag_map.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe::program {
namespace {

using Reduction = Arguments::Reduction;

double reduced(std::span<const double> values, Reduction reduction) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  const auto count = static_cast<double>(values.size());
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) {
    return sum;
  }
  switch (reduction) {
    case Reduction::mean:
      return sum / count;
    case Reduction::sum:
      return sum;
    case Reduction::min:
      return std::ranges::min(values);
    case Reduction::max:
      return std::ranges::max(values);
    case Reduction::std:
      break;
  }
  double squares = 0;
  for (const double value : values) {
    squares += (value - (sum / count)) * (value - (sum / count));
  }
  return std::sqrt(squares / std::max(count - 1, 1.0));
}

std::uint64_t raw_values_in(const Event& event) {
  if (!event.values.empty()) {
    return 0;
  }
  detail::EventParser parser;
  parser.parse(event.bytes);
  return parser.workers.raw ? parser.workers.raw->count : 0;
}

/// Reads the runs side by side, and writes a tag's step once every run has reached or passed it. So
/// memory holds only the points by which one run is ahead of another. This works because restarts
/// are applied, which makes each curve's steps rise.
class RunMerger {
 public:
  RunMerger(std::vector<std::filesystem::path> runs, Reduction reduction) : reduction_(reduction) {
    for (auto& path : runs) {
      inputs_.push_back({std::move(path)});
    }
  }

  void count_points(Notices& notices) {
    Progress progress("reading");
    for (std::size_t run = 0; run < inputs_.size(); ++run) {
      Reader reader = open(run, notices.options());
      while (const Event* const event = reader.next()) {
        progress.update([&reader] { return reader.bytes_read(); });
        raw_values += raw_values_in(*event);
        for (const EventValue& value : event->values) {
          if (value.kind == Kind::scalar) {
            ++detail::entry_of(tags_, value.tag, inputs_.size())[run].unread;
            ++inputs_[run].points;
          } else {
            ++left_out;
          }
        }
      }
    }
  }

  void write(const Writer& writer) {
    std::vector<Reader> readers;
    readers.reserve(inputs_.size());
    for (std::size_t run = 0; run < inputs_.size(); ++run) {
      readers.push_back(
          open(run, {.skip_damage = true, .on_notice = [this](const ReadNotice& notice) {
                       failure_ = ": " + notice.message;
                     }}));
    }
    Progress progress("merging");
    for (;;) {
      const auto behind = std::ranges::min_element(inputs_, {}, &Input::share_read);
      if (behind->read == behind->points) {
        break;
      }
      const auto run = static_cast<std::size_t>(behind - inputs_.begin());
      progress.update([&] { return readers[run].bytes_read() * readers.size(); });
      read_some(readers[run], run, writer);
    }
  }

  [[nodiscard]] std::size_t tags() const noexcept { return tags_.size(); }

  std::uint64_t written = 0;
  /// Points whose step some run did not have.
  std::uint64_t partial = 0;
  /// Values of other kinds.
  std::uint64_t left_out = 0;
  /// These are left out too, and their means are merged.
  std::uint64_t raw_values = 0;

 private:
  struct Input {
    [[nodiscard]] double share_read() const {
      return read == points ? 2 : static_cast<double>(read) / static_cast<double>(points);
    }

    std::filesystem::path path;
    std::uint64_t points = 0;
    std::uint64_t read = 0;
  };
  struct Sample {
    std::int64_t step;
    double wall_time;
    double value;
  };
  /// One run's part of a tag.
  struct Curve {
    std::uint64_t unread = 0;
    std::deque<Sample> waiting;
  };

  [[nodiscard]] Reader open(std::size_t run, ReadOptions options) const {
    options.apply_restarts = true;
    options.run_filter = [](std::string_view name) { return name == "."; };
    return Reader(inputs_[run].path, std::move(options));
  }

  void read_some(Reader& reader, std::size_t run, const Writer& writer) {
    Input& input = inputs_[run];
    for (int events = 0; events < 64; ++events) {
      const Event* const event = reader.next();
      if (event == nullptr) {
        if (input.read != input.points) {
          throw std::runtime_error(
              "the merged run is incomplete: " + detail::quote_path(input.path.native()) +
              " could not be read a second time as it was the first" + failure_);
        }
        return;
      }
      for (const EventValue& value : event->values) {
        const auto found = tags_.find(value.tag);
        if (value.kind == Kind::scalar && found != tags_.end() && found->second[run].unread != 0) {
          --found->second[run].unread;
          ++input.read;
          found->second[run].waiting.push_back(
              {event->step, event->wall_time, value.number.value_or(0)});
          write_ready(found->first, found->second, writer);
        }
      }
    }
  }

  void write_ready(const std::string& tag, std::vector<Curve>& curves, const Writer& writer) {
    for (;;) {
      std::optional<std::int64_t> step;
      for (const Curve& curve : curves) {
        if (!curve.waiting.empty()) {
          step = std::min(curve.waiting.front().step, step.value_or(curve.waiting.front().step));
        } else if (curve.unread != 0) {
          return;
        }
      }
      if (!step) {
        return;
      }
      write_step(tag, curves, *step, writer);
    }
  }

  void write_step(const std::string& tag, std::vector<Curve>& curves, std::int64_t step,
                  const Writer& writer) {
    values_.clear();
    double wall_time = 0;
    for (Curve& curve : curves) {
      if (!curve.waiting.empty() && curve.waiting.front().step == step) {
        const Sample sample = curve.waiting.front();
        curve.waiting.pop_front();
        values_.push_back(sample.value);
        wall_time =
            std::isfinite(sample.wall_time) ? std::max(wall_time, sample.wall_time) : wall_time;
      }
    }
    writer.scalar(tag, reduced(values_, reduction_), Step(step).at(wall_time));
    ++written;
    partial += values_.size() != curves.size() ? 1U : 0U;
  }

  Reduction reduction_;
  std::vector<Input> inputs_;
  detail::TagMap<std::vector<Curve>> tags_;
  std::vector<double> values_;
  /// The latest notice from the second pass over the inputs, for use in an error message.
  std::string failure_;
};

}  // namespace

bool merge(const Arguments& arguments) {
  detail::FileSystem files;
  Notices notices;
  std::set<std::filesystem::path> runs;
  for (const auto& path : arguments.paths) {
    for (const detail::FoundRun& run : runs_at(files, path, notices)) {
      runs.insert(canonical(run.directory) / run.only);
    }
  }
  require_unused(arguments.output);
  detail::allow_all_descriptors();  // Each run is open until the end.
  RunMerger merger({runs.begin(), runs.end()}, arguments.reduction);
  merger.count_points(notices);
  if (merger.tags() == 0) {
    throw std::runtime_error("the runs have no scalars to merge");
  }
  const Writer writer(arguments.output, {.on_error = [](const Status&) {}});
  merger.write(writer);
  if (const Status status = writer.close(); !status.ok()) {
    throw std::runtime_error(status.message());
  }
  print("merged " + count_text(runs.size(), "run") + " into " +
        count_text(merger.written, "point") + " of " + count_text(merger.tags(), "tag") + '\n');
  if (merger.partial != 0) {
    complain(count_text(merger.partial, "point") +
             " came from only the runs that had the tag and the step");
  }
  if (merger.left_out != 0) {
    complain("left out " + count_text(merger.left_out, "value") + " of other kinds than scalars");
  }
  if (merger.raw_values != 0) {
    complain("left out " + count_text(merger.raw_values, "raw value") +
             ", and merged the mean of each step that has them");
  }
  return notices.sound();
}

}  // namespace ringscribe::program

#include "ringscribe/series.hpp"

#include <stdexcept>
#include <unordered_set>

#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/rule.hpp"
#include "enqueue/thread_state.hpp"
#include "handles/fork_succession.hpp"
#include "handles/worker_name.hpp"
#include "ringscribe/writer.hpp"
#include "summaries/histogram.hpp"
#include "summaries/scalar.hpp"

namespace ringscribe {
namespace {

/// What is wrong with the options, or nothing.
std::string_view problem_of(const SeriesOptions& options, Kind kind) {
  const Window& window = options.window;
  const bool by_time = window.time.count() != 0;
  if (window.steps < 0 || !(window.time.count() >= 0) || (window.steps != 0 && by_time)) {
    return "a window needs a positive number of steps or a positive time, and not both";
  }
  if (window.percentiles && window.steps == 0 && !by_time) {
    return "percentiles need a window of steps or time";
  }
  if (options.contributors != 0 && (options.reduce == Reduce::none || options.per_thread)) {
    return "the option `contributors` needs `reduce`, and does not go with `per_thread`";
  }
  if (options.spread && (options.reduce == Reduce::none || options.per_thread ||
                         window != Window() || kind != Kind::scalar)) {
    return "the option `spread` needs a scalar series with `reduce`, and does not go with "
           "`per_thread` or a window, which has a /min and a /max of its own";
  }
  if (kind == Kind::histogram &&
      (window != Window() || (options.reduce != Reduce::none && options.reduce != Reduce::sum))) {
    return "the option `reduce` of histograms can only be the sum, and they have no windows";
  }
  return {};
}

detail::Series& declare(detail::WriterHead& caller, detail::WriterState& writer,
                        std::string_view tag, Kind kind, const SeriesOptions& options,
                        const HistogramOptions& buckets = {}) {
  tag = detail::ThreadState::scoped(&caller, tag);
  if (const std::string_view problem = problem_of(options, kind); !problem.empty()) {
    detail::refuse(kind, tag, problem);
  }
  const bool reduced = options.reduce != Reduce::none;
  detail::check_histogram_options(tag, buckets, reduced);
  return writer.series.declare(
      tag, kind,
      {options.reduce, options.contributors, options.per_thread, options.window,
       reduced ? buckets.edges : std::vector<double>(), options.spread},
      {detail::repair_utf8(options.display_name), detail::repair_utf8(options.description)});
}

std::shared_ptr<const Rule> standing_rule(const SeriesOptions& options) {
  return detail::RuleAccess::always(options.record_if)
             ? nullptr
             : std::make_shared<const Rule>(options.record_if);
}

detail::ScalarTarget target_of(const std::shared_ptr<detail::WriterHead>& caller,
                               detail::WriterState& writer, detail::Series& series,
                               const SeriesOptions& options) {
  detail::SlotHeader header = series.header;
  if (detail::Worker* const worker = detail::worker_of(caller.get())) {
    header.set_worker(worker->in(writer).place);
    series.note_worker(header.worker());
  }
  return {{caller, &series, standing_rule(options)},
          &writer,
          writer.key,
          header,
          detail::both(caller->inline_rule, detail::RuleAccess::inline_rule(options.record_if))};
}

void check_row(const std::vector<std::string>& tags, const SeriesOptions& options) {
  // Its event then stays far below protobuf's limit.
  constexpr std::size_t most_bytes = std::size_t{256} << 20;
  if (tags.empty()) {
    throw std::invalid_argument("ringscribe: a row needs at least one tag");
  }
  if (!options.display_name.empty()) {
    throw std::invalid_argument("ringscribe: the tags of a row cannot share a display_name");
  }
  detail::check_scalar_count(tags.size() + 1);
  std::unordered_set<std::string_view> seen(tags.size());
  for (std::size_t bytes = 0; const std::string& tag : tags) {
    if (!seen.insert(tag).second) {
      throw std::invalid_argument("ringscribe: a row has the tag " + detail::quote(tag) + " twice");
    }
    bytes += tag.size() + options.description.size();
    if (bytes > most_bytes) {
      throw std::invalid_argument("ringscribe: the tags of a row may take at most 256 MiB");
    }
  }
}

}  // namespace

ScalarSeries Writer::scalar_series(std::string_view tag, const SeriesOptions& options) const {
  ScalarSeries series;
  if (detail::WriterState* const state = detail::state_for_new_handle(head_.get())) {
    series.target_ =
        target_of(head_, *state, declare(*head_, *state, tag, Kind::scalar, options), options);
  }
  return series;
}

Row Writer::row(const std::vector<std::string>& tags, const SeriesOptions& options) const {
  check_row(tags, options);
  Row row;
  row.size_ = tags.size();
  if (detail::WriterState* const state = detail::state_for_new_handle(head_.get())) {
    std::vector<detail::Series*> members;
    members.reserve(tags.size());
    for (const std::string& tag : tags) {
      members.push_back(&declare(*head_, *state, tag, Kind::scalar, options));
    }
    row.target_ = target_of(head_, *state, state->series.declare_row(members), options);
  }
  return row;
}

HistogramSeries Writer::histogram_series(std::string_view tag, const SeriesOptions& options,
                                         const HistogramOptions& buckets) const {
  HistogramSeries series;
  if (detail::WriterState* const state = detail::state_for_new_handle(head_.get())) {
    series.target_ = {head_, &declare(*head_, *state, tag, Kind::histogram, options, buckets),
                      standing_rule(options)};
    series.buckets_ = buckets;
  }
  return series;
}

Writer Writer::worker(const WorkerOptions& options) const {
  detail::check_worker_name("worker", options.name);
  if (options.prefix.size() > detail::SeriesTable::max_tag_bytes ||
      !detail::is_utf8(options.prefix)) {
    throw std::invalid_argument("ringscribe: the prefix " + detail::quote(options.prefix) +
                                " is not UTF-8 that is short enough for a tag");
  }
  detail::WriterState* const state = detail::state_for_new_handle(head_.get());
  return detail::WriterAccess::adopt(
      state != nullptr ? std::make_shared<detail::Worker>(head_, *state, options) : nullptr);
}

}  // namespace ringscribe

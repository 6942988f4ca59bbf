#include "ringscribe/series.hpp"

#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "enqueue/rule.hpp"
#include "enqueue/thread_state.hpp"
#include "ringscribe/writer.hpp"
#include "summaries/histogram.hpp"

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
  if (kind == Kind::histogram &&
      (window != Window() || (options.reduce != Reduce::none && options.reduce != Reduce::sum))) {
    return "histograms are merged by Reduce::sum, and have no windows";
  }
  return {};
}

/// The handle that a new series keeps. In a forked child it is that of the writer's successor.
std::shared_ptr<detail::WriterHead> handle_for(const std::shared_ptr<detail::WriterHead>& writer) {
  if (!writer || detail::state_of(*writer).succession == nullptr) {
    return writer;
  }
  detail::WriterHead* const successor = detail::open_state(writer.get());
  return successor != nullptr ? std::shared_ptr<detail::WriterHead>(writer, successor) : nullptr;
}

detail::Series& declare(detail::WriterHead& writer, std::string_view tag, Kind kind,
                        const SeriesOptions& options, const HistogramOptions& buckets = {}) {
  tag = detail::ThreadState::scoped(tag);
  if (const std::string_view problem = problem_of(options, kind); !problem.empty()) {
    detail::refuse(kind, tag, problem);
  }
  const bool reduced = options.reduce != Reduce::none;
  detail::check_histogram_options(tag, buckets, reduced);
  return detail::state_of(writer).series.declare(
      tag, kind,
      {options.reduce, options.contributors, options.per_thread, options.window,
       reduced ? buckets.edges : std::vector<double>()},
      {detail::repair_utf8(options.display_name), detail::repair_utf8(options.description)});
}

std::shared_ptr<const Rule> standing_rule(const SeriesOptions& options) {
  return detail::RuleAccess::always(options.record_if)
             ? nullptr
             : std::make_shared<const Rule>(options.record_if);
}

}  // namespace

ScalarSeries Writer::scalar_series(std::string_view tag, const SeriesOptions& options) const {
  ScalarSeries series;
  if (const auto head = handle_for(head_)) {
    detail::Series& declared = declare(*head, tag, Kind::scalar, options);
    series.target_ = {
        {head, &declared, standing_rule(options)},
        head->key,
        declared.header,
        detail::both(head->inline_rule, detail::RuleAccess::inline_rule(options.record_if))};
  }
  return series;
}

HistogramSeries Writer::histogram_series(std::string_view tag, const SeriesOptions& options,
                                         const HistogramOptions& buckets) const {
  HistogramSeries series;
  if (const auto head = handle_for(head_)) {
    series.target_ = {head, &declare(*head, tag, Kind::histogram, options, buckets),
                      standing_rule(options)};
    series.buckets_ = buckets;
  }
  return series;
}

}  // namespace ringscribe

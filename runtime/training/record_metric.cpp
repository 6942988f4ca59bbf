#include "training/record_metric.hpp"

#include "enqueue/admit.hpp"
#include "summaries/scalar.hpp"

namespace ringscribe::detail {

bool record_metric(const Call& call, const Metric& metric) {
  return metric.count() == 1
             ? record_scalar(call, metric.value())
             : record_mean(call, metric.value(), static_cast<double>(metric.count()));
}

void record_counted_metric(const Writer& writer, std::string_view tag, const Metric& metric,
                           std::int64_t step) {
  WriterHead* const head = WriterAccess::head(writer);
  if (WriterState* const state = worker_of(head) != nullptr ? open_state(head) : nullptr) {
    state->series.declare_if_new(ThreadState::scoped(head, tag), Kind::scalar,
                                 {.reduce = Reduce::mean});
  }
  if (const Call call = admit(head, tag, Kind::scalar, step)) {
    record_metric(call, metric);
  }
}

}  // namespace ringscribe::detail

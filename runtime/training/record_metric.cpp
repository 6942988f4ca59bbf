#include "training/record_metric.hpp"

#include "enqueue/admit.hpp"
#include "summaries/scalar.hpp"

namespace ringscribe::detail {

bool record_metric(const Call& call, const Metric& metric) {
  return metric.count() == 1
             ? record_scalar(call, metric.value())
             : record_mean(call, metric.value(), static_cast<double>(metric.count()));
}

void record_latest_metric(const Writer& writer, std::string_view tag, const Metric& metric,
                          std::int64_t step) {
  if (const Call call = admit(WriterAccess::head(writer), tag, Kind::scalar, step)) {
    keep_last(call);
    record_metric(call, metric);
  }
}

}  // namespace ringscribe::detail

#include "order/window_events.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

std::string beside(const TagOptions& options, const std::string& tag, const std::string& name) {
  return (options.tallied == Tallied::in_total ? tag.substr(0, tag.rfind('/')) : tag) + '/' + name;
}

}  // namespace

std::string quantile_name(double share) {
  std::array<char, 32> text{'p'};
  // Fewer digits than a double has, or 0.999 would give 99.90000000000001.
  return {text.data(),
          std::to_chars(&text[1], &text.back(), share * 100, std::chars_format::general, 12).ptr};
}

WindowEvents::WindowEvents(const TagOptions& options, const std::string& tag, ScalarEntry mean,
                           bool exact, DraftMarks& sink)
    : sink_(sink),
      mean_(std::move(mean)),
      min_(beside(options, tag, "min"), exact),
      max_(beside(options, tag, "max"), exact),
      count_(beside(options, tag, "count"), exact) {
  for (const double share :
       options.window.percentiles ? std::vector{0.5, 0.99, 0.999} : options.quantiles) {
    quantiles_.emplace_back(share, ScalarEntry(beside(options, tag, quantile_name(share)), exact));
  }
  if (options.tallied != Tallied::no) {
    rate_.emplace(beside(options, tag, "rate"), exact);
    non_finite_.emplace(beside(options, tag, "non_finite"), exact);
  }
  wire::WorkerFields fields;
  fields.set_pooled(options.pooled);
  fields_ = fields.SerializeAsString();
  fields.set_idle(tag);
  idle_fields_ = fields.SerializeAsString();
}

void WindowEvents::write(const Head& at, double mean, const WindowTotals& totals) {
  shown_.clear();
  if (totals.count != 0) {
    shown_ = {
        {&mean_, mean}, {&min_, totals.within(totals.min)}, {&max_, totals.within(totals.max)}};
  }
  shown_.emplace_back(&count_, static_cast<double>(totals.count));
  if (rate_) {
    shown_.emplace_back(&*rate_,
                        totals.count != 0 ? totals.timed_count / (at.wall_time - totals.began) : 0);
  }
  if (totals.count != 0) {
    for (const auto& [share, entry] : quantiles_) {
      shown_.emplace_back(&entry, totals.within(totals.quantiles.at(share)));
    }
  }
  if (non_finite_ && totals.non_finite != 0) {
    shown_.emplace_back(&*non_finite_, static_cast<double>(totals.non_finite));
  }
  EventHead head{at.wall_time, at.step, 0};
  for (const auto& [entry, number] : shown_) {
    head.entries_size += entry->size();
  }
  const std::string& fields = totals.count != 0 ? fields_ : idle_fields_;
  char* out = head.write(sink_.append(head.event_size() + fields.size(), at.calls));
  for (const auto& [entry, number] : shown_) {
    out = entry->write(out, number);
  }
  std::ranges::copy(fields, out);
}

}  // namespace ringscribe::detail

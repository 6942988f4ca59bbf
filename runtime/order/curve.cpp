#include "order/curve.hpp"

#include <algorithm>
#include <utility>

#include "order/fair_limit.hpp"

namespace ringscribe::detail {
namespace {

/// Bounds the series that a stream of short-lived threads can open under one label.
constexpr std::size_t most_branches = 64;

}  // namespace

Curve::Curve(const CurveContext& context, const std::string& tag, const TagOptions& options,
             std::function<void()> on_late, std::string suffix)
    : context_(context),
      tag_(tag),
      suffix_(std::move(suffix)),
      options_(options),
      on_late_(std::move(on_late)),
      entry_(tag + suffix_, context.exact_scalars) {
  if (options.windowed() && !options.per_thread) {
    window_ = std::make_unique<WindowAggregator>(options, tag + suffix_, context.exact_scalars,
                                                 context.sink);
  }
}

void Curve::use_entry(const ScalarEntry& entry) {
  entry_ = entry;
  if (window_) {
    window_->use_entry(entry);
  }
}

void Curve::route(Point point, bool shared) {
  if (options_.per_thread) {
    Curve& branch = branch_for(point);
    branch.add(std::move(point), false);
    return;
  }
  if (!shared && point.step < last_added_) {
    restart();
  }
  last_added_ = point.step;
  // A window of time has no use for the order of steps.
  if (!merger_ && (options_.reduce != Reduce::none || (shared && !options_.by_time()))) {
    start_merging();
  }
  if (merger_) {
    merge(std::move(point));
  } else {
    write(point);
  }
}

void Curve::start_merging() {
  merger_ = std::make_unique<Merger>(options_.reduce, options_.contributors, context_.merge_wait,
                                     [this](const Point& point) { take_released(point); });
  if (written_) {
    merger_->start_after(*written_);
  }
}

void Curve::take_released(const Point& point) {
  if (point.step == written_ && options_.plain()) {
    take_late(point);
  } else {
    write(point);
  }
}

void Curve::take_late(const Point& point) {
  if (window_ && options_.reduce == Reduce::none) {
    if (!window_->add(point)) {
      on_late_();
    }
    return;
  }
  on_late_();
  branch_for(point).write(point);
}

void Curve::write(const Point& point) {
  written_ = point.step;
  if (point.media) {
    point.media->write(context_.sink, suffix_, point.calls);
  } else if (window_) {
    window_->add(point);
  } else {
    const EventHead head{point.wall_time, point.step, entry_.size()};
    entry_.write(head.write(context_.sink.append(head.event_size(), point.calls)), point.value);
  }
}

Curve& Curve::branch_for(const Point& point) {
  // A point must not erase others: it goes to a further series under the label instead. Only on a
  // thread's own curve is going back a restart.
  std::vector<Branch>& branches = branches_[point.origin.label];
  auto found = options_.per_thread
                   ? std::ranges::find(branches, point.origin.thread, &Branch::thread)
                   : branches.end();
  if (found == branches.end()) {
    found =
        std::ranges::find_if(branches, [&](const Branch& one) { return one.step < point.step; });
  }
  if (found == branches.end() && branches.size() < most_branches) {
    std::string suffix = '/' + context_.labels.name(point.origin.label);
    suffix += branches.empty() ? "" : '.' + std::to_string(branches.size() + 1);
    TagOptions options = options_.per_thread ? options_ : TagOptions();
    options.per_thread = false;
    branches.push_back({0, 0, std::make_unique<Curve>(context_, tag_, options, on_late_, suffix)});
    found = branches.end();
  }
  Branch& branch = found != branches.end() ? *found : branches.back();
  branch.thread = point.origin.thread;
  branch.step = point.step;
  return *branch.curve;
}

void Curve::forget(std::uint32_t thread) {
  if (merger_) {
    merger_->forget(thread);
  }
  for_each_own_curve([thread](Curve& branch) { branch.forget(thread); });
}

void Curve::settle(const Pass& pass) {
  if (merger_) {
    merger_->settle(pass);
  }
  if (window_) {
    window_->settle(pass.ended, context_.merge_wait);
  }
  for_each_own_curve([&pass](Curve& branch) { branch.settle(pass); });
}

void Curve::mark() {
  if (merger_) {
    merger_->mark();
  }
  for_each_own_curve([](Curve& branch) { branch.mark(); });
}

void Curve::release_marked() {
  if (merger_) {
    merger_->release_marked();
  }
  if (window_) {
    window_->write();
  }
  for_each_own_curve([](Curve& branch) { branch.release_marked(); });
}

void Curve::release_down_to(std::size_t most_bytes) {
  if (merger_) {
    merger_->release_down_to(most_bytes);
  }
  std::vector<std::size_t> held;
  for_each_own_curve([&held](const Curve& branch) { held.push_back(branch.bytes()); });
  const std::size_t each = fair_limit(std::move(held), most_bytes);
  for_each_own_curve([each](Curve& branch) { branch.release_down_to(each); });
}

void Curve::restart() {
  if (merger_) {
    merger_->restart();
  }
  if (window_) {
    window_->restart();
  }
  for (auto& [label, branches] : branches_) {
    for (Branch& branch : branches) {
      branch.curve->restart();
      branch.step = lowest_step;
    }
  }
  written_.reset();
  last_added_ = lowest_step;
}

bool Curve::busy() const noexcept {
  bool any = (merger_ && merger_->busy()) || (window_ && window_->busy());
  for_each_own_curve([&any](const Curve& branch) { any = any || branch.busy(); });
  return any;
}

std::size_t Curve::bytes() const noexcept {
  std::size_t total = merger_ ? merger_->bytes() : 0;
  for_each_own_curve([&total](const Curve& branch) { total += branch.bytes(); });
  return total;
}

}  // namespace ringscribe::detail

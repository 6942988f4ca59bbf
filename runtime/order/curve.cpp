#include "order/curve.hpp"

#include <algorithm>
#include <utility>

#include "order/fair_limit.hpp"
#include "order/pool.hpp"
#include "order/spread.hpp"

namespace ringscribe::detail {
namespace {

/// Bounds the series that a stream of short-lived threads can open under one label.
constexpr std::size_t most_branches = 64;

EventSink& sink_of(Share* share, const CurveContext& context) {
  return share != nullptr ? *share : context.sink;
}

}  // namespace

Curve::Curve(const CurveContext& context, Declaration series, OnTrouble on_trouble,
             const std::string& suffix, EventSink* sink)
    : context_(context),
      series_(std::move(series)),
      on_trouble_(std::move(on_trouble)),
      share_(sink == nullptr ? make_share(suffix) : nullptr),
      sink_(sink != nullptr ? *sink : sink_of(share_, context)),
      writer_(sink_, series_, suffix, context.exact_scalars) {}

Share* Curve::make_share(const std::string& suffix) const {
  if (context_.shares == nullptr || options().per_thread ||
      (series_.kind != Kind::scalar && options().reduce == Reduce::none)) {
    return nullptr;
  }
  Declaration shared = series_;
  // Every process has a thread-0, and they are not one worker.
  const bool automatic = suffix.starts_with("/thread-") || suffix.starts_with("/worker-");
  shared.tag += (automatic ? context_.shares->process_suffix() : "") + suffix;
  return &context_.shares->add(std::move(shared));
}

void Curve::route(Point point, bool shared) {
  if (options().per_thread) {
    // A task's points come through the rings of whichever threads ran it, so they need merging.
    const bool merged = shared && context_.labels[point.origin.label].is_task;
    Curve& branch = branch_for(point);
    point.pool() != nullptr ? branch.add_pool(std::move(point), merged)
                            : branch.add(std::move(point), merged);
    return;
  }
  if (doubt_) {
    if (!shared && !returns_to_front(*doubt_, point.step)) {
      doubt_->points.push_back(std::move(point));
      return;
    }
    end_doubt(false);
  }
  if (!shared && point.step < last_added_) {
    if (options().reduce == Reduce::none) {
      rewind();
    } else if (!has_tasks_ && merger_ && point.step < merger_->released()) {
      doubt_ = std::make_unique<Doubt>();
      doubt_->points.push_back(std::move(point));
      only_merges_ = false;
      return;
    } else {
      went_back_ = true;
    }
  }
  accept(std::move(point), shared);
}

void Curve::accept(Point point, bool shared) {
  note_step(point.step);
  if (options().pooled || point.pool() != nullptr) [[unlikely]] {
    if (!options().pooled) {
      start_pooling();
    }
    keep_values(point);
  }
  // A window of time has no use for the order of steps.
  if (!merger_ && (options().reduce != Reduce::none || (shared && !options().by_time()))) {
    start_merging();
  }
  only_merges_ = merger_ && share_ == nullptr && !options().spread && !options().pooled;
  if (share_ != nullptr) {
    const bool in_order = !merger_ || (!shared && !went_back_);
    share_->add(point, in_order ? point.step : merger_->released().value_or(lowest_step));
  }
  if (options().spread) {
    const bool counts = point.weight != 0 || options().reduce != Reduce::mean;
    point.attachment = counts ? std::make_unique<Spread>(point.value, point.value,
                                                         context_.labels[point.origin.label].number)
                              : std::make_unique<Spread>();
  }
  if (merger_) {
    merge(std::move(point));
  } else {
    write(point);
  }
}

void Curve::start_pooling() {
  if (merger_ && options().reduce == Reduce::none) {
    merger_->restart();
    merger_.reset();
  } else if (merger_) {
    // Of values that have been reduced already, only the mean is left to stand for each.
    merger_->attach([this](Point& held) {
      const std::size_t count = held.weight != 0 ? std::max(held.calls, 1U) : 0;
      held.attachment = std::make_unique<Pool>(std::vector(count, held.value / held.weight));
      held.pool()->weight = held.weight;
      if (held.calls != 0 || held.step > written_) {
        keep_values(held);
      }
    });
  }
  series_.options.reduce = Reduce::mean;
  series_.options.pooled = true;
  if (share_ != nullptr) {
    share_->start_pooling();
  }
}

void Curve::keep_values(Point& point) {
  if (point.pool() == nullptr) {
    auto pool = std::make_unique<Pool>(point.weight != 0 ? std::vector{point.value}
                                                         : std::vector<double>());
    pool->weight = point.weight;
    point.attachment = std::move(pool);
  }
  // At once, so that they take no memory while their mean waits, and a kill does not lose them.
  if (const std::vector<double> raw = std::exchange(point.pool()->raw, {}); !raw.empty()) {
    write_raw_values(context_.sink, writer_.tag(), point, raw,
                     !std::exchange(has_raw_values_, true));
  }
}

void Curve::add_idle(Point point) {
  mark();
  release_marked();
  point.step = std::max(point.step, written_.value_or(lowest_step));
  if (share_ != nullptr) {
    share_->add(point, last_added_);
  }
  writer_.write(point);
}

void Curve::add_tallied(const Point& point, const WindowTotals& totals) {
  if (share_ != nullptr) {
    share_->add_window(point, totals);
  }
  writer_.window()->show(point, point.step, totals);
  writer_.window()->write(true);
}

void Curve::rewind() {
  restart();
  if (share_ != nullptr) {
    share_->rewind();
  }
}

bool Curve::returns_to_front(const Doubt& doubt, std::int64_t step) const noexcept {
  const std::int64_t last = doubt.points.back().step;
  const auto distance = [](std::int64_t from, std::int64_t to) {
    return static_cast<double>(to) - static_cast<double>(from);
  };
  return step < last ||
         (step >= front_ && distance(last, step) > 1.5 * distance(before_front_, front_));
}

void Curve::end_doubt(bool restarted) {
  const std::unique_ptr<Doubt> doubt = std::move(doubt_);
  if (restarted) {
    on_trouble_({Trouble::What::restarted, merger_->cause_of(doubt->points.front().step)});
    rewind();
  } else {
    has_tasks_ = went_back_ = true;
  }
  for (Point& point : doubt->points) {
    accept(std::move(point), false);
  }
}

void Curve::start_merging() {
  merger_ = std::make_unique<Merger>(options().reduce, options().contributors, context_.merge_wait,
                                     [this](const Point& point) { take_released(point); });
  if (written_) {
    merger_->start_after(*written_);
  }
}

void Curve::take_released(const Point& point) {
  if (point.step == written_ && options().plain()) {
    take_late(point, {Trouble::What::repeated});
  } else {
    write(point);
  }
}

void Curve::take_late(const Point& point, Trouble trouble) {
  if (options().only_windowed()) {
    if (!writer_.window()->add(point)) {
      on_trouble_(trouble);
    }
    return;
  }
  on_trouble_(trouble);
  branch_for(point).write(point);
}

void Curve::write(const Point& point) {
  written_ = point.step;
  if (options().reduce == Reduce::none || !merger_) {
    writer_.write(point);
    return;
  }
  const bool has_all = options().contributors != 0 && point.workers >= options().contributors;
  const bool open = point.step >= front_ || merger_->released() < point.step;
  writer_.write_reduced(point, open && !has_all && !ending_);
}

Curve& Curve::branch_for(const Point& point) {
  // A point must not erase others: it goes to a further series under the name instead. Only on a
  // worker's own curve is going back a restart.
  const std::string& name = context_.labels[point.origin.label].name;
  std::vector<Branch>& branches = branches_[name];
  const bool own = options().per_thread;
  auto found =
      own ? std::ranges::find(branches, point.origin.worker, &Branch::worker) : branches.end();
  if (found == branches.end()) {
    found =
        std::ranges::find_if(branches, [&](const Branch& one) { return one.step < point.step; });
  }
  if (found == branches.end() && branches.size() < most_branches) {
    std::string suffix = writer_.suffix() + '/' + name;
    suffix += branches.empty() ? "" : '.' + std::to_string(branches.size() + 1);
    Declaration series{series_.tag, series_.kind, own ? options() : TagOptions()};
    series.options.per_thread = false;
    branches.push_back({0, 0,
                        std::make_unique<Curve>(context_, std::move(series), on_trouble_, suffix,
                                                own ? nullptr : &sink_)});
    found = branches.end();
  }
  Branch& branch = found != branches.end() ? *found : branches.back();
  branch.worker = point.origin.worker;
  branch.step = point.step;
  return *branch.curve;
}

void Curve::forget(std::uint32_t worker) {
  if (merger_) {
    merger_->forget(worker);
  }
}

void Curve::settle(const Pass& pass) {
  if (doubt_) {
    const double since = doubt_->since.value_or(pass.ended);
    doubt_->since = since;
    if (pass.began - since >= context_.merge_wait) {
      end_doubt(true);
    }
  }
  if (merger_) {
    merger_->settle(pass);
  }
  if (WindowAggregator* const window = writer_.window()) {
    window->settle(pass.ended, context_.merge_wait);
    const auto idle = window->write_idle(pass.ended, doubt_ || (merger_ && merger_->busy()));
    if (idle && share_ != nullptr && options().only_windowed()) {
      share_->add_window(*idle, {});
    }
  }
  for_each_own_curve([&pass](Curve& branch) { branch.settle(pass); });
}

void Curve::mark() {
  if (doubt_) {
    doubt_->marked = true;
  }
  if (merger_) {
    merger_->mark();
  }
  for_each_own_curve([](Curve& branch) { branch.mark(); });
}

void Curve::release_marked() {
  if (doubt_ && doubt_->marked) {
    end_doubt(true);
    merger_->mark();
  }
  if (merger_) {
    merger_->release_marked();
  }
  if (WindowAggregator* const window = writer_.window()) {
    window->write();
  }
  for_each_own_curve([](Curve& branch) { branch.release_marked(); });
}

void Curve::draft_marked() {
  if (doubt_ && doubt_->marked) {
    end_doubt(true);
    merger_->mark();
  }
  WindowAggregator* const window = writer_.window();
  if (merger_ && options().reduce != Reduce::none) {
    merger_->draft_marked(window != nullptr ? window->checkpoint() : nullptr);
  } else if (merger_) {
    merger_->release_marked(ClosedBy::alarm);
  }
  if (window != nullptr) {
    window->write();
  }
  for_each_own_curve([](Curve& branch) { branch.draft_marked(); });
}

void Curve::release_down_to(std::size_t most_bytes) {
  if (doubt_) {
    end_doubt(true);
  }
  if (merger_) {
    merger_->release_down_to(most_bytes);
  }
  std::vector<std::size_t> held;
  for_each_own_curve([&held](const Curve& branch) { held.push_back(branch.bytes()); });
  const std::size_t each = fair_limit(std::move(held), most_bytes);
  for_each_own_curve([each](Curve& branch) { branch.release_down_to(each); });
}

void Curve::restart() {
  if (doubt_) {
    end_doubt(true);
  }
  if (merger_) {
    ending_ = true;
    merger_->restart();
    ending_ = false;
  }
  writer_.restart();
  for (auto& [name, branches] : branches_) {
    for (Branch& branch : branches) {
      branch.curve->restart();
      branch.step = lowest_step;
    }
  }
  written_.reset();
  last_added_ = front_ = lowest_step;
  went_back_ = has_tasks_ = has_raw_values_ = false;
}

bool Curve::busy() const noexcept {
  bool any = doubt_ || (merger_ && merger_->busy()) ||
             (writer_.window() != nullptr && writer_.window()->busy());
  for_each_own_curve([&any](const Curve& branch) { any = any || branch.busy(); });
  return any;
}

std::size_t Curve::bytes() const noexcept {
  std::size_t total = merger_ ? merger_->bytes() : 0;
  if (doubt_) {
    const Point& sample = doubt_->points.front();
    total += (doubt_->points.capacity() * sizeof(Point)) +
             (sample.attachment ? doubt_->points.size() * sample.attachment->bytes() : 0);
  }
  for_each_own_curve([&total](const Curve& branch) { total += branch.bytes(); });
  return total;
}

}  // namespace ringscribe::detail

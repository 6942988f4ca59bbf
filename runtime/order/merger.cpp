#include "order/merger.hpp"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace ringscribe::detail {

Merger::Merger(Reduce reduce, std::size_t contributors, double wait, Release release)
    : reduce_(reduce),
      expected_(contributors),
      wait_(wait),
      release_(std::move(release)),
      queue_(reduce) {}

void Merger::start_after(std::int64_t step) noexcept {
  released_ = closed_through_[static_cast<std::size_t>(ClosedBy::first_worker)] = step;
}

bool Merger::reopen(std::int64_t step) {
  if (drafts_) {
    return step >= drafts_->after;
  }
  if (reduce_ == Reduce::none || step != released_) {
    return false;
  }
  if (newest_) {
    queue_.push(*std::move(newest_));
    newest_.reset();
  }
  return true;
}

void Merger::amend_draft(Point point) {
  const std::int64_t step = point.step;
  if (const auto known = drafts_->points.find(step); known != drafts_->points.end()) {
    queue_.reduce_into(known->second, point);
  } else {
    drafts_->points.emplace(step, std::move(point));
  }
  drafts_->changed_from = std::min(drafts_->changed_from.value_or(step), step);
}

void Merger::rewrite_drafts() {
  const auto step = std::exchange(drafts_->changed_from, std::nullopt);
  if (!step) {
    return;
  }
  auto draft = drafts_->points.find(*step);
  if (drafts_->undo) {
    drafts_->undo();
    if (step != drafts_->after) {
      draft =
          drafts_->after ? drafts_->points.upper_bound(*drafts_->after) : drafts_->points.begin();
    }
  }
  for (; draft != drafts_->points.end(); ++draft) {
    write_reduced(draft->second);
  }
}

void Merger::end_drafts() {
  if (!drafts_ || drafts_->growing) {
    return;
  }
  rewrite_drafts();
  if (!drafts_->points.empty()) {
    newest_ = std::move(drafts_->points.rbegin()->second);
  }
  drafts_.reset();
}

void Merger::write_reduced(Point& point) {
  const double total = point.value;
  point.value /= reduce_ == Reduce::mean ? point.weight : 1;
  release_(point);
  point.value = total;
  point.calls = 0;
}

template <class Due>
void Merger::release_while(ClosedBy cause, Due due) {
  bool any = false;
  queue_.pop_while([&](Point& point) {
    if (!due(point)) {
      return false;
    }
    any = true;
    released_ = point.step;
    if (reduce_ == Reduce::none) {
      release_(point);
      return true;
    }
    if (drafts_) [[unlikely]] {
      end_drafts();  // They must not be written again after a later step.
    }
    write_reduced(point);
    if (drafts_) [[unlikely]] {
      drafts_->points.emplace(point.step, std::move(point));
    } else {
      newest_ = std::move(point);
    }
    return true;
  });
  if (any) {
    closed_through_[static_cast<std::size_t>(cause)] = released_;
  }
  // A released step's deadlines are spent, so that it waits anew if it is reopened.
  while (!deadlines_.empty() &&
         (queue_.empty() || deadlines_.front().highest_step < queue_.lowest())) {
    deadlines_.pop_front();
  }
}

void Merger::attach(const std::function<void(Point&)>& change) {
  // Out of the queue and back, so that it counts their memory.
  std::vector<Point> held;
  queue_.pop_while([&held](Point& point) {
    held.push_back(std::move(point));
    return true;
  });
  for (Point& point : held) {
    change(point);
    queue_.push(std::move(point));
  }
  if (newest_) {
    change(*newest_);
  }
  if (drafts_) {
    std::ranges::for_each(drafts_->points | std::views::values, change);
  }
}

void Merger::forget(std::uint32_t worker) {
  steps_.erase(worker);
  latest_worker_ = 0;
}

void Merger::settle(const Pass& pass) {
  if (drafts_) {
    const double until = drafts_->until.value_or(pass.ended + wait_);
    drafts_->until = until;
    if (until <= pass.began) {
      end_drafts();
    }
  }
  while (!deadlines_.empty() && deadlines_.front().time <= pass.began) {
    const std::int64_t step = deadlines_.front().highest_step;
    deadlines_.pop_front();
    release_through(step, ClosedBy::wait);
  }
  if (expected_ != 0) {
    release_while(ClosedBy::workers,
                  [this](const Point& point) { return point.workers >= expected_; });
  }
  if (const auto step = std::exchange(fresh_, std::nullopt); step && !queue_.empty()) {
    if (deadlines_.full()) {
      deadlines_.set_capacity((2 * deadlines_.size()) + 2);
    }
    deadlines_.push_back({pass.ended + wait_, *step});
  }
}

void Merger::mark() {
  if (!queue_.empty()) {
    marked_ = queue_.highest();
  }
}

void Merger::release_marked(ClosedBy cause) {
  end_drafts();
  if (const auto step = std::exchange(marked_, std::nullopt)) {
    release_through(*step, cause);
  }
}

void Merger::draft_marked(std::function<void()> undo) {
  if (drafts_) {
    rewrite_drafts();
  }
  // The mark stays, since it may be that of a flush too.
  const std::optional<std::int64_t> step = marked_;
  if (!step || queue_.empty()) {
    return;
  }
  if (!drafts_) {
    drafts_ = std::make_unique<Drafts>(Drafts{released_, std::move(undo)});
    if (std::optional<Point> newest = std::exchange(newest_, std::nullopt)) {
      const std::int64_t newest_step = newest->step;
      drafts_->points.emplace(newest_step, *std::move(newest));
    }
  }
  drafts_->growing = true;
  // A step that has been reopened is in the queue again, and must not be in both.
  release_through(std::max(*step, released_.value_or(*step)), ClosedBy::wait);
  drafts_->growing = false;
  drafts_->until.reset();
}

void Merger::release_below(std::int64_t step) {
  release_while(ClosedBy::workers, [step](const Point& point) { return point.step < step; });
}

void Merger::release_down_to(std::size_t bytes, std::int64_t last) {
  if (this->bytes() > bytes) {
    end_drafts();
  }
  release_while(ClosedBy::memory,
                [&](const Point& point) { return queue_.bytes() > bytes && point.step <= last; });
}

void Merger::restart() {
  end_drafts();
  release_down_to(0);
  *this = Merger(reduce_, expected_, wait_, std::move(release_));
}

void Merger::release_through(std::int64_t step, ClosedBy cause) {
  release_while(cause, [step](const Point& point) { return point.step <= step; });
}

ClosedBy Merger::cause_of(std::int64_t step) const noexcept {
  // Of the causes that have reached the step, the one that has gone least far beyond it.
  ClosedBy cause = ClosedBy::wait;
  std::optional<std::int64_t> nearest;
  for (std::size_t i = 0; i < closed_through_.size(); ++i) {
    if (const auto through = closed_through_[i];
        through >= step && (!nearest || through < nearest)) {
      nearest = through;
      cause = static_cast<ClosedBy>(i);
    }
  }
  return cause;
}

}  // namespace ringscribe::detail

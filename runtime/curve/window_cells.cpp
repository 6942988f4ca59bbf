#include "curve/window_cells.hpp"

#include <algorithm>
#include <cmath>

namespace ringscribe::detail {
namespace {

constexpr double most_allowance = 2048;
constexpr double allowance_a_second = 128;
/// A value reaches the executor within this many seconds.
constexpr double way_from_call = 0.1;

void add_to_cells(const TagOptions& options, std::span<const Value> values,
                  std::map<std::int64_t, Cell>& cells) {
  auto cell = cells.end();
  for (const Value& value : values) {
    const std::int64_t position = options.position_of(value.position, value.time);
    if (cell == cells.end() || cell->first != position) {
      cell = cells.try_emplace(cells.end(), position);
    }
    cell->second.add(value.position, value.number, value.time, options.window.percentiles);
  }
}

double end_of(const TagOptions& options, std::int64_t position) {
  return (static_cast<double>(position) * 1e-6) + options.window.time.count() + way_from_call;
}

}  // namespace

void WindowCells::add(const TagOptions& options, std::uint32_t worker,
                      std::span<const Value> values, std::uint64_t calls) {
  Open& open = open_[options.by_time() ? 0 : worker];
  open.calls += calls;
  open.values.insert(open.values.end(), values.begin(), values.end());
  if (options.by_time() || !open.cells.empty() ||
      static_cast<double>(open.values.size()) > most_allowance) {
    add_to_cells(options, std::exchange(open.values, {}), open.cells);
  }
  if (constexpr std::size_t most_cells = 1024;
      open.cells.size() > most_cells ||
      (options.by_time() && (!watched_ || open.cells.rbegin()->first > watched_->position))) {
    due_ = 0;
  }
}

Batch WindowCells::batch_of(const TagOptions& options, std::uint32_t worker, Open& open,
                            double now) {
  allowance_ =
      std::min(allowance_ + (allowance_a_second * std::abs(now - allowed_at_)), most_allowance);
  allowed_at_ = now;
  Batch batch;
  batch.worker = worker;
  if (const auto count = static_cast<double>(open.values.size()); count <= allowance_) {
    allowance_ -= count;
    batch.values = std::move(open.values);
  } else {
    add_to_cells(options, open.values, open.cells);
  }
  for (auto& [position, cell] : open.cells) {
    // Times that the caller gave say nothing of when a window is over.
    if (options.by_time() && std::abs(cell.time - now) < 2 + options.window.time.count()) {
      const bool same = watched_ && watched_->position == position;
      watched_ = Watched{position, end_of(options, position),
                         same && watched_->has_values ? watched_->step : step_after(cell.step),
                         cell.last_step, true};
    }
    batch.push_back(position, std::move(cell));
  }
  return batch;
}

Batch WindowCells::end_window(const TagOptions& options, double now) {
  Batch batch;
  if (!watched_) {
    return batch;
  }
  Watched& watched = *watched_;
  if (now >= watched.ends) {
    if (!watched.has_values) {
      // A stall takes the steps that the last window has left free, so that no later one must move.
      Cell idle;
      idle.time = watched.ends - way_from_call;
      idle.step = idle.last_step = watched.step;
      batch.push_back(watched.position, std::move(idle));
      watched.step = std::max(watched.step, std::min(step_after(watched.step), watched.last_step));
    }
    watched.position = options.window_of(0, now - way_from_call);
    watched.ends = std::max(end_of(options, watched.position), now + 1e-3);
    watched.has_values = false;
  }
  batch.open_from = watched.position;
  return batch;
}

}  // namespace ringscribe::detail

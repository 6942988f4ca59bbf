#include "query/scalar_table.hpp"

#include <algorithm>

#include "query/parallel_jobs.hpp"
#include "ringscribe/detail/tag_key.hpp"

namespace ringscribe::detail {

[[gnu::always_inline]] inline ScalarTable::Curve& ScalarTable::curve_of(std::string_view tag) {
  return *places_in_run_->get(tag, [this, tag] {
    return &curves_.emplace_back(Curve{run_, std::string(tag), curves_.size(), selects_(tag)});
  });
}

[[gnu::always_inline]] inline void ScalarTable::add(std::string_view tag, std::int64_t step,
                                                    double wall_time, double value) {
  if (Curve& curve = curve_of(tag); curve.selected) {
    if (blocks_.empty() || blocks_.back().size() == blocks_.back().capacity()) [[unlikely]] {
      add_block();
    }
    blocks_.back().push_back({curve.index, step, wall_time, value});
    went_back_ |= std::exchange(curve.last_step, step) >= step && curve.rows != 0;
    ++curve.rows;
  }
}

bool ScalarTable::gather(TreeEvents& events) {
  for (const auto until = events.bytes_read() + bytes_between_reports;
       events.bytes_read() < until;) {
    const Event* const event = events.next();
    if (event == nullptr) {
      return false;
    }
    enter_run(event->run);
    std::size_t row = event->draft ? size() : 0;
    for (const EventValue& value : event->values) {
      if (value.kind == Kind::scalar && value.number) {
        add(value.tag, event->step, event->wall_time, *value.number);
      }
    }
    while (event->draft && row != size()) {
      drafts_.push_back(row++);
    }
    events.take_plain_scalars([this](const PlainScalars& scalars) {
      scalars.for_each([&](std::string_view tag, double number, std::string_view) {
        add(tag, scalars.step, scalars.wall_time, number);
      });
    });
  }
  return true;
}

void ScalarTable::gather_run(TreeEvents& events, const ReportHandler& report) {
  for (bool more = true; more;) {
    const std::uint64_t before = events.bytes_read();
    more = gather(events);
    report({.bytes_read = events.bytes_read() - before});
    if (events.hopes() && (went_back_ || events.doubts())) {
      take_drafts();
      take_rows();
      events.start_again();
      more = true;
    }
  }
}

bool ScalarTable::selects(std::string_view run, std::string_view tag) {
  enter_run(run);
  return curve_of(tag).selected;
}

std::size_t ScalarTable::size() const noexcept {
  std::size_t rows = 0;
  for (const Block& block : blocks_) {
    rows += block.size();
  }
  return rows;
}

std::vector<ScalarTable::Block> ScalarTable::take_rows() noexcept {
  for (Curve& curve : curves_) {
    curve.rows = 0;
  }
  return std::exchange(blocks_, {});
}

void ScalarTable::enter_run(std::string_view run) {
  if (places_in_run_ == nullptr || !TagKey(run).matches(run, run_)) {
    places_in_run_ = &entry_of(places_, run);
    run_ = run;
  }
}

void ScalarTable::add_block() {
  constexpr std::size_t fewest = 64;
  constexpr std::size_t most = std::size_t{1} << 18;
  const std::size_t rows = blocks_.empty() ? fewest : std::min(4 * blocks_.back().size(), most);
  blocks_.emplace_back().reserve(rows);
}

}  // namespace ringscribe::detail

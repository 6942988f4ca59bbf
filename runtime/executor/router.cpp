#include "executor/router.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <utility>

#include "base/utf8.hpp"
#include "executor/advice.hpp"
#include "order/encoded_media.hpp"
#include "order/fair_limit.hpp"
#include "order/pool.hpp"
#include "read/tensor_number.hpp"

namespace ringscribe::detail {
namespace {

/// Logging a step twice now and then is harmless. This many times is a misunderstanding.
constexpr std::uint32_t repeats_to_warn_of = 8;
constexpr std::size_t most_warnings = 20;

Point point_of(const Slot& slot, double wall_time, Origin origin) {
  return {.step = slot.step,
          .wall_time = wall_time,
          .value = std::bit_cast<double>(slot.value),
          .origin = origin};
}

Declaration declaration_of(const Series& series) {
  Declaration declared{series.tag, series.kind, series.options_or_plain(), series.caption};
  if (const double interval = series.rate_interval.load(std::memory_order_relaxed); interval >= 0) {
    declared.options.rate_interval = std::max(interval, 1e-9);
    // Each report is the total of the series' meters already, and a step may get several.
    if (declared.options.reduce == Reduce::sum) {
      declared.options.reduce = Reduce::mean;
    }
  }
  return declared;
}

/// The number of a scalar that came as an event, in whichever form.
std::optional<double> number_of(const wire::Value& value) {
  bool malformed = false;
  return value.has_simple_value() ? value.simple_value()
                                  : tensor_number(value.tensor().SerializeAsString(), malformed);
}

}  // namespace

Router::Router(WriterState& writer, SegmentWriter& segments, Reporter& reporter,
               const WorkerLabels& labels)
    : writer_(writer),
      segments_(segments),
      reporter_(reporter),
      shares_(writer.place.in_job() ? std::make_unique<Shares>(
                                          *this, writer.job_directory == writer.directory->path(),
                                          writer.options.merge_bytes)
                                    : nullptr),
      context_{*this, labels, writer.options.merge_wait.count(), writer.options.exact_scalars,
               shares_.get()} {
  if (writer.place.is_worker()) {
    shares_->name_process(repair_utf8(writer.directory->path().filename().native()));
  }
}

[[gnu::noinline]] void Router::add_tracks(std::uint32_t last_series) {
  while (tracks_.size() <= last_series) {
    Series& added = writer_.series.at(tracks_.size());
    tracks_.push_back({&added, ScalarEntry(added.tag, context_.exact_scalars, added.caption)});
  }
}

bool Router::inspect_unshared(Track& found, std::int64_t step, Origin origin) {
  found.worker = found.worker != 0 ? found.worker : origin.worker;
  found.shared = found.worker != origin.worker || found.series->is_shared();
  if (found.shared || found.series->options || found.pooled || job_needs_curve(found)) {
    found.direct_worker = 0;
    if (std::exchange(found.has_step, false)) {
      packer_.write_all();  // The tag's earlier points must reach the file before its curve's do.
      curve_of(found).start_after(found.step);
    }
    return true;
  }
  if (found.has_step && step == found.step && ++found.repeats == repeats_to_warn_of) {
    warn_once(found,
              "keeps getting the same step, and TensorBoard shows only the last value of each. "
              "record_many shows the mean of many values of one step, and keeps them all. " +
                  advice_on_reducing(found.series->tag, found.series->kind));
  }
  found.step = step;
  found.has_step = true;
  found.direct_worker = writer_.options.pack_scalars ? 0 : origin.worker;
  return false;
}

bool Router::job_needs_curve(const Track& found) const {
  return shares_ && found.series->kind == Kind::scalar &&
         (found.weighted || found.series->rate_interval.load(std::memory_order_relaxed) >= 0 ||
          (shares_->beside_combined() && !(found.curve && found.curve->shown())));
}

[[gnu::flatten]] void Router::add_weighted(const Slot& slot, double weight, double wall_time,
                                           Origin origin) {
  Track& found = track(slot.header.series());
  found.series->recorded.add(1);
  found.weighted = found.weighted || weight != 1;
  if (inspect(found, slot.step, origin)) {
    Point point = point_of(slot, wall_time, origin);
    point.weight = weight;
    add_to_curve(found, std::move(point));
  } else {
    write_direct({&slot, 1}, point_of(slot, wall_time, origin));
  }
}

void Router::add_pool(const Slot& slot, std::vector<double> values, double wall_time,
                      Origin origin) {
  Track& found = track(slot.header.series());
  found.series->recorded.add(1);
  if (values.empty()) {
    throw std::runtime_error("a mask was changed while its call was being made");
  }
  const Series& series = *found.series;
  const bool pools = series.rate_interval.load(std::memory_order_relaxed) < 0 &&
                     (!series.options || series.options->can_pool());
  found.pooled = true;
  inspect(found, slot.step, origin);
  Point point{.step = slot.step, .wall_time = wall_time, .origin = origin};
  if (!pools) {
    for (const double& value : values) {
      add_to_curve(found,
                   {slot.step, wall_time, value, 1, origin, &value == &values.back() ? 1U : 0U});
    }
    return;
  }
  auto pool = std::make_unique<Pool>(std::move(values));
  point.weight = pool->weight;
  point.value = pool->totals.sum / pool->weight;
  point.attachment = std::move(pool);
  if (!found.listed_busy) {
    make_busy(found, Set::scalars);
  }
  found.curve->add_pool(std::move(point), found.shared);
}

void Router::add_idle(Series& series, Point point) {
  Track& found = track(series.id());
  packer_.write_all();
  curve_of(found).add_idle(std::move(point));
}

void Router::add_group(std::span<const Slot> slots, double wall_time, Origin origin) {
  direct_.clear();
  // The call counts with one of its parts: a held one, if there is any, as that is written last.
  std::uint32_t calls = 1;
  for (const Slot& slot : slots) {
    Track& found = track(slot.header.series());
    found.series->recorded.add(1);
    if (inspect(found, slot.step, origin)) {
      Point point = point_of(slot, wall_time, origin);
      point.calls = std::exchange(calls, 0);
      add_to_curve(found, std::move(point));
    } else {
      direct_.push_back(slot);
    }
  }
  if (!direct_.empty()) {
    Point common = point_of(direct_.front(), wall_time, origin);
    common.calls = calls;
    write_direct(direct_, common);
  }
}

void Router::write_direct(std::span<const Slot> slots, const Point& common) {
  EventHead head{common.wall_time, common.step, 0};
  for (const Slot& slot : slots) {
    head.entries_size += tracks_[slot.header.series()].entry.size();
  }
  char* out = writer_.options.pack_scalars
                  ? packer_.extend(common, head.entries_size,
                                   slots.front().header.stamp_kind() == StampKind::given)
                  : head.write(segments_.append(head.event_size(), common.calls));
  for (const Slot& slot : slots) {
    out = tracks_[slot.header.series()].entry.write(out, std::bit_cast<double>(slot.value));
  }
}

void Router::add_event(std::span<Series* const> series, Encoding& encoded, Origin origin) {
  wire::Event& event = encoded.event;
  const double wall_time = event.wall_time();
  std::vector<bool> curved;
  for (const Series* const one : series) {
    curved.push_back(inspect(track(one->id()), event.step(), origin));
  }
  if (std::ranges::count(curved, true) == 0) {
    write_event(*this, event, 1);
    return;
  }
  // Each tag has its own order, so an event of several goes on in parts.
  for (std::size_t i = 0; i < series.size(); ++i) {
    Point part{
        .step = event.step(), .wall_time = wall_time, .origin = origin, .calls = i == 0 ? 1U : 0U};
    const bool as_number =
        (shares_ || track(series[i]->id()).pooled) && curved[i] && series[i]->kind == Kind::scalar;
    if (const auto number =
            as_number ? number_of(event.summary().values(static_cast<int>(i))) : std::nullopt) {
      part.value = *number;
    } else {
      part.attachment = std::make_unique<EncodedMedia>(
          series.size() == 1 ? std::exchange(event, {}) : take_value(event, i),
          std::move(encoded.histogram));
    }
    if (curved[i]) {
      add_to_curve(tracks_[series[i]->id()], std::move(part));
    } else {
      part.media()->write(*this, {}, part.calls);
    }
  }
}

Curve& Router::curve_of(Track& found) {
  if (!found.curve) {
    const Series& series = *found.series;
    found.curve = std::make_unique<Curve>(
        context_, declaration_of(series),
        [this, id = series.id()](Trouble trouble) { note_trouble(id, trouble); });
    if (series.options && series.options->contributors != 0) {
      counting_.push_back(found.curve.get());
    }
  }
  return *found.curve;
}

[[gnu::noinline]] void Router::make_busy(Track& found, Set set) {
  curve_of(found);
  busy_[index(set)].push_back(found.series->id());
  found.listed_busy = true;
}

void Router::settle(Set set, const Pass& pass) {
  std::vector<std::uint32_t>& ids = busy_[index(set)];
  std::vector<std::size_t> held;
  for (const std::uint32_t id : ids) {
    tracks_[id].curve->settle(pass);
    held.push_back(tracks_[id].curve->bytes());
  }
  const std::size_t allowed = fair_limit(std::move(held), writer_.options.merge_bytes);
  std::erase_if(ids, [&](std::uint32_t id) {
    Track& found = tracks_[id];
    if (found.curve->bytes() > allowed) {
      found.curve->release_down_to(allowed);
    }
    found.listed_busy = found.curve->busy();
    return !found.listed_busy;
  });
}

void Router::forget(std::uint32_t worker) {
  for (Curve* const curve : counting_) {
    curve->forget(worker);
  }
}

void Router::write_gathered() {
  packer_.write_all();
  if (!shares_) {
    return;
  }
  for (const std::size_t known = writer_.series.size(); declared_ < known; ++declared_) {
    if (const Series& series = writer_.series.at(declared_); series.options) {
      shares_->declare(declaration_of(series));
    }
  }
  shares_->write_all();
}

void Router::hide(const std::string& tag) {
  shares_->hide(tag);
  if (const Series* const series = writer_.series.find(tag)) {
    track(series->id()).direct_worker = 0;
  }
}

void Router::show_undecided(double now, double wait) {
  if (shares_) {
    shares_->show_undecided(now, wait);
  }
}

void Router::mark(Set set) {
  for (const std::uint32_t id : busy_[index(set)]) {
    tracks_[id].curve->mark();
  }
}

void Router::release_marked(Set set) {
  for (const std::uint32_t id : busy_[index(set)]) {
    tracks_[id].curve->release_marked();
  }
}

void Router::draft_marked() {
  for (const std::uint32_t id : busy_[index(Set::scalars)]) {
    tracks_[id].curve->draft_marked();
  }
}

void Router::restart() {
  packer_.write_all();
  for (Track& found : tracks_) {
    found.has_step = false;
    found.direct_worker = 0;
    if (found.curve) {
      found.curve->restart();
    }
  }
  if (shares_) {
    shares_->write_all();
  }
}

void Router::note_trouble(std::uint32_t series, Trouble trouble) {
  Track& found = tracks_[series];
  writer_.counters.late.add(trouble.what != Trouble::What::restarted ? 1 : 0);
  if (found.warned) {
    return;
  }
  const Series& about = *found.series;
  const std::string closing = advice_on_closing(trouble.cause, writer_.options);
  const std::string reducing = advice_on_reducing(about.tag, about.kind);
  if (trouble.what == Trouble::What::restarted) {
    warn_once(found,
              "went back to a step that had closed, and viewers will hide its points from "
              "there on. If that is meant, say so with resume_from. If a task lags, give it a "
              "worker() of its own. " +
                  closing);
  } else if (about.reduced()) {
    warn_once(found,
              "got a value after its step had closed. Such values go to a series of their "
              "worker. " +
                  closing);
  } else if (about.options && about.options->windowed()) {
    warn_once(found,
              "got a value after its window had closed. Such values join the open one. " + closing);
  } else if (trouble.what == Trouble::What::repeated || trouble.cause == ClosedBy::first_worker) {
    warn_once(found,
              "is shared by workers and got a step that it already has or has passed. Such "
              "points go to a series of their worker. " +
                  reducing);
  } else {
    warn_once(found,
              "is shared by workers and got a step that it has passed. Such points go to a "
              "series of their worker. If workers record the same steps, its series needs "
              "`reduce` as well. " +
                  closing);
  }
}

[[gnu::noinline]] void Router::warn_once(Track& found, const std::string& problem) {
  if (!std::exchange(found.warned, true) && ++warnings_ <= most_warnings) {
    reporter_.warn(
        (warnings_ == most_warnings ? "further tags are not warned of, but the tag " : "the tag ") +
        quote(found.series->tag) + ' ' + problem);
  }
}

}  // namespace ringscribe::detail

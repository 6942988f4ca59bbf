#include "route/value_logger.hpp"

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"
#include "curve/value_log.hpp"
#include "job/finish.hpp"
#include "report/advice.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {

Declaration declaration_of(const Series& series) {
  Declaration declared{series.tag, series.kind, series.options_or_plain(), series.caption};
  if (series.kind == Kind::distribution) {
    declared.kind = Kind::scalar;
  }
  declared.keeps_last = !series.options && series.keeps_last.load(std::memory_order_relaxed);
  return declared;
}

ValueLogger::ValueLogger(WriterState& writer, RunFiles& files, CurveKeeper& keeper,
                         Reporter& reporter, const WorkerLabels& labels)
    : writer_(writer), files_(files), keeper_(keeper), reporter_(reporter), labels_(labels) {}

ValueLogger::~ValueLogger() = default;

ValueLogger::Tag& ValueLogger::tag_of(const Series& series) {
  tags_.resize(std::max<std::size_t>(tags_.size(), series.id() + 1));
  std::unique_ptr<Tag>& tag = tags_[series.id()];
  if (!tag) {
    tag = std::make_unique<Tag>(Tag{&series, declaration_of(series)});
    // A tag that had points before its first meter goes on as it was.
    const CurveSet::Entry* const known = keeper_.curves().find(series.tag);
    if (const double interval = series.rate_interval.load(std::memory_order_relaxed);
        interval >= 0 && (known == nullptr || known->curve.life() < keeper_.author().life ||
                          known->curve.series().options.rate_interval > 0)) {
      tag->declaration.options = {.rate_interval = std::max(interval, 1e-9)};
    }
  }
  return *tag;
}

ValueLogger::Tag& ValueLogger::branch_of(Tag& tag, Origin origin, std::int64_t step) {
  if (!tag.declaration.options.per_thread) {
    return tag;
  }
  if (!tag.branches) {
    tag.branches = std::make_unique<decltype(Tag::branches)::element_type>();
  }
  auto& [branches, tags] = *tag.branches;
  // Every process has a thread-0, and they are not one worker.
  std::string name = labels_[origin.label].name;
  if (writer_.place.is_worker() && (name.starts_with("thread-") || name.starts_with("worker-"))) {
    name.insert(0, repair_utf8(files_.directory().path().filename().native()) + '/');
  }
  const std::string& suffix = branches.suffix_for(name, origin.worker, step, true);
  if (!tags.contains(suffix)) {
    Declaration own = tag.declaration;
    own.tag += suffix;
    own.options.per_thread = false;
    own.caption = {};
    tags.emplace(suffix, Tag{tag.series, std::move(own)});
  }
  return tags.at(suffix);
}

ValueLogger::Gathering& ValueLogger::gathering_of(Tag& tag, Origin first, Origin origin) {
  const auto [found, added] =
      tag.gatherings.try_emplace(origin.worker, Gathering{&tag, origin, {}});
  Gathering& gathering = found->second;
  if (added) {
    of_workers_[origin.worker].push_back(&tag);
  }
  gathering.origin = origin;
  gathering.batch.worker = origin.worker != first.worker ? origin.worker : 0;
  gathering.batch.number = number_of(origin);
  gathering.batch.unordered = gathering.batch.unordered || origin.hops;
  if (!std::exchange(gathering.listed, true)) {
    listed_.push_back(&gathering);
  }
  return gathering;
}

ValueLogger::Gathering* ValueLogger::add(const Series& series, Origin first, Origin origin,
                                         const Value& value, std::uint64_t calls) {
  Tag& whole = tag_of(series);
  if (whole.declaration.options.rate_interval > 0) {
    add_rate(series, value.position, value.time, value.number, calls);
    return nullptr;
  }
  Tag& tag = branch_of(whole, origin, value.position);
  Gathering& gathering = gathering_of(tag, first, origin);
  append(gathering, value, calls);
  return &tag == &whole ? &gathering : nullptr;
}

void ValueLogger::start_pooling(const Series& series) {
  Tag& whole = tag_of(series);
  const auto pool = [](Tag& tag) {
    if (tag.declaration.options.can_pool() && !std::exchange(tag.declaration.pooled, true)) {
      tag.serialized.clear();
    }
  };
  pool(whole);
  if (whole.branches) {
    std::ranges::for_each(whole.branches->second | std::views::values, pool);
  }
}

void ValueLogger::add_histogram(const Series& series, Origin origin, std::int64_t step,
                                double wall_time, const Histogram& histogram) {
  const Moments& moments = histogram.moments;
  Cell cell{{1, moments.count, moments.sum, moments.min, moments.max, wall_time}, step, step};
  cell.sum_squares = moments.sum_squares;
  for (std::uint32_t bucket = 0; bucket < histogram.counts.size(); ++bucket) {
    if (histogram.counts[bucket] != 0) {
      cell.buckets.add_cell(bucket, static_cast<std::uint64_t>(histogram.counts[bucket]));
    }
  }
  Gathering& gathering = gathering_of(branch_of(tag_of(series), origin, step), {}, origin);
  gathering.batch.push_back(step, std::move(cell));
  ++gathering.calls;
  log(gathering);
}

void ValueLogger::add_non_finite(const Series& series, Origin origin, std::int64_t step,
                                 double wall_time, std::uint64_t count) {
  auto found = non_finite_tags_.find(series.id());
  if (found == non_finite_tags_.end() && count != 0) {
    Declaration counts{series.tag + "/non_finite", Kind::scalar, {.reduce = Reduce::sum}};
    counts.keeps_last = !series.reduced();  // All histograms of a reduced step count.
    found = non_finite_tags_.emplace(series.id(), Tag{&series, std::move(counts)}).first;
  }
  if (found == non_finite_tags_.end() ||
      (count == 0 && (series.reduced() || !found->second.gatherings.contains(origin.worker)))) {
    return;
  }
  Tag& tag = found->second;
  if (const std::string& name = tag.declaration.tag; writer_.series.find(name) != nullptr) {
    tell_once(name, "the tag " + quote(series.tag) +
                        " has values that are not finite. No curve counts them, because the "
                        "program has its own " +
                        quote(name) + ". " + advice_on_counting_non_finite(writer_));
    return;
  }
  Gathering& gathering = gathering_of(tag, {}, origin);
  std::optional value = Value{step, wall_time, static_cast<double>(count), 1};
  if (tag.declaration.keeps_last) {
    if (!gathering.non_finite) {
      gathering.non_finite = std::make_unique<NonFiniteCount>();
    }
    value = gathering.non_finite->add(*value, origin.hops);
  }
  if (value) {
    append(gathering, *value, 0);
    log(gathering);
  }
}

void ValueLogger::add_rate(const Series& series, std::int64_t step, double wall_time, double rate,
                           std::uint64_t calls) {
  Tag& tag = tag_of(series);
  const TagOptions& options = tag.declaration.options;
  if (options.rate_interval == 0) {
    return;
  }
  const auto cell_for = [&](double weight, bool ends_here) {
    Cell cell{{ends_here ? 1U : 0U, weight, rate * weight, rate, rate, wall_time}, step, step};
    cell.silent = !ends_here;
    cell.last_step = ends_here ? step : lowest_step;
    return cell;
  };
  Batch batch;
  if (!in_job()) {
    tag.position = std::max(position_at(wall_time), step_after(tag.position));
    batch.push_back(tag.position, cell_for(1, true));
    batch.open_from = step_after(tag.position);
  } else {
    // Processes report at moments of their own, so each report counts in all the slots that it
    // covers.
    constexpr double most_slots = 1000;
    const double slot = std::max(options.rate_interval, 0.01);
    const double end = std::max(wall_time, tag.reported + 1e-6);
    double from =
        std::max(tag.reported != 0 ? tag.reported : end - slot, end - (most_slots * slot));
    for (double number = std::floor(from / slot); from < end; ++number) {
      const double until = std::clamp((number + 1) * slot, from, end);
      if (until > from) {
        batch.push_back(position_at(number * slot), cell_for(until - from, until == end));
      }
      from = until;
    }
  }
  tag.reported = std::max(wall_time, tag.reported);
  write(tag, batch, calls);
}

void ValueLogger::add_cells(const Series& series, Batch& batch) { write(tag_of(series), batch, 0); }

void ValueLogger::write(Tag& tag, Batch& batch, std::uint64_t calls) {
  Declaration& declaration = tag.declaration;
  if (!declaration.keeps_last && declaration.options.undeclared() &&
      tag.series->keeps_last.load(std::memory_order_relaxed)) {
    declaration.keeps_last = true;
    tag.serialized.clear();
  }
  if (tag.serialized.empty()) {
    wire::Declaration out;
    write_declaration(declaration, out);
    tag.serialized = out.SerializeAsString();
    tag.entry = &keeper_.curves().entry_of(declaration.tag);
  }
  log_values(files_, tag.serialized, batch, calls);
  const auto change = keeper_.add(*tag.entry, declaration, batch);
  if (!change) {
    tell_once(declaration.tag, complaint_of_options(declaration.tag));
    return;
  }
  writer_.counters.late.add(change->late);
  if (change->started_over) {
    tell_of_starting_over(declaration.tag);
  } else if (change->repeated && declaration.options.undeclared() && !declaration.pooled &&
             !declaration.keeps_last && !batch.unordered) {
    tell_once(declaration.tag,
              "the tag " + quote(declaration.tag) +
                  " got several values at one step from one worker, and shows their mean. " +
                  advice_on_reducing(writer_, declaration.tag));
  }
}

void ValueLogger::tell_of_starting_over(const std::string& tag) {
  tell_once('\0' + tag,
            "the tag " + quote(tag) +
                " went back and repeated a step, so its worker has started over, and the "
                "values that it had recorded from there on are abandoned. " +
                advice_on_several_tasks(writer_));
}

void ValueLogger::tell_once(const std::string& tag, const std::string& what) {
  if (constexpr std::size_t most = 20; told_.size() < most && told_.insert(tag).second) {
    reporter_.warn(told_.size() == most ? "further tags are not told of, but " + what : what);
  }
}

void ValueLogger::log(Gathering& gathering) {
  Tag& tag = *gathering.tag;
  Batch& batch = gathering.batch;
  if (batch.values.empty() && !batch.ends) {
    return;
  }
  const TagOptions& options = tag.declaration.options;
  if (options.only_windowed() && !batch.ends) {
    tag.windows = tag.windows ? std::move(tag.windows) : std::make_unique<WindowCells>();
    tag.windows->add(options, batch.worker, batch.values, std::exchange(gathering.calls, 0));
    if (!std::exchange(tag.windows_listed, true)) {
      with_windows_.push_back(&tag);
    }
  } else {
    write(tag, batch, std::exchange(gathering.calls, 0));
  }
  batch.values.clear();
  batch.cells.clear();
}

void ValueLogger::log_gathered() {
  for (Gathering* const gathering : std::exchange(listed_, {})) {
    gathering->listed = false;
    const std::size_t count = gathering->batch.values.size();
    log(*gathering);
    // Only a tag that is busy keeps its room.
    if (std::vector<Value>& values = gathering->batch.values;
        values.capacity() > 16 + (4 * count)) {
      values = std::vector<Value>();
    }
  }
}

void ValueLogger::log_windows(bool all) {
  const double now = unix_seconds();
  std::erase_if(with_windows_, [&](Tag* tag) {
    tag->windows->take(tag->declaration.options, now, all,
                       [&](Batch& batch, std::uint64_t calls) { write(*tag, batch, calls); });
    tag->windows_listed = tag->windows->busy();
    return !tag->windows_listed;
  });
}

void ValueLogger::end_pass() {
  log_gathered();
  if (!with_windows_.empty()) {
    log_windows(false);
  }
}

void ValueLogger::log_all() {
  log_gathered();
  log_windows(true);
  declare_new_series();
}

void ValueLogger::declare_new_series() {
  // A tag's options hold for the job even if this process never records it.
  for (const std::size_t known = in_job() ? writer_.series.size() : 0; declared_ < known;
       ++declared_) {
    const Series& series = writer_.series.at(declared_);
    const bool unused = declared_ >= tags_.size() || !tags_[declared_];
    if (unused && series.kind == Kind::scalar && series.options && !series.options->per_thread &&
        series.rate_interval.load(std::memory_order_relaxed) < 0 && series.recorded.get() == 0) {
      // It is kept apart, since a rate meter may yet take the series.
      Batch none;
      write(only_declared_.emplace_back(Tag{&series, declaration_of(series)}), none, 0);
    }
  }
}

std::vector<std::uint32_t> ValueLogger::forget(std::uint32_t worker) {
  std::vector<std::uint32_t> ids;
  if (const auto tags = of_workers_.extract(worker)) {
    log_gathered();
    for (Tag* const tag : tags.mapped()) {
      Gathering& gathering = tag->gatherings.at(worker);
      if (const TagOptions& options = tag->declaration.options; !options.by_clock()) {
        if (tag->windows) {
          tag->windows->take(options, unix_seconds(), true,
                             [&](Batch& batch, std::uint64_t calls) { write(*tag, batch, calls); });
        }
        gathering.batch.ends = true;
        log(gathering);
      }
      tag->gatherings.erase(worker);
      ids.push_back(tag->series->id());
    }
  }
  return ids;
}

void ValueLogger::restart() {
  for (Tag& tag : non_finite_tags_ | std::views::values) {
    for (Gathering& gathering : tag.gatherings | std::views::values) {
      gathering.non_finite.reset();
    }
  }
  for (const auto& tag : tags_) {
    if (tag && tag->windows) {
      tag->windows->stop_watching();
    }
    if (tag && tag->branches) {
      tag->branches->first.restart();
    }
  }
}

}  // namespace ringscribe::detail

#include "query/true_run.hpp"

#include <system_error>

#include "base/bytes.hpp"
#include "format/file_names.hpp"
#include "job/finish.hpp"
#include "ringscribe/detail/load.hpp"

namespace ringscribe::detail {

std::shared_ptr<Team> Teams::of(FileSystem& files, const std::filesystem::path& run) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<Team>& team = known_[run];
  if (!team) {
    team = std::make_shared<Team>();
    if (JobLogs logs(files, run, {.team = team}); logs.has_sub_runs()) {
      logs.look();
    }
  }
  return team;
}

JobLogs logs_of(FileSystem& files, const FoundRun& run) {
  JobLogs::Options options{.only = run.only};
  const auto place = run.only.empty() ? latest_place_in(files, run.directory) : std::nullopt;
  options.alone = place && place->format < Place::present_format;
  if (place && !place->part.empty() && run.teams) {
    options.part = place->part;
    options.team = run.teams->of(files, run_of_part(run.real, place->part));
  }
  return {files, run.real.empty() ? run.directory : run.real, std::move(options)};
}

TrueRun::TrueRun(FileSystem& files, const FoundRun& run, const Request& request)
    : points_(request.steps), counted_above_(request.raw && run.counted_above) {
  const bool raw = request.raw;
  const NoticeHandler& on_notice = request.on_notice;
  const NoticeHandler quietly = ignore_notice;
  RunEvents events(files, run, false, request.plan);
  BytesReporter reporter(request.on_bytes);
  Cursor end;
  while (events.next(quietly)) {
    reporter.reach(events.bytes_read());
    points_.learn(events.parser());
    events.take_plain_scalars([this](const PlainScalars& scalars) {
      scalars.for_each([&](std::string_view tag, double, std::string_view) {
        points_.learn(tag, scalars.step);
      });
    });
    if (end.file != events.segment()) {
      end.file = events.segment();
    }
    end.offset = events.offset();
  }
  progress_ = std::move(events.progress());
  points_.begin_folded();
  try {
    is_open_ = files.info(run.directory / open_marker).has_value();
    JobLogs logs = logs_of(files, run);
    if (logs.has_sub_runs() || points_.unsettled() || raw) {
      logs.look();
      logs.own().cursor = std::move(end);
      fold(logs, on_notice);
      if (raw) {
        gather_raw(logs);
      }
    }
  } catch (const std::runtime_error& error) {
    on_notice({.file = run.directory, .message = error.what()});
  }
  changes_nothing_ =
      points_.all_stand() && chunks_.empty() && raw_above_.empty() && !counted_above_;
}

void TrueRun::fold(JobLogs& logs, const NoticeHandler& on_notice) {
  const NoticeHandler of_workers = [&on_notice](const ReadNotice& notice) {
    if (notice.cause == ReadNotice::Cause::damage) {
      on_notice(notice);
    }
  };
  Refolding refolding = refold(logs,
                               {.own_end = true,
                                .from_start = points_.old_unsettled(),
                                .old = {.plain = true},
                                .on_notice = of_workers},
                               shelf_);
  points_.apply_old_restarts([&](double time, std::int64_t step, std::string_view tag) {
    const auto [first, last] =
        std::ranges::equal_range(refolding.restarts, time, {}, &Restart::time);
    const auto found = std::ranges::find(first, last, step, &Restart::step);
    return found != last ? found->verdict->cut_for(tag) : step;
  });
  CurveContext context{shelf_, true};
  context.may_go_on = is_open_;
  show_all(std::move(refolding.curves), context, *this);
  end_chunk();
}

void TrueRun::gather_raw(JobLogs& logs) {
  chunk_is_raw_ = true;
  Refolding refolding = refold(
      logs, {.own_end = true, .from_start = true, .old = {.plain = true, .raw = true}, .raw = true},
      shelf_);
  for (Refolded& curve : refolding.curves) {
    raw_above_[curve.standing.series.tag] = curve.floor;
    while (const auto round = next_round(curve.members, lowest_step, highest_step)) {
      if (!counted_above_) {
        write_each_value(*this, curve.standing.series, curve.members, round->first, round->second);
      }
      curve.members.drop_through(round->second);
    }
  }
  end_chunk();
}

char* TrueRun::append(std::size_t size, std::uint64_t /*calls*/) {
  if (constexpr std::size_t chunk_bytes = std::size_t{1} << 20; chunk_.size() > chunk_bytes) {
    end_chunk();
  }
  chunk_.resize(chunk_.size() + sizeof size + size);
  return store(&chunk_[chunk_.size() - sizeof size - size], size);
}

void TrueRun::end_chunk() {
  for (std::size_t at = 0; at < chunk_.size() && !chunk_is_raw_;) {
    const auto size = load<std::size_t>(&chunk_[at]);
    learner_.parse({&chunk_[at + sizeof size], size});
    points_.learn(learner_);
    at += sizeof size + size;
  }
  if (!chunk_.empty()) {
    constexpr std::size_t most_in_memory = 16;
    const auto spot = chunks_.size() >= most_in_memory ? shelf_.put(chunk_) : std::nullopt;
    chunks_.push_back({spot ? "" : std::move(chunk_), spot, chunk_is_raw_});
    chunk_.clear();
  }
}

bool TrueRun::next_folded(EventParser& parser) {
  do {
    if (offset_ == chunk_.size()) {
      if (chunks_.empty()) {
        return false;
      }
      Chunk& next = chunks_.front();
      chunk_ = next.spot ? shelf_.get(*next.spot) : std::move(next.bytes);
      chunk_is_raw_ = next.raw;
      chunks_.pop_front();
      offset_ = 0;
    }
    const auto size = load<std::size_t>(&chunk_[offset_]);
    parser.parse({&chunk_[offset_ + sizeof size], size});
    offset_ += sizeof size + size;
    parser.event.file = {};
    parser.event.offset = 0;
    parser.event.from_preview = false;
  } while (!chunk_is_raw_ && (!apply(parser, true) || parser.values.empty()));
  return true;
}

bool TrueRun::apply(EventParser& parsed, bool folded) {
  if (parsed.values.empty()) {
    return true;
  }
  const Event& event = parsed.event;
  const auto& fields = parsed.workers;
  // Format 2 kept no values behind a reduction.
  const bool has_values =
      !event.from_preview &&
      (fields.pooled || (!fields.staged && !fields.derived) || (fields.folded && !fields.derived));
  const bool is_plain = !is_folded(parsed, true);
  points_.apply(parsed, folded);
  if (has_values && (counted_above_ || !raw_above_.empty())) {
    std::erase_if(parsed.values, [&](const EventValue& value) {
      const auto found = raw_above_.find(value.tag);
      return value.kind == Kind::scalar &&
             (found != raw_above_.end()
                  ? event.step > found->second
                  : counted_above_ && is_plain && !value.tag.starts_with("ringscribe/"));
    });
  }
  parsed.event.values = parsed.values;
  parsed.event.draft = event.draft && is_open_;
  return !parsed.values.empty();
}

}  // namespace ringscribe::detail

#include "combine/survey.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "read/wire_fields.hpp"

namespace ringscribe::detail {
namespace {

/// The event of an idle window has no value under the tag itself, so it names the tag.
std::string_view tag_shown_by(const EventValue& first, std::string_view event) {
  bool malformed = false;
  for (WireFields field(event, malformed); first.number == 0 && field.next();) {
    if (field.key == wire_key(idle_number)) {
      return field.bytes;
    }
  }
  return first.tag;
}

}  // namespace

bool Survey::advance(double until) {
  do {
    const bool last = next_ == job_.workers.size();
    worker_ = &job_.workers[last ? 0 : next_];
    if (worker_->source.read(4096, *this)) {
      continue;
    }
    if (last) {
      conclude();
      return true;
    }
    job_.find_workers(worker_->source.name(), worker_->source.others());
    ++next_;
  } while (steady_seconds() < until);
  return false;
}

void Survey::conclude() {
  if (const auto step = job_.options.discard_from) {
    discard_earlier_from(*step);
  }
  Attempts& attempts = job_.attempts;
  for (const JobWorker& worker : job_.workers) {
    attempts.add_starts(worker.source);
  }
  for (JobWorker& worker : job_.workers) {
    attempts.assign(worker.source);
  }
  for (const JobWorker& worker : job_.workers) {
    attempts.add_restarts(worker.source, worker.restarts);
  }
  for (JobWorker& worker : job_.workers) {
    worker.cuts = attempts.cuts_for(worker.source, worker.restarts);
    worker.source.start_over();
  }
  for (auto& [name, tag] : job_.tags) {
    // The live owner's own session is the last, and will yet show what it holds.
    if (tag.unshown_in && (job_.options.owner_directory != job_.options.run ||
                           *tag.unshown_in + 1 != job_.workers.front().source.sessions.size())) {
      job_.lessons.orphans.insert(name);
    }
    job_.choose_options(tag);
    tag.outlet.replace_older_than(attempts.latest_start());
    std::vector<std::int64_t>& from = tag.replaced_from;
    for (const Stream* const stream : tag.streams) {
      for (const auto& [session, step] : stream->history.lowest()) {
        if (const std::size_t attempt = stream->worker->source.sessions[session].attempt) {
          from.resize(std::max(from.size(), attempt), highest_step);
          from[attempt - 1] = std::min(from[attempt - 1], step);
        }
      }
    }
    for (std::size_t attempt = from.size(); attempt > 1; --attempt) {
      from[attempt - 2] = std::min(from[attempt - 2], from[attempt - 1]);
    }
  }
}

void Survey::on_declaration(const Declaration& series) { job_.declare(series, *worker_); }

void Survey::on_value(const Contributed& value) {
  Stream& stream = job_.stream(*worker_, value);
  stream.history.learn(value, worker_->surveyed++, worker_->source, worker_->restarts.size());
  ++stream.unfed;
  JobTag& tag = *stream.tag;
  if (const std::size_t session = worker_->source.session();
      !tag.shared && value.part != nullptr && tag.shown_in != session) {
    if (tag.unshown_in && tag.unshown_in != session) {
      job_.lessons.orphans.insert(tag.series.tag);
    }
    tag.unshown_in = session;
  }
}

void Survey::on_restart(const Event& event) {
  worker_->own_restarts.add(worker_->surveyed, event.step);
  worker_->restarts.push_back(
      {event.wall_time, event.step, worker_->source.session(), !worker_->session().has_values});
}

void Survey::on_shown(const EventParser& parsed) {
  const Event& event = parsed.event;
  if (event.restart) {
    discard_earlier_from(event.step);
    return;
  }
  const std::uint64_t values = parsed.workers.combined;
  // The first value of such an event stands for the others, which are its /min, /max and so on.
  const bool as_one = values != 0 || parsed.workers.derived;
  for (EventValue value : as_one ? event.values.first(1) : event.values) {
    value.tag = as_one ? tag_shown_by(value, event.bytes) : value.tag;
    if (values != 0 && value.tag == WorkerCount::tag) {
      const double workers = value.number.value_or(0);
      job_.count.add_earlier(
          {event.step, event.wall_time,
           workers >= 0 && workers < 1e9 ? static_cast<std::uint32_t>(workers) : 0});
    } else if (values != 0) {
      job_.tag(value.tag).outlet.add_earlier({event.step, event.wall_time, values});
    } else if (const auto tag = job_.tags.find(value.tag);
               tag != job_.tags.end() && tag->second.shared) {
      // The run's own writer showed this before it knew that others have the tag.
      tag->second.outlet.add_earlier({event.step, event.wall_time, as_one ? 0U : 1U, true});
    } else if (parsed.workers.derived && !worker_->source.sessions.empty()) {
      JobTag& own = job_.tag(value.tag);
      own.shown_in = worker_->source.session();
      own.unshown_in = own.unshown_in == own.shown_in ? std::nullopt : own.unshown_in;
    }
  }
}

void Survey::discard_earlier_from(std::int64_t step) {
  job_.count.discard_earlier_from(step);
  for (auto& [name, tag] : job_.tags) {
    tag.outlet.discard_earlier_from(step);
  }
}

}  // namespace ringscribe::detail

#include "combine/combine_run.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "combine/combiner.hpp"
#include "compaction/record_output.hpp"
#include "encode/events.hpp"
#include "encode/file_names.hpp"
#include "os/process.hpp"
#include "read/restarts.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

template <class Take>
Combiner::Findings combine_all(FileSystem& files, const CombineOptions& options, Take take) {
  Combiner combiner(files, options);
  for (bool more = true; more;) {
    const Combined piece = combiner.work(Combiner::Aim::finish);
    take(piece);
    more = piece.more;
  }
  return combiner.findings();
}

/// The field that marks a copy's first value as a mean, if it is one.
std::string pooled_field_for(const EventParser& parsed, const std::vector<EventValue>& kept) {
  wire::WorkerFields fields;
  fields.set_pooled(parsed.workers.pooled && !kept.empty() &&
                    kept.front().bytes.data() == parsed.values.front().bytes.data());
  return fields.SerializeAsString();
}

/// A restart makes the Python loader forget every tag from its step on. So this copies what the run
/// has from that step on besides the combined curves. Raw values need no copy, because viewers do
/// not show them and the reader does not apply this restart to them.
void copy_the_rest(FileSystem& files, const std::filesystem::path& run, std::int64_t step,
                   const std::set<std::string>& shared_tags, RecordOutput& out) {
  const NoticeHandler quietly = ignore_notice;
  const FoundRun found{".", run};
  Restarts restarts;
  for (RunEvents events(files, found, false); events.next(quietly);) {
    restarts.learn(events.parser());
  }
  std::set<std::string, std::less<>> descriptions;
  std::vector<EventValue> kept;
  for (RunEvents events(files, found, false); events.next(quietly);) {
    const EventParser& parsed = events.parser();
    kept = parsed.values;
    restarts.apply(parsed, kept);
    const auto is_shared = [&](const EventValue& value) {
      return (value.kind == Kind::scalar || parsed.workers.derived) &&
             shared_tags.contains(std::string(value.tag));
    };
    if (parsed.event.step < step || parsed.workers.combined != 0 || kept.empty() ||
        (parsed.workers.derived && is_shared(parsed.values.front()))) {
      continue;
    }
    // No restart abandons hyperparameters and the like, so earlier copies of them are still there.
    std::erase_if(kept, [&](const EventValue& value) {
      return is_shared(value) || value.kind == Kind::graph ||
             (!facts_of(value.kind).makes_curve && !descriptions.emplace(value.bytes).second);
    });
    out.write_event(parsed.event, kept, pooled_field_for(parsed, kept));
  }
}

std::string next_file_name(FileSystem& files, const std::filesystem::path& run) {
  FileNamer namer(host_name(), process_id());
  for (const std::string& name : files.list(run)) {
    namer.observe(name);
  }
  return namer.next(static_cast<std::uint64_t>(unix_seconds()));
}

}  // namespace

CombineReport combine_run(FileSystem& files, const std::filesystem::path& run,
                          const std::function<void(const std::string&)>& on_warning) {
  const auto lock = files.try_lock(run);
  if (!lock) {
    throw std::runtime_error(quote_path(run.native()) +
                             " has a live writer: wait until it has ended");
  }
  // A first computation only finds out what the run has wrong.
  CombineOptions options{.run = run, .mends_late = true};
  bool anything = false;
  const Combiner::Findings found = combine_all(files, options, [&](const Combined& piece) {
    anything = anything || !piece.events.events.empty();
    std::ranges::for_each(piece.warnings, on_warning);
  });
  CombineReport report{.workers = found.workers,
                       .alive = found.alive,
                       .lacks_values = found.lacks_values,
                       .passed_by = found.passed_by};
  if (found.lacks_values) {
    options.mends_late = false;
  } else {
    report.rewritten_from = options.discard_from = found.rewritten_from;
  }
  if (!anything && !report.rewritten_from) {
    return report;
  }

  const std::filesystem::path draft = run / "combine.tmp";
  try {
    files.remove(draft);
    RecordOutput out(files.create(draft), false);
    const double now = unix_seconds();
    out.write_record(file_version_event(now) +
                     mark_field({.role = Place::Role::combined, .opened = now}));
    if (const auto step = report.rewritten_from) {
      wire::WorkerFields fields;
      fields.set_derived(true);  // The job did not go back, so the raw values stay.
      for (const std::string& event : restart_events(now, *step)) {
        out.write_record(event + fields.SerializeAsString());
      }
      copy_the_rest(files, run, *step, found.shared_tags, out);
    }
    combine_all(files, options, [&](const Combined& piece) {
      for (const std::string& event : piece.events.events) {
        out.write_record(event);
        ++report.events;
      }
    });
    out.close();
    if (report.events != 0 || report.rewritten_from) {
      files.sync(draft);
      files.rename(draft, run / next_file_name(files, run));
      files.sync(run);
    }
  } catch (...) {
    files.discard(draft);
    throw;
  }
  files.discard(draft);
  return report;
}

}  // namespace ringscribe::detail

#include "output/sealed_files.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <system_error>
#include <vector>

#include "base/utf8.hpp"
#include "compaction/compactor.hpp"
#include "job/finish.hpp"
#include "layout/writer_markers.hpp"
#include "os/errors.hpp"
#include "os/waiting.hpp"
#include "storage/run_directory.hpp"

namespace ringscribe::detail {
namespace {

constexpr double seconds_after_failure = 10;
/// A writer that closes sooner than this goes through the earlier writers' files only once.
constexpr double seconds_before_first_pass = 1;

void call_on_sealed(const WriterState& writer, const std::filesystem::path& file) {
  if (writer.options.on_sealed) {
    const std::scoped_lock lock(writer.executor->on_sealed_turn);
    call_handler(quote_path(file.native()), [&] { writer.options.on_sealed(file); });
  }
}

std::string describe_shed(const Shed& shed) {
  constexpr std::array removed{"the media of ", "the archive ", "points of the previews in "};
  return "the disk budget removed " + std::string(removed[static_cast<std::size_t>(shed.what)]) +
         quote_path(shed.path.native()) + " (" + std::to_string(shed.bytes) + " bytes)";
}

/// The first file in a writer's directory whose values a curve may still need.
std::optional<std::string> first_needed(FileSystem& files, const WriterState& writer,
                                        const std::filesystem::path& directory) {
  std::optional<std::string> first = first_file_needed(files, directory, directory);
  const Place& place = writer.place;
  const bool has_log = writer.has_log.load(std::memory_order_relaxed);
  // A flush shows points sooner than `merge_wait` would, but workers that open in time still count.
  const bool awaits_workers =
      unix_seconds() < place.opened + writer.options.merge_wait.count() &&
      (place.is_worker() || (has_log && !writer.closed.load(std::memory_order_relaxed)));
  if (awaits_workers || (!first && has_log)) {
    return "";
  }
  if (place.joining != Place::Joining::none && place.is_worker()) {
    const std::filesystem::path own = run_of_part(directory, place.part);
    std::filesystem::path run = job_of(files, own);
    const bool named = run == own && place.role == Place::Role::named;
    run = named ? own.parent_path() : run;
    const auto above = latest_place_in(files, run);
    if (run != own && (!named || (above && above->joining >= Place::Joining::named))) {
      const std::string of_job =
          first_file_needed(files, place.part.empty() ? run : run / place.part, directory)
              .value_or("");
      first = std::min(first.value_or(of_job), of_job);
    }
  }
  return first;
}

}  // namespace

/// Only jobs use it, one at a time.
struct SealedFiles::Work {
  Work(const WriterState& writer, RunDirectory& run, FileSystem& disk, std::uint64_t opened)
      : files(disk),
        directory(run),
        claim(directory.claim()),
        compactor(
            files, claim.path,
            {.grace = writer.options.viewer_grace.count(),
             .budget = writer.options.disk_budget,
             .live_bytes = writer.options.rotate_bytes,
             .checkpoint =
                 [&writer](std::uint64_t) {
                   const double deadline = writer.storage_deadline.load(std::memory_order_relaxed);
                   if (deadline != never && steady_seconds() >= deadline) {
                     throw Stopped();
                   }
                 },
             .on_archived = [&writer](const auto& archive) { call_on_sealed(writer, archive); },
             .on_shed = [this](const Shed& one) { outcome->shed.push_back(one); },
             .first_needed =
                 [this, &writer] {
                   return needed ? *needed
                                 : needed.emplace(first_needed(files, writer, claim.path));
                 },
             .writer = claim.marker,
             .started = opened}) {}

  struct Outcome {
    double due = never;
    std::vector<Shed> shed;
    bool over_budget = false;
    std::optional<WriterMarker> other_writer;
  };

  void run(const std::string& bound, bool finishing, Outcome& out) {
    outcome = &out;
    // A file or the whole run may be deleted at any step, and a mount may give a file a new time
    // when it has uploaded it. The compactor then starts over with what is left. It is a failure
    // only if that happens again and again while the files get no fewer.
    constexpr int most_tries = 3;
    std::size_t fewest_files = std::numeric_limits<std::size_t>::max();
    for (int tries = 0; !finished && directory.still_has(claim); sleep_a_millisecond()) {
      try {
        keep(bound, finishing);
        return;
      } catch (const Stopped&) {
        return;
      } catch (const std::exception& error) {
        const std::size_t left = files_left();
        tries = left < fewest_files ? 1 : tries + 1;
        fewest_files = std::min(fewest_files, left);
        const bool changed = code_of(error) == std::errc::no_such_file_or_directory ||
                             code_of(error) == std::errc::resource_unavailable_try_again;
        if (!changed || tries == most_tries) {
          finished = finishing;
          throw;
        }
      }
    }
  }

  [[nodiscard]] std::size_t files_left() const {
    try {
      return files.list(claim.path).size();
    } catch (const std::system_error&) {
      return 0;
    }
  }

  void keep(const std::string& bound, bool finishing) {
    needed.reset();
    if (finishing) {
      compactor.finish(bound);
    } else {
      outcome->due = compactor.run_due_work(bound);
    }
    finished = finishing;
    outcome->over_budget = compactor.over_budget();
    outcome->other_writer = compactor.other_writers().one_with_files();
  }

  FileSystem& files;
  RunDirectory& directory;
  const RunDirectory::Claim& claim;
  Compactor compactor;
  /// Found once for each pass, since that reads the head of every file.
  std::optional<std::optional<std::string>> needed;
  Outcome* outcome = nullptr;
  bool finished = false;
};

void SealedFiles::begin(std::string live) {
  if (writer_.options.compression != Compression::none && !writer_.options.upload.store) {
    work_ = std::make_shared<Work>(writer_, directory_, files_, opened_);
    bound_ = std::move(live);
    due_ = steady_seconds() + seconds_before_first_pass;
  }
}

void SealedFiles::add(const std::filesystem::path& segment) {
  if (work_) {
    bound_ = segment.filename().native() + '\0';
    newly_sealed_.push_back(segment.filename());
    due_ = 0;
    schedule();
  } else if (writer_.options.on_sealed) {
    jobs_.submit([this, segment] { call_on_sealed(writer_, segment); },
                 [](const std::exception*) {});
  }
}

void SealedFiles::schedule() {
  // The end of a job comes here again.
  if (work_ && !closed_ && jobs_.idle()) {
    steady_seconds() >= due_ ? start(false) : timer_.at(due_);
  }
}

void SealedFiles::finish(std::function<void()> then) {
  expect_finish();
  if (work_) {
    start(true);
  }
  jobs_.after_all(std::move(then));
}

void SealedFiles::start(bool finishing) {
  due_ = never;
  const auto outcome = std::make_shared<Work::Outcome>();
  jobs_.submit(
      [work = work_, bound = bound_, sealed = std::exchange(newly_sealed_, {}), finishing,
       outcome] {
        work->compactor.note_sealed(sealed);
        work->run(bound, finishing, *outcome);
      },
      [this, outcome](const std::exception* error) {
        for (const Shed& shed : outcome->shed) {
          if (const auto& handler = writer_.options.on_shed) {
            reporter_.deliver(describe_shed(shed), [&handler, shed] { handler(shed); });
          } else {
            reporter_.warn(describe_shed(shed));
          }
        }
        if (outcome->over_budget && !std::exchange(warned_of_budget_, true)) {
          reporter_.warn(quote_path(directory_.path().native()) +
                         " is over its disk budget: it is written faster than it can be "
                         "compressed, or its previews alone are too large");
        }
        if (outcome->other_writer && !std::exchange(warned_of_other_writer_, true)) {
          reporter_.warn(describe_writer(*outcome->other_writer) + " has not closed " +
                         quote_path(directory_.path().native()) +
                         ", so compression and the disk budget leave its files alone. If it has "
                         "ended, run `ringscribe compact --finished` when the run has no writer");
        }
        due_ = std::min(due_, outcome->due);
        if (error != nullptr) {
          reporter_.error(*error, 0);
          due_ = steady_seconds() + seconds_after_failure;
        }
        schedule();
      });
}

}  // namespace ringscribe::detail

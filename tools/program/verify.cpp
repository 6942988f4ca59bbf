#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "job/outcome.hpp"
#include "layout/part_files.hpp"
#include "program/selection.hpp"
#include "query/parallel_jobs.hpp"
#include "read/file_chain.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::program {
namespace {

struct Verified {
  std::uint64_t records = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// Checks one run, on any thread.
class RunVerifier {
 public:
  explicit RunVerifier(const detail::ReportHandler& report) : report_(report) {}

  Verified verify(detail::FileSystem& files, const detail::FoundRun& run) {
    detail::RunIndex index(files, run.directory, run.only);
    verify_segments(index, run.only.empty());
    if (const detail::Outcome outcome = detail::outcome_of(index);
        outcome.never_closed() || outcome.is_bad()) {
      // Like a torn tail, that is no damage.
      on_notice_(
          {.cause = ReadNotice::Cause::torn_tail,
           .message = "the run " + detail::quote_path(run.directory.native()) +
                      (outcome.never_closed() ? " was never closed, so its end may be missing"
                                              : " ended as " + outcome.text())});
    }
    report_({.bytes_read = unreported_});
    return verified_;
  }

 private:
  void verify_segments(detail::RunIndex& index, bool is_whole_run) {
    index.refresh();
    detail::FileChain chain;
    for (const auto& [name, segment] : index.segments()) {
      // Check the previews too, which an ordinary reader would skip.
      const auto own = verify_file(index, name);
      const auto archive = verify_file(index, segment.archive);
      bool reads_own = segment.has_original();
      try {
        reads_own = reads_own && compare_with_archive(index, name);
      } catch (const std::system_error& error) {
        on_notice_({.message = error.what()});
      }
      if (const auto& read = reads_own || !archive ? own : archive; read && is_whole_run) {
        chain.add(*read, on_notice_);
      } else {
        chain.add_unreadable();
      }
      if (segment.section && segment.archive.empty() && !segment.has_original()) {
        if (const auto preview = index.open(*segment.section)) {
          detail::tell_if_incomplete(*preview, name, on_notice_);
        }
      }
    }
  }

  /// Returns whether readers take the original.
  bool compare_with_archive(detail::RunIndex& index, const std::string& name) {
    const std::string file = detail::quote_path((index.directory() / name).native());
    const detail::Original original = detail::judge_original(index, name);
    if (original == detail::Original::differs) {
      on_notice_({.message = file + " differs from its archive, which is therefore not read"});
    } else if (is_part(original)) {
      on_notice_(
          {.cause = ReadNotice::Cause::torn_tail,
           .message = file +
                      " is a stale part, left by a copy of the live run. ringscribe "
                      "reads past it, but TensorBoard does not: " +
                      (original == detail::Original::part_of_archive ? "run ringscribe compact"
                                                                     : "move it away")});
    }
    return !is_part(original);
  }

  /// Returns the file, read to its end.
  std::optional<detail::OpenSegment> verify_file(detail::RunIndex& index, const std::string& name) {
    try {
      auto file = !name.empty() ? index.open_file(name) : std::nullopt;
      if (file) {
        verify_records(*file);
      }
      return file;
    } catch (const std::system_error& error) {
      on_notice_({.message = error.what()});
      return std::nullopt;
    }
  }

  void verify_records(detail::OpenSegment& file) {
    const detail::ByteSource& source = file.scanner.source();
    std::uint64_t offset = 0;
    for (detail::EventParser parser; detail::next_event(file, parser, on_notice_);) {
      verified_.records += 1 + detail::take_plain_scalars(file, [](const auto&) {});
      unreported_ += source.file_offset() - std::exchange(offset, source.file_offset());
      if (unreported_ >= detail::bytes_between_reports) {
        report_({.bytes_read = std::exchange(unreported_, 0)});
      }
    }
    ++verified_.files;
    verified_.bytes += source.info().size;
  }

  const detail::ReportHandler& report_;
  detail::NoticeHandler on_notice_ = [this](const ReadNotice& notice) { report_({notice}); };
  Verified verified_;
  std::uint64_t unreported_ = 0;
};

/// Returns whether it is of damage.
bool print_finding(const ReadNotice& notice) {
  const bool damage =
      notice.cause == ReadNotice::Cause::damage || notice.cause == ReadNotice::Cause::lfs_pointer;
  print((damage ? "damage: " : "note: ") + detail::printable(notice.message) + '\n');
  try {
    flush_output();
  } catch (const ClosedPipe&) {  // NOLINT(bugprone-empty-catch): the verdict is still wanted
  }
  return damage;
}

}  // namespace

bool verify(const Arguments& arguments) {
  detail::FileSystem files;
  Notices notices;
  Progress progress("verifying");
  const std::vector<detail::FoundRun> runs = runs_at(files, arguments.paths, notices);
  std::vector<Verified> verified(runs.size());
  std::uint64_t bytes_read = 0;
  std::uint64_t damaged = 0;
  bool lacks_parts = false;
  detail::run_jobs(
      runs.size(),
      [&](std::size_t run, const detail::ReportHandler& report) {
        verified[run] = RunVerifier(report).verify(files, runs[run]);
      },
      [&](const detail::JobReport& report) {
        damaged += report.notice && print_finding(*report.notice) ? 1U : 0U;
        lacks_parts |= report.notice && report.notice->cause == ReadNotice::Cause::missing_part;
        if (report.bytes_read != 0) {
          progress.show(bytes_read += report.bytes_read);
        }
      });
  Verified all;
  for (const Verified& run : verified) {
    all = {all.records + run.records, all.files + run.files, all.bytes + run.bytes};
  }
  print(count_text(all.records, "record") + " in " + count_text(all.files, "file") + " (" +
        size_text(all.bytes) +
        "): " + (damaged == 0 ? "no damage" : "damage in " + count_text(damaged, "place")) +
        (lacks_parts ? ", and a part is missing\n" : "\n"));
  return damaged == 0 && notices.sound();
}

}  // namespace ringscribe::program

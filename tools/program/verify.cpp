#include <optional>
#include <string>
#include <system_error>

#include "base/utf8.hpp"
#include "program/ending.hpp"
#include "program/selection.hpp"
#include "read/segment_events.hpp"

namespace ringscribe::program {
namespace {

class Verifier {
 public:
  void verify_run(detail::RunIndex index) {
    index.refresh();
    for (const auto& [name, segment] : index.segments()) {
      // Check the previews too, which an ordinary reader would skip.
      for (const std::string& file : {name, segment.archive}) {
        try {
          verify_file(!file.empty() ? index.open_file(file) : std::nullopt);
        } catch (const std::system_error& error) {
          report_({.message = error.what()});
        }
      }
      if (segment.section && segment.archive.empty() && !segment.has_original()) {
        if (const auto preview = index.open(*segment.section)) {
          detail::tell_if_incomplete(*preview, name, report_);
        }
      }
    }
  }

  /// For what is no damage.
  void note(const std::string& message) const {
    report_({.cause = ReadNotice::Cause::torn_tail, .message = message});
  }

  [[nodiscard]] bool conclude() const {
    print(count_text(records_, "record") + " in " + count_text(files_, "file") + " (" +
          size_text(bytes_) + "): " +
          (damaged_ == 0 ? "no damage\n" : "damage in " + count_text(damaged_, "place") + '\n'));
    return damaged_ == 0;
  }

 private:
  void verify_file(std::optional<detail::OpenSegment> file) {
    if (!file) {
      return;
    }
    const detail::ByteSource& source = file->scanner.source();
    for (detail::EventParser parser; detail::next_event(*file, parser, report_); ++records_) {
      progress_.update([&] { return bytes_ + source.file_offset(); });
    }
    ++files_;
    bytes_ += source.info().size;
  }

  std::uint64_t records_ = 0;
  std::uint64_t files_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t damaged_ = 0;
  Progress progress_{"verifying"};
  detail::NoticeHandler report_ = [this](const ReadNotice& notice) {
    const bool damage = notice.cause == ReadNotice::Cause::damage;
    damaged_ += damage ? 1 : 0;
    print((damage ? "damage: " : "note: ") + detail::printable(notice.message) + '\n');
    try {
      flush_output();
    } catch (const ClosedPipe&) {  // NOLINT(bugprone-empty-catch): the verdict is still wanted
    }
  };
};

}  // namespace

bool verify(const Arguments& arguments) {
  detail::FileSystem files;
  Notices notices;
  Verifier verifier;
  for (const detail::FoundRun& run : runs_at(files, arguments.path, notices)) {
    verifier.verify_run({files, run.directory, run.only});
    if (ending_of(files, run) == Ending::never_closed) {
      verifier.note("the run " + detail::quote_path(run.directory.native()) +
                    " was never closed, so its end may be missing");
    }
  }
  return verifier.conclude() && notices.sound();
}

}  // namespace ringscribe::program

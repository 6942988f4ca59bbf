#include <functional>
#include <string>

#include "base/utf8.hpp"
#include "compaction/compactor.hpp"
#include "compaction/liveness.hpp"
#include "program/selection.hpp"

namespace ringscribe::program {
namespace {

void compact_run(detail::FileSystem& files, const detail::FoundRun& run, const Arguments& arguments,
                 Notices& notices) {
  detail::RunIndex index(files, run.directory);
  index.refresh();
  if (index.segments().empty()) {
    return;
  }
  if (const auto [reason, certain] = detail::liveness_of(files, index);
      certain || (!reason.empty() && !arguments.finished)) {
    complain("left the live run " + detail::quote_path(run.directory.native()) +
             " alone: " + reason + (certain ? "" : ". If it has finished, give --finished"));
    return;
  }
  detail::declare_finished(files, index);
  const std::uint64_t before = index.usage().bytes;
  Progress progress("compressing");
  std::uint64_t compressed = 0;
  const auto checkpoint = [&](std::uint64_t bytes) {
    compressed += bytes;
    progress.update([&compressed] { return compressed; });
  };
  // A writer that starts now makes files that sort after these.
  const bool shrinks = detail::Compactor(files, run.directory,
                                         {.grace = WriterOptions().viewer_grace.count(),
                                          .foreign = true,
                                          .must_shrink = true,
                                          .checkpoint = checkpoint,
                                          .on_notice = std::ref(notices)})
                           .finish(index.segments().rbegin()->first + '\0');
  index.refresh();
  for (const auto& [name, segment] : index.segments()) {
    const std::string file = detail::quote_path((run.directory / name).native());
    if (segment.appended_at) {
      notices(
          {.message =
               file + " was written to after it was compacted: expand the run, and compact that"});
    } else if (segment.file && segment.file->size != 0 &&
               segment.head.form == detail::Form::unknown) {
      notices({.message =
                   file +
                   " does not start with an event, and was left as it is: try ringscribe repair"});
    }
  }
  print(detail::printable(run.name) + ": " + size_text(before) +
        (shrinks ? " before, " + size_text(index.usage().bytes) + " now\n"
                 : ", left as it is: its curves are so short that it would not shrink\n"));
}

}  // namespace

bool compact(const Arguments& arguments) {
  detail::FileSystem files;
  Notices notices;
  for (const detail::FoundRun& run : runs_at(files, arguments.paths, notices)) {
    if (!run.only.empty()) {
      throw BadUsage("compact takes a run's directory, since its previews are thinned together");
    }
    try {
      compact_run(files, run, arguments, notices);
    } catch (const std::runtime_error& error) {
      notices({.message = error.what()});
    }
    if (output_is_terminal()) {  // Elsewhere, a closed pipe would end the work halfway.
      flush_output();
    }
  }
  return notices.sound();
}

}  // namespace ringscribe::program

#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "job/finish.hpp"
#include "support/fixture.hpp"
#include "support/launcher.hpp"
#include "support/mortal_disk.hpp"
#include "support/viewers.hpp"

namespace ringscribe::test {

/// A job whose workers are writers of this process. Files are all that they have in common.
class JobTest : public RunTest {
 protected:
  /// Named sub-runs join, and the first points wait for all who may come.
  WriterOptions patient(WriterOptions options = {}) {
    options.merge_wait = std::chrono::hours(1);
    options.flush_interval = std::chrono::milliseconds(10);
    options.combine = true;
    return messages.collect(options);
  }

  std::vector<Writer> open_ranks(int count, const WriterOptions& options) {
    std::vector<Writer> ranks;
    ranks.reserve(static_cast<std::size_t>(count));
    for (int rank = 0; rank < count; ++rank) {
      ranks.push_back(open_rank(rank, count, run, options));
    }
    return ranks;
  }
  std::vector<Writer> open_ranks(int count) {
    return open_ranks(count, patient({.ranks = Ranks::sub_runs}));
  }

  static void close_all(const std::vector<Writer>& writers) {
    for (auto writer = writers.rbegin(); writer != writers.rend(); ++writer) {
      EXPECT_TRUE(writer->close().ok());
    }
  }

  /// Records one value under the tag `x`, at the steps from `first` up to `end`.
  static void record_line(const Writer& writer, int first, int end, double value) {
    for (int step = first; step < end; ++step) {
      writer.scalar("x", value, step);
    }
  }

  /// What `ringscribe combine` does.
  detail::FinishReport combine() {
    detail::FileSystem files;
    return detail::finish_job(
        files, run,
        {.joining = detail::Place::Joining::all,
         .on_warning = [this](const std::string& line) { complaints.push_back(line); }});
  }

  void expect_curve(std::string_view tag, const Points& expected) const {
    EXPECT_EQ(in_default_loader(run, tag), expected) << tag;
    EXPECT_EQ(in_python_loader(run, tag), expected) << tag;
  }

  void expect_nothing_to_add() {
    const auto before = files_in(run, "");
    EXPECT_EQ(combine().events, 0);
    EXPECT_EQ(files_in(run, ""), before);
  }

  Messages messages;
  /// Those of `combine`.
  std::vector<std::string> complaints;
};

}  // namespace ringscribe::test

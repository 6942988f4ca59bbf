#include "query/parallel_jobs.hpp"

#include <atomic>
#include <latch>
#include <stdexcept>
#include <vector>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using detail::JobReport;
using detail::ReportHandler;

TEST(ParallelJobs, ReportAsIfOneRanAfterAnother) {
  // Some have more reports than may wait.
  const std::vector<std::uint64_t> counts{3000, 0, 1, 5000, 2, 0, 1500, 7};
  const auto reports_with = [&](std::size_t threads) {
    std::vector<std::uint64_t> reports;
    detail::run_jobs(
        counts.size(),
        [&](std::size_t job, const ReportHandler& report) {
          for (std::uint64_t i = 0; i < counts[job]; ++i) {
            report({.bytes_read = (job * 10'000) + i});
          }
        },
        [&](const JobReport& report) { reports.push_back(report.bytes_read); }, threads);
    return reports;
  };
  const auto expected = reports_with(1);
  EXPECT_THAT(expected, SizeIs(9510));
  EXPECT_EQ(reports_with(2), expected);
  EXPECT_EQ(reports_with(5), expected);
}

TEST(ParallelJobs, TheFirstJobsFailureComesAfterItsReportsEvenIfAnotherFailedSooner) {
  std::latch second_fails(1);
  std::vector<std::uint64_t> reports;
  const auto job = [&](std::size_t index, const ReportHandler& report) {
    if (index == 0) {
      second_fails.wait();
    }
    report({.bytes_read = index});
    if (index == 1) {
      second_fails.count_down();
    }
    throw std::invalid_argument("job " + std::to_string(index));
  };
  const auto note = [&](const JobReport& report) { reports.push_back(report.bytes_read); };
  EXPECT_EQ(refusal([&] { detail::run_jobs(2, job, note, 2); }), "job 0");
  EXPECT_THAT(reports, ElementsAre(0));
}

TEST(ParallelJobs, AnExceptionOfTheCallerStopsJobsThatWouldNeverEnd) {
  std::atomic<std::uint64_t> made = 0;
  const auto endless = [&made](std::size_t, const ReportHandler& report) {
    for (;; ++made) {
      report({});
    }
  };
  const auto interrupt = [](const JobReport&) { throw std::invalid_argument("interrupted"); };
  EXPECT_EQ(refusal([&] { detail::run_jobs(10, endless, interrupt, 3); }), "interrupted");
  EXPECT_LE(made, 3 * 1024);
}

}  // namespace
}  // namespace ringscribe::test

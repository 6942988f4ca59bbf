// Days of logging, on a simulated clock. The files are real but hold no events.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/file_names.hpp"
#include "support/fixture.hpp"
#include "upload/schedule.hpp"
#include "upload/spool.hpp"
#include "upload/uploader.hpp"

namespace ringscribe::test {
namespace {

struct CountingStore final : Store {
  [[nodiscard]] std::string location() const override { return "count://"; }
  std::vector<std::string> list(const std::string& /*folder*/) override { return {}; }
  std::string get(const std::string& /*name*/) override { return {}; }
  void put(const std::string& name, const std::filesystem::path& /*file*/, std::uint64_t size,
           std::uint64_t /*unchanged*/) override {
    objects[name] = size;
    sent += size;
  }

  std::map<std::string, std::uint64_t> objects;
  std::uint64_t sent = 0;
};

struct UnsyncedDisk final : detail::FileSystem {
  void sync(const Path& /*path*/) override {}
};

using LongUpload = RunTest;

constexpr std::uint64_t day = 86'400;

TEST_F(LongUpload, ASlowRunThatFlushesEachSecondKeepsItsTailSmallAndItsObjectsFew) {
  constexpr std::uint64_t rate = 50;
  constexpr std::uint64_t seconds = day / 12;
  UnsyncedDisk files;
  files.create_directories(run);
  detail::enter_spool(files, run);
  const auto store = std::make_shared<CountingStore>();
  detail::UploadProgress progress;
  detail::Uploader uploader(files, store, run, run, progress, "");
  detail::FileNamer namer("host", 1);

  std::string live;
  for (std::uint64_t second = 1; second <= seconds; ++second) {
    if (live.empty() || uploader.wants_sealed(live)) {
      live = namer.next(second);
      files.create(run / live)->close();
    }
    resize_file(run / live, file_size(run / live) + rate);
    uploader.send({.sealed_before = live, .tail_size = file_size(run / live)});
  }
  EXPECT_LE(store->objects.size() - 1, 100 * seconds / day);  // One has the state.
  EXPECT_LE(store->sent, 460 * rate * seconds);
}

TEST_F(LongUpload, EachDayAtAKilobyteASecondCostsAtMost100ObjectsAnd20TimesItsSize) {
  constexpr std::uint64_t rate = 1000;
  constexpr std::uint64_t days = sanitized ? 1 : 10;
  UnsyncedDisk files;
  files.create_directories(run);
  detail::enter_spool(files, run);
  const auto store = std::make_shared<CountingStore>();
  detail::UploadProgress progress;
  detail::Uploader uploader(files, store, run, run, progress, "");
  detail::UploadSchedule schedule(UploadOptions().interval.count(), 1);
  detail::FileNamer namer("host", 1);

  std::string live;
  std::uint64_t size = 0;
  for (std::uint64_t second = 1; second <= days * day; ++second) {
    if (live.empty()) {
      live = namer.next(second);
      files.create(run / live)->close();
      size = 0;
    }
    size += rate;
    const bool ends_day = second % day == 0;
    if (const auto now = static_cast<double>(second); now >= schedule.due() || ends_day) {
      resize_file(run / live, size);
      schedule.start(now, false);
      if (uploader.wants_sealed(live)) {
        uploader.send({.sealed_before = live + '\0'});
        live.clear();
      } else {
        uploader.send({.sealed_before = live, .tail_size = size});
      }
    }
    if (ends_day) {
      std::uint64_t stored = 0;
      for (const auto& [name, bytes] : store->objects) {
        stored += bytes;
      }
      ASSERT_EQ(stored, (second * rate) + detail::upload_open.size());
      EXPECT_LE(store->objects.size(), 100 * (second / day));
      EXPECT_LE(store->sent, 20 * stored);
      EXPECT_LE(detail::event_bytes(files, run), 1'000'000);
      RecordProperty("day_" + std::to_string(second / day),
                     std::to_string(store->objects.size()) + " objects, " +
                         std::to_string(store->sent) + " bytes sent");
    }
  }
}

TEST(UploadSchedule, PausesGrowUpToAMinuteAndEndWithASuccess) {
  detail::UploadSchedule schedule(30, 1);
  double now = 0;
  for (int failure = 0; failure < 20; ++failure) {
    schedule.start(now, false);
    schedule.fail(now);
    schedule.note_backlog();
    const double longest = std::min(0.5 * (1 << failure), 60.0);
    EXPECT_THAT(schedule.due() - now, AllOf(testing::Ge(longest / 2), testing::Le(longest)));
    EXPECT_LE(schedule.due(2), now + 2);
    now = schedule.due();
  }
  EXPECT_TRUE(schedule.start(now, false));
  schedule.succeed();
  EXPECT_EQ(schedule.due(), now + 30);
}

TEST(UploadSchedule, FlushesStartARoundEachSecondAndShortenThePausesOfAnOutage) {
  detail::UploadSchedule schedule(30, 1);
  schedule.start(100, false);
  schedule.note_flush();
  schedule.succeed();
  EXPECT_EQ(schedule.due(), 101);
  for (int failure = 0; failure < 20; ++failure) {
    EXPECT_TRUE(schedule.start(101, false));
    schedule.fail(101);
    EXPECT_THAT(schedule.due(), AllOf(testing::Gt(101), testing::Le(105)));
  }
  schedule.start(105, false);
  schedule.succeed();
  EXPECT_EQ(schedule.due(), 135);
}

}  // namespace
}  // namespace ringscribe::test

#include <fstream>

#include "format/events.hpp"
#include "format/record.hpp"
#include "os/clock.hpp"
#include "support/launcher.hpp"
#include "upload/upload_fixture.hpp"

namespace ringscribe::test {
namespace {

class MonitoredUpload : public Upload {
 protected:
  /// As another machine would have left it.
  void store_life_of_an_hour_ago() {
    const auto began = static_cast<std::int64_t>(detail::unix_seconds()) - 3600;
    create_directories(bucket);
    std::ofstream(bucket / ("events.out.tfevents." + std::to_string(began) + ".elsewhere"))
        << detail::frame_record(detail::file_version_event(static_cast<double>(began)));
  }

  std::vector<std::int64_t> seconds() { return read_tag(bucket, "system/rss_bytes").steps; }
};

TEST_F(MonitoredUpload, SecondsGoOnFromTheFirstLifeInTheStoreHoweverLateItAnswers) {
  store_life_of_an_hour_ago();
  store->hangs = true;
  const Writer writer(run, uploading());
  writer.monitor_system(Milliseconds(10));
  EXPECT_FALSE(writer.sync(Milliseconds(100)).ok());
  store->hangs = false;
  EXPECT_TRUE(eventually([&] { return writer.sync().ok() && !seconds().empty(); }));
  writer.close();
  EXPECT_THAT(seconds(), testing::Each(AllOf(testing::Gt(3600), testing::Lt(4000))));
}

TEST_F(MonitoredUpload, ARankThatIsNewCountsFromTheStartOfItsJob) {
  store_life_of_an_hour_ago();
  const Writer writer = open_rank(1, 2, run, uploading());
  writer.monitor_system(Milliseconds(10));
  const auto steps = [this] { return read_tag(bucket / "rank-1", "system/rss_bytes").steps; };
  EXPECT_TRUE(eventually([&] { return writer.sync().ok() && !steps().empty(); }));
  writer.close();
  EXPECT_THAT(steps(), testing::Each(testing::Ge(3600)));
}

TEST_F(MonitoredUpload, AShortLifeThatNeverHeardFromTheStoreReplacesNothing) {
  store_life_of_an_hour_ago();
  store->down = true;
  const Writer writer(run, impatient());
  writer.monitor_system(Milliseconds(10));
  record(writer, 0, 1);
  EXPECT_FALSE(writer.sync(Milliseconds(100)).ok());
  EXPECT_FALSE(writer.close().ok());
  store->down = false;
  ASSERT_TRUE(eventually([&] { return finish_upload(run, store).ok(); }));
  EXPECT_THAT(stored(), ElementsAre(0));
  EXPECT_THAT(seconds(), IsEmpty());
}

}  // namespace
}  // namespace ringscribe::test

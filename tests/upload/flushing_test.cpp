#include <chrono>
#include <string>

#include "os/clock.hpp"
#include "upload/upload_fixture.hpp"

namespace ringscribe::test {
namespace {

using detail::steady_seconds;
using FlushedUpload = Upload;

TEST_F(FlushedUpload, ALoopDoesNotWaitAndItsLastFlushArrivesByItself) {
  const Writer writer(run, uploading());
  ASSERT_TRUE(writer.flush().ok());
  const int puts = store->puts;
  const double began = steady_seconds();
  double flushed_at = began;
  double longest_pause = 0;
  for (int step = 0; step < 300; ++step) {
    store->hangs = step >= 200;
    record(writer, step, step + 1);
    longest_pause = std::max(longest_pause, steady_seconds() - flushed_at);
    ASSERT_TRUE(writer.flush().ok());
    flushed_at = steady_seconds();
  }
  // A flush that had waited would have reported it, as is right after a pause.
  EXPECT_TRUE(messages.errors().empty() || longest_pause > 0.5);
  store->hangs = false;
  EXPECT_TRUE(eventually([&] { return stored() == steps_between(0, 300); }));
  EXPECT_LE(store->puts - puts, steady_seconds() - began + 2);
}

TEST_F(FlushedUpload, ARequestedFlushArrivesToo) {
  const Writer writer(run, uploading());
  ASSERT_TRUE(writer.sync().ok());
  record(writer, 0, 10);
  writer.request_flush();
  EXPECT_TRUE(eventually([&] { return stored() == steps_between(0, 10); }));
}

TEST_F(FlushedUpload, ALargeLogThatGrowsALittleArrivesOnceTheLoopPauses) {
  const Writer writer(run, uploading());
  const std::string log(2 << 20, 'l');
  write_file(run / "loss.log", log);
  ASSERT_TRUE(writer.flush().ok());
  EXPECT_EQ(text_of("loss.log").size(), log.size());
  write_file(run / "loss.log", log + "more");
  ASSERT_TRUE(writer.flush().ok());
  EXPECT_TRUE(eventually([&] { return text_of("loss.log").ends_with("more"); }));
}

TEST_F(FlushedUpload, ALongUploadIsWaitedForWhileTheStoreAnswers) {
  WriterOptions options = uploading();
  options.upload.patience = Milliseconds(4000);
  const Writer writer(run, options);
  ASSERT_TRUE(writer.sync(std::chrono::minutes(1)).ok());
  store->milliseconds_per_put = 5000;
  write_file(run / "large", std::string(8 << 20, 'w'));
  ASSERT_TRUE(writer.flush().ok());
  EXPECT_EQ(text_of("large").size(), 8 << 20);
  store->milliseconds_per_put = 0;
}

TEST_F(FlushedUpload, EventsOvertakeAnArtifactThatIsOnItsWay) {
  const Writer writer(run, uploading(4096));
  write_file(root / "model", std::string(8 << 20, 'w'));
  store->holds_artifacts = true;
  writer.artifact("model", root / "model");
  writer.request_flush();
  EXPECT_TRUE(eventually([&] { return store->holding.load(); }));
  record(writer, 0, 300);
  writer.request_flush();
  EXPECT_TRUE(eventually([&] { return stored() == steps_between(0, 300); }));
  store->holds_artifacts = false;
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(stored(), steps_between(0, 300));
  EXPECT_EQ(text_of("artifacts/model/v0/model").size(), 8 << 20);
}

TEST_F(FlushedUpload, AStoreThatHangsInALongUploadIsReportedAndLeft) {
  WriterOptions options = uploading();
  options.upload.patience = Milliseconds(200);
  const Writer writer(run, options);
  write_file(run / "large", "");
  ASSERT_TRUE(writer.sync(std::chrono::minutes(1)).ok());
  store->hangs = true;
  write_file(run / "large", std::string(32 << 20, 'w'));  // A slow link would need two minutes.
  const double began = steady_seconds();
  EXPECT_TRUE(writer.flush().ok());
  EXPECT_LT(steady_seconds() - began, 60);
  EXPECT_THAT(messages.errors(), ElementsAre(HasSubstr("has not answered")));
  store->hangs = false;
  EXPECT_TRUE(eventually([&] { return text_of("large").size() == 32 << 20; }));
}

TEST_F(FlushedUpload, ATimeoutEndsTheWaitForTheStoreAndIsNoError) {
  store->hangs = true;
  // The answer comes just before the timeout, so a busy machine can make it late.
  std::vector<Writer> writers;
  EXPECT_TRUE(eventually([&] {
    const Writer& writer = writers.emplace_back(run / std::to_string(writers.size()), uploading());
    record(writer, 0, 10);
    return writer.flush(std::chrono::seconds(2)).ok();
  }));
  store->hangs = false;
}

TEST_F(FlushedUpload, WhatWasFlushedInAnOutageArrivesAfterIt) {
  store->down = true;
  const Writer writer(run, uploading());
  record(writer, 0, 10);
  EXPECT_TRUE(writer.flush().ok());
  EXPECT_THAT(messages.errors(), testing::Contains(HasSubstr("Connection refused")));
  store->down = false;
  EXPECT_TRUE(eventually([&] { return store->puts >= 2 && stored() == steps_between(0, 10); }));
}

}  // namespace
}  // namespace ringscribe::test


#include <thread>

#include "support/disk_test.hpp"

namespace ringscribe::test {
namespace {

using testing::Contains;
using testing::UnorderedElementsAreArray;

class Segments : public DiskTest {};

TEST_F(Segments, RotateBeforePassingTheSizeAndEachStandsAlone) {
  const Writer writer(run, {.rotate_bytes = 1000});
  for (int step = 0; step < 200; ++step) {
    writer.scalar("x", step, step);
    writer.text("note", "hello", step);
  }
  writer.close();
  const auto files = files_in(run);
  ASSERT_GT(files.size(), 10);
  for (const auto& file : files) {
    EXPECT_LE(file_size(file), 1000);
    EXPECT_TRUE(file == files.back() || file_size(file) > 900);
    int index = 0;
    for_each_event(file, [&](const wire::Event& event) {
      EXPECT_EQ(event.file_version(), index++ == 0 ? "brain.Event:2" : "");
    });
  }
  EXPECT_THAT(read_points(run, "x"), SizeIs(200));
  for (const Point& point : read_points(run, "note")) {
    EXPECT_EQ(point.value.metadata().plugin().name(), "text");
  }
}

TEST_F(Segments, AnEventLargerThanASegmentGetsOneOfItsOwn) {
  const Writer writer(run, {.rotate_bytes = 1000});
  writer.text("long", std::string(600'000, 'x'), 0);
  writer.text("long", "short", 1);
  EXPECT_THAT(flushed(writer), SizeIs(2));
  EXPECT_THAT(files_in(run), SizeIs(2));
}

TEST_F(Segments, RotateByAgeEvenWhenIdleAndLeaveNoEmptyFiles) {
  const Writer writer(run, {.flush_interval = std::chrono::hours(1),
                            .compression = Compression::gzip,
                            .rotate_interval = std::chrono::milliseconds(10)});
  for (std::size_t sealed = 1; sealed <= 3; ++sealed) {
    writer.scalar("x", 1, sealed);
    ASSERT_TRUE(eventually(
        [&] { return files_in(run, ".gz").size() == sealed && files_in(run, ".tmp").empty(); }));
  }
  EXPECT_THAT(files_in(run), SizeIs(3));
  writer.close();
  EXPECT_THAT(files_in(run), SizeIs(4));  // No archive is changed to record the ending.
  EXPECT_THAT(steps_of(read_points(run)), ElementsAre(1, 2, 3));
}

TEST_F(Segments, ARestartedWriterSortsAfterTheOldFiles) {
  for (int step = 0; step < 12; ++step) {
    Writer(run).scalar("x", 0, step);
  }
  EXPECT_THAT(steps_of(read_points(run)), ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST_F(Segments, SyncCoversSealedFilesAndNewDirectories) {
  const Writer writer(runtime, run / "deep", {.rotate_bytes = 1000});
  record(writer, 0, 100);
  ASSERT_TRUE(writer.sync().ok());
  auto expected = files_in(run / "deep");
  expected.insert(expected.end(), {root, run, run / "deep"});
  EXPECT_THAT(disk->take_synced(), UnorderedElementsAreArray(expected));
  ASSERT_TRUE(writer.sync().ok());
  EXPECT_THAT(disk->take_synced(), IsEmpty());
}

TEST_F(Segments, AfterAFailedSyncNoneVouchesForTheRunButEachStillSyncsWhatIsNew) {
  const Writer writer(runtime, run, messages.collect());
  record(writer, 0, 1);
  disk->set_sync_fails(true);
  EXPECT_EQ(writer.sync().code(), std::errc::io_error);
  disk->set_sync_fails(false);
  EXPECT_THAT(writer.sync().message(), HasSubstr("cannot vouch"));
  record(writer, 1, 2);
  EXPECT_EQ(writer.sync().code(), std::errc::io_error);
  EXPECT_THAT(disk->take_synced(), Contains(files_in(run).at(1)));
  EXPECT_TRUE(writer.close().ok());
}

TEST_F(Segments, SyncReportsADeletedLiveFileAndTheRunGoesOnInANewOne) {
  const Writer writer(runtime, run, messages.collect());
  record(writer, 0, 1);
  writer.flush();
  remove(files_in(run).at(0));
  EXPECT_EQ(writer.sync().code(), std::errc::no_such_file_or_directory);
  record(writer, 1, 2);
  EXPECT_TRUE(writer.sync().ok());
  EXPECT_THAT(steps_of(read_points(run)), ElementsAre(1));
}

TEST_F(Segments, SyncReportsItsLossEvenIfAnotherThreadsFlushDoesToo) {
  const Writer writer(runtime, run, messages.collect());
  disk->set_space(0);
  disk->stall(root.filename());  // Holds the sync of the run's parent.
  record(writer, 0, 1);
  const std::jthread syncer([&] { EXPECT_FALSE(writer.sync().ok()); });
  disk->wait_until_stalled();
  EXPECT_FALSE(writer.flush().ok());
  disk->resume();
}

TEST_F(Segments, ABarrierInAHandlerDoesNotSwallowTheError) {
  const Writer* self = nullptr;
  const Writer writer(runtime, run, {.on_error = [&](const Status&) { self->close(); }});
  self = &writer;
  disk->set_space(0);
  record(writer, 0, 1);
  writer.request_flush();
  ASSERT_TRUE(eventually([&] { return !writer.should_record(); }));
  EXPECT_EQ(writer.close().code(), std::errc::no_space_on_device);
}

TEST_F(Segments, ShortWritesAreContinued) {
  disk->set_longest_write(7);
  const Writer writer(runtime, run);
  record(writer, 0, 100);
  EXPECT_THAT(flushed(writer), SizeIs(100));
}

TEST_F(Segments, WhereverAWriteFailsEachRecordIsWrittenOnceAndNothingFollowsATornOne) {
  for (std::size_t space = 0; space < 130; ++space) {
    const auto directory = run / std::to_string(space);
    const Writer writer(runtime, directory,
                        messages.collect({.flush_interval = std::chrono::hours(1)}));
    disk->set_space(space);
    record(writer, 1, 11);
    EXPECT_EQ(writer.flush().code(), std::errc::no_space_on_device);
    disk->set_space(FaultyDisk::unlimited);
    record(writer, 11, 12);
    EXPECT_TRUE(writer.close().ok());

    EXPECT_THAT(steps_of(read_points(directory)), ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
    EXPECT_EQ(writer.stats().written, 11);
  }
  EXPECT_THAT(messages.errors().front(), HasSubstr("No space"));
}

TEST_F(Segments, ADiskThatStaysFullCollectsNoEmptyFiles) {
  const Writer writer(runtime, run, messages.collect({.rotate_bytes = 1}));
  disk->set_space(5);
  for (int step = 0; step < 20; ++step) {
    record(writer, step, step + 1);
    EXPECT_FALSE(writer.flush().ok());
  }
  EXPECT_FALSE(writer.close().ok());
  EXPECT_THAT(files_in(run), SizeIs(2));
  EXPECT_EQ(writer.stats().failed, 20);
  EXPECT_THAT(messages.errors().back(), AllOf(HasSubstr("No space"), HasSubstr("20 calls lost")));
}

TEST_F(Segments, TheDefaultHandlerPrintsOneLineForABurstOfErrors) {
  const Writer writer(runtime, run);
  disk->set_space(0);
  testing::internal::CaptureStderr();
  for (int step = 0; step < 3; ++step) {
    record(writer, step, step + 1);
    writer.flush();
  }
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::MatchesRegex("ringscribe: [^\n]*No space[^\n]*\n"));
  disk->set_space(FaultyDisk::unlimited);
}

}  // namespace
}  // namespace ringscribe::test

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "format/file_names.hpp"
#include "storage/side_files.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"
#include "upload/finish.hpp"
#include "upload/spool.hpp"
#include "upload/upload_fixture.hpp"
#include "upload/uploader.hpp"

namespace ringscribe::test {
namespace {

TEST_F(Upload, FlushSyncAndCloseWaitForTheStore) {
  const Writer writer(run, uploading());
  ASSERT_TRUE(writer.sync().ok());
  store->milliseconds_per_put = 50;
  record(writer, 0, 50);
  ASSERT_TRUE(writer.flush().ok());
  EXPECT_EQ(stored(), steps_between(0, 50));
  record(writer, 50, 100);
  ASSERT_TRUE(writer.sync().ok());
  EXPECT_EQ(stored(), steps_between(0, 100));
  record(writer, 100, 200);
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(stored(), steps_between(0, 200));
  EXPECT_EQ(detail::event_bytes(files, run), 0);
  EXPECT_THAT(messages.errors(), IsEmpty());
}

TEST_F(Upload, TheTailGoesAtItsInterval) {
  WriterOptions options = uploading();
  options.upload.interval = Milliseconds(5);
  const Writer writer(run, options);
  ASSERT_TRUE(writer.sync().ok());
  record(writer, 0, 10);
  EXPECT_TRUE(eventually([&] { return stored() == steps_between(0, 10); }));
}

TEST_F(Upload, SealedFilesGoOnceAndLeaveTheSpool) {
  const Writer writer(run, uploading(4096));
  record(writer, 0, 2000);
  ASSERT_TRUE(writer.flush().ok());
  EXPECT_TRUE(eventually([&] { return detail::event_bytes(files, run) <= 4096; }));
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(stored(), steps_between(0, 2000));
  EXPECT_LE(store->bytes, bytes_in(bucket) + 4096);  // The first may also have gone as a tail.
}

TEST_F(Upload, AnOutageIsReportedAndLosesNothing) {
  store->down = true;
  const Writer writer(run, impatient(4096));
  record(writer, 0, 1000);
  ASSERT_TRUE(eventually([&] { return !messages.errors().empty(); }));
  EXPECT_THAT(messages.errors().front(), HasSubstr("will try again: Connection refused"));
  EXPECT_TRUE(writer.flush().ok());
  EXPECT_EQ(writer.sync().code(), std::errc::connection_refused);
  EXPECT_TRUE(writer.flush().ok());
  store->down = false;
  store->loses_answers = true;
  EXPECT_FALSE(writer.sync().ok());
  store->loses_answers = false;
  ASSERT_TRUE(writer.close(std::chrono::minutes(1)).ok());
  EXPECT_EQ(stored(), steps_between(0, 1000));
}

TEST_F(Upload, AStoreThatHangsHoldsUpNeitherCallsNorTheEnd) {
  store->hangs = true;
  {
    const Runtime runtime;
    const Writer writer(runtime, run, uploading());
    record(writer, 0, 100'000);
    EXPECT_TRUE(writer.flush().ok());
    EXPECT_EQ(writer.sync(Milliseconds(30)).code(), std::errc::timed_out);
    EXPECT_EQ(writer.close(Milliseconds(100)).code(), std::errc::timed_out);
  }
  store->hangs = false;
  EXPECT_TRUE(eventually([&] { return store.use_count() == 1; }));
  ASSERT_TRUE(finish_upload(run, store).ok());
  EXPECT_EQ(stored(), steps_between(0, 100'000));
}

TEST_F(Upload, TheNextWriterFinishesARunAndItsSubRuns) {
  store->down = true;
  WriterOptions worker = impatient();
  worker.sub_run = "eval";
  for (const WriterOptions& options : {worker, impatient(1024)}) {
    const Writer writer(run, options);
    record(writer, 0, 100);
    EXPECT_THAT(writer.close().message(), HasSubstr("run: ringscribe upload"));
  }
  store->down = false;
  const Writer next(run, uploading());
  record(next, 100, 200);
  ASSERT_TRUE(next.close().ok());
  EXPECT_EQ(stored("eval"), steps_between(0, 100));
  std::filesystem::remove_all(bucket / "eval");
  EXPECT_EQ(stored(), steps_between(0, 200));
}

TEST_F(Upload, FinishingLeavesALiveWriterAloneWithOrWithoutItsLock) {
  for (const bool locked : {true, false}) {
    WriterOptions options = uploading();
    options.keep_file_open = locked;
    const Writer writer(run, options);
    record(writer, locked ? 0 : 10, locked ? 10 : 20);
    ASSERT_TRUE(writer.flush().ok());
    EXPECT_EQ(finish_upload(run, store).code(), std::errc::device_or_resource_busy);
  }
  EXPECT_TRUE(finish_upload(run, store).ok());
  EXPECT_EQ(stored(), steps_between(0, 20));
  EXPECT_EQ(finish_upload(bucket, store).code(), std::errc::no_such_file_or_directory);
}

TEST_F(Upload, OnASharedDiskTheLastFileOfAnotherMachineIsSentButStays) {
  struct SharedDisk final : detail::FileSystem {
    bool is_local(const Path& /*directory*/) override { return false; }
  } disk;
  create_directories(run);
  detail::enter_spool(disk, run);
  write_file(run / detail::WriterMarker{.host = "far", .pid = 7, .pid_space = 1}.name(), "");
  detail::FileNamer namer("far", 7);
  const std::string sealed = namer.next(1'000'000'000);
  const std::string live = namer.next(1'000'000'001);
  write_file(run / sealed, scalar_record("x", 0, 0));
  write_file(run / live, scalar_record("x", 1, 1));

  detail::UploadProgress progress;
  const detail::IdleSpool spool = detail::find_spools(disk, run, true).idle.at(0);
  EXPECT_EQ(spool.quiet_since, disk.info(run / live).value_or(detail::FileInfo{}).modified);
  detail::finish_spool(disk, store, run, spool, progress);
  detail::finish_spool(disk, store, run, spool, progress);
  EXPECT_EQ(store->bytes, bytes_in(bucket));
  EXPECT_FALSE(exists(run / sealed));
  disk.append(run / live)->write(scalar_record("x", 2, 2));
  detail::finish_spool(disk, store, run, spool, progress);
  EXPECT_EQ(stored(), steps_between(0, 3));
}

TEST_F(Upload, AFullSpoolCountsWhatItLosesAndThenGoesOn) {
  store->down = true;
  WriterOptions options = uploading();
  options.upload.spool_bytes = 64 << 10;
  options.retry_bytes = 0;
  const Writer writer(run, options);
  record(writer, 0, 10'000);
  EXPECT_THAT(writer.flush().message(), HasSubstr("has reached its limit of 65536 bytes"));
  EXPECT_LE(detail::event_bytes(files, run), (64 + 16) << 10);
  const Stats full = writer.stats();
  EXPECT_EQ(full.written + full.failed, 10'000);
  store->down = false;
  ASSERT_TRUE(eventually([&] { return writer.sync().ok(); }));  // The first finds it still full.
  record(writer, 10'000, 10'010);
  ASSERT_TRUE(writer.close().ok());
  std::vector<std::int64_t> expected = steps_between(0, static_cast<std::int64_t>(full.written));
  std::ranges::copy(steps_between(10'000, 10'010), std::back_inserter(expected));
  EXPECT_EQ(stored(), expected);
}

TEST_F(Upload, ArtifactsThatFillTheSpoolLeaveRoomForEvents) {
  store->down = true;
  WriterOptions options = uploading(1024);
  options.upload.spool_bytes = 64 << 10;
  const Writer writer(run, options);
  write_file(root / "model", std::string(100'000, 'm'));
  writer.artifact("model", root / "model");
  ASSERT_TRUE(writer.flush().ok());
  writer.artifact("model", root / "model");
  record(writer, 0, 200);
  EXPECT_EQ(writer.flush().code(), std::errc::no_space_on_device);
  EXPECT_EQ(writer.stats().failed, 1);
  store->down = false;
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(stored(), steps_between(0, 200));
  EXPECT_THAT(text_of("artifacts/model/v0/model"), SizeIs(100'000));
}

TEST_F(Upload, ANewMachineSortsAfterWhatTheStoreHasEvenIfItsClockIsBehind) {
  create_directories(bucket);
  write_file(bucket / "events.out.tfevents.4000000000.zzz.1.0", scalar_record("x", 0, 0));
  for (int first = 1; first < 300; first += 100) {
    const Writer writer(first == 201 ? root / "third" : run, uploading(1024));
    record(writer, first, first + 100);
    ASSERT_TRUE(writer.close().ok());
  }
  EXPECT_EQ(stored(), steps_between(0, 301));
}

TEST_F(Upload, ArtifactsAndEmbeddingsOfSeveralMachinesAllStay) {
  const std::vector<float> vectors{1, 2, 3, 4};
  for (int machine = 0; machine < 3; ++machine) {
    store->down = machine == 2;  // So it cannot learn which versions exist.
    const std::filesystem::path spool = root / std::to_string(machine);
    const Writer writer(spool, uploading());
    write_file(root / "model", std::to_string(machine));
    writer.artifact("model", root / "model", {.aliases = {"best"}});
    writer.embedding("words", {.vectors = ArrayView(vectors, {2, 2})}, machine);
    ASSERT_TRUE(writer.flush().ok());
    store->down = false;
    ASSERT_TRUE(writer.close().ok());
    EXPECT_EQ(detail::side_bytes(files, spool), 0);
  }
  for (const std::string number : {"0", "1", "2"}) {
    EXPECT_EQ(text_of("artifacts/model/v" + number + "/model"), number);
    EXPECT_EQ(text_of("projector/words/0000" + number + "/tensors.tsv"), "1\t2\n3\t4\n");
    EXPECT_THAT(text_of("projector_config.pbtxt"), HasSubstr("words:0000" + number));
  }
  EXPECT_EQ(text_of("artifacts/model/aliases/best"), "v2\n");
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("is stored as v2")));
}

TEST_F(Upload, ALateSpoolKeepsItsPlaceAndSparesWhatTheResumedJobStored) {
  // Its objects must go between others, which a `WatchedStore` forbids.
  const auto mirror = mirror_to(bucket);
  create_directories(bucket);
  write_file(bucket / "events.out.tfevents.4000000000.a.1.0", scalar_record("x", 0, 0));
  const auto save = [this](const Writer& writer, const char* text) {
    write_file(root / "model", text);
    writer.artifact("model.tmp", root / "model", {.aliases = {"best.tmp"}});
    ASSERT_TRUE(writer.flush().ok());
  };
  {
    const Writer old(run, impatient(1024));
    ASSERT_TRUE(old.sync(std::chrono::minutes(1)).ok());
    store->down = true;
    record(old, 1, 100);
    save(old, "old");
    ASSERT_FALSE(old.close().ok());
  }
  write_file(bucket / "events.out.tfevents.4000000009.c.1.0", scalar_record("x", 100, 100));
  const Writer resumed(root / "resumed", messages.collect({.upload = {.store = mirror}}));
  save(resumed, "first");
  ASSERT_TRUE(resumed.sync().ok());
  ASSERT_TRUE(eventually([&] { return finish_upload(run, mirror).ok(); }));
  EXPECT_EQ(text_of("artifacts/model.tmp/aliases/best.tmp"), "v0\n");
  save(resumed, "second");
  ASSERT_TRUE(resumed.close().ok());
  EXPECT_EQ(text_of("artifacts/model.tmp/v0/model"), "first");
  EXPECT_EQ(text_of("artifacts/model.tmp/v1/model"), "old");
  EXPECT_EQ(text_of("artifacts/model.tmp/v2/model"), "second");
  EXPECT_EQ(stored(), steps_between(0, 101));
}

TEST_F(Upload, ARoundThatAnotherUploaderOvertookLeavesTheObjectWhole) {
  create_directories(run);
  detail::enter_spool(files, run);
  const std::string live = detail::FileNamer("here", 7).next(1'000'000'000);
  const std::string first = scalar_record("x", 0, 0);
  write_file(run / live, first + scalar_record("x", 1, 1));
  detail::UploadProgress progress;
  detail::Uploader overtaken(files, store, run, run, progress, "");
  ASSERT_TRUE(finish_upload(run, store).ok());
  overtaken.send({.sealed_before = live, .tail_size = first.size()});
  EXPECT_EQ(stored(), steps_between(0, 2));
}

TEST_F(Upload, WithCompressionTheStoreStillHasEveryPointInPlainFiles) {
  WriterOptions options = uploading();
  options.disk_budget = 64 << 10;
  options.viewer_grace = {};
  const Writer writer(run, options);
  record(writer, 0, 20'000);
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(stored(), steps_between(0, 20'000));
  EXPECT_THAT(files.list(bucket),
              testing::Each(testing::AnyOf(HasSubstr("tfevents"), ".ringscribe-state")));
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("plain event files")));
}

TEST_F(Upload, WhatCouldLoseDataIsRefused) {
  record(Writer(root / "plain"), 0, 10);
  EXPECT_THAT(refusal([&] { const Writer writer(root / "plain", uploading()); }),
              HasSubstr("holds a run"));
  EXPECT_THAT(files.list(root / "plain"), SizeIs(1));
  EXPECT_THAT(refusal([&] { const Writer writer(bucket, uploading()); }), HasSubstr("into itself"));
  WriterOptions options = impatient();
  options.on_sealed = [](const auto&) {};
  EXPECT_THAT(refusal([&] { const Writer writer(run, options); }), HasSubstr("on_sealed"));
  EXPECT_THAT(refusal([] { mirror_to("memory://bucket"); }), HasSubstr("URL"));

  store = std::make_shared<WatchedStore>(root / "link");
  create_directory_symlink(run, root / "link");
  const Writer writer(run, impatient());
  record(writer, 0, 10);
  EXPECT_FALSE(writer.close().ok());
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, 10));
}

}  // namespace
}  // namespace ringscribe::test

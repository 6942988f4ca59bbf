#include <atomic>
#include <random>
#include <thread>

#include "compaction/compactor.hpp"
#include "format/file_names.hpp"
#include "support/disk_test.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

using namespace std::chrono_literals;

class Compressing : public DiskTest {
 protected:
  /// With one spike.
  static void record_curve(const Writer& writer, int first, int end) {
    for (int step = first; step < end; ++step) {
      writer.scalar("x", step == 1234 ? 1000 : step % 17, step);
    }
  }

  /// Noise, which does not compress.
  ArrayView picture() {
    std::vector<std::uint8_t> pixels(std::size_t{64} * 64);
    std::ranges::generate(pixels, [this] { return static_cast<std::uint8_t>(random()); });
    return {std::move(pixels), {64, 64}};
  }

  static WriterOptions compressed(std::uint64_t rotate_bytes, std::chrono::seconds grace = 1h) {
    return {.rotate_bytes = rotate_bytes, .compression = Compression::gzip, .viewer_grace = grace};
  }

  static void expect_every_step(const std::filesystem::path& path, int count) {
    const Reading reading = read_tag(path, "x");
    EXPECT_TRUE(reading.steps == steps_between(0, count)) << reading.steps.size() << " points";
    EXPECT_THAT(reading.causes, IsEmpty());
  }

  std::mt19937 random{1};
};

TEST_F(Compressing, AnArchiveHasTheExactBytesAndTheOriginalStaysForItsGrace) {
  std::atomic<int> announced = 0;
  WriterOptions options = compressed(70'000);
  options.on_sealed = [&](const std::filesystem::path& archive) {
    EXPECT_TRUE(gunzip(archive) ==
                read_file(run / detail::archived_name(archive.filename().native()).value_or("")));
    ++announced;
  };
  const Writer writer(runtime, run, options);
  record_curve(writer, 0, 5000);
  ASSERT_TRUE(eventually([&] { return announced == 2; }));
  EXPECT_THAT(flushed(writer), SizeIs(5000));
  expect_every_step(run, 5000);
  EXPECT_TRUE(writer.close().ok());
  EXPECT_EQ(announced, 3);
}

TEST_F(Compressing, WithoutItEachSealedFileIsAnnouncedItself) {
  std::vector<std::filesystem::path> announced;
  const Writer writer(run, {.rotate_bytes = 1000,
                            .on_sealed = [&](const auto& file) { announced.push_back(file); }});
  record_curve(writer, 0, 100);
  writer.close();
  EXPECT_EQ(announced, files_in(run));
}

TEST_F(Compressing, AFinishedRunsPreviewsHoldAThousandPointsAFewMediaAndAllThatIsWrittenOnce) {
  const Writer writer(runtime, run, compressed(60'000));
  writer.hparams({{"lr", 0.1}});
  for (int first = 0; first < 10'000; first += 500) {
    record_curve(writer, first, first + 500);
    writer.image("picture", picture(), first);
    writer.resume_from(first + 500);
  }
  writer.custom_scalars({});
  writer.graph({});
  ASSERT_EQ(writer.close().message(), "");

  const auto curve = read_points(run, "x");
  EXPECT_THAT(curve.size(), AllOf(testing::Le(1000), testing::Ge(400)));
  EXPECT_THAT(steps_of(curve), testing::IsSupersetOf({0, 1234, 9999}));
  EXPECT_THAT(read_points(run, "picture").size(), AllOf(testing::Le(5), testing::Ge(3)));
  EXPECT_THAT(tags_of(read_points(run)),
              testing::IsSupersetOf({"_hparams_/session_start_info", "custom_scalars__config__"}));
  const auto events = read_events(run);
  EXPECT_EQ(std::ranges::count_if(events, &wire::Event::has_session), 40);
  EXPECT_EQ(std::ranges::count_if(events, &wire::Event::has_graph), 1);
  EXPECT_EQ(files_in(run, "").size(), files_in(run).size() + files_in(run, ".gz").size());
  expect_every_step(run, 10'000);
  EXPECT_THAT(read_tag(run, "picture").steps, SizeIs(20));
}

TEST_F(Compressing, APreviewThatLeavesOutNothingHasItsRecordsWhereTheyWere) {
  const Writer writer(run, compressed(0));
  record_curve(writer, 0, 100);
  writer.close();
  const std::string original = gunzip(files_in(run, ".gz").at(0));
  const std::size_t head = first_record_size(original);
  EXPECT_EQ(read_file(files_in(run).at(0)).substr(head, original.size() - head),
            original.substr(head));
}

TEST_F(Compressing, PreviewsPastTheGraceAreFoldedWhileTheRunIsLive) {
  const Writer writer(runtime, run, compressed(2000, 0s));
  record_curve(writer, 0, 3000);
  writer.flush();
  EXPECT_TRUE(eventually([&] { return files_in(run).size() == 2; }));
  EXPECT_GT(files_in(run, ".gz").size(), 50);
  expect_every_step(run, 3000);
}

TEST_F(Compressing, WithinTheGraceNoNameVanishesUntilTheCloseWhichLeavesFewFilesAndNoLink) {
  const Writer writer(runtime, run, compressed(100));
  record_curve(writer, 0, 450);
  writer.flush();
  const auto is_link = [](const auto& file) { return is_symlink(file); };
  ASSERT_TRUE(eventually([&] { return std::ranges::count_if(files_in(run), is_link) >= 140; }));
  EXPECT_THAT(files_in(run), SizeIs(450));
  ASSERT_EQ(writer.close().message(), "");
  EXPECT_LE(files_in(run).size(), 202);
  EXPECT_EQ(std::ranges::count_if(files_in(run, ""), is_link), 0);
  EXPECT_EQ(writer.sync().message(), "");
  expect_every_step(run, 450);
}

TEST_F(Compressing, AMissingArchiveIsToldOfAndItsPreviewStandsInForItAlone) {
  const Writer writer(runtime, run, compressed(80'000, 0s));
  record_curve(writer, 0, 10'000);
  writer.close();
  ASSERT_THAT(files_in(run), SizeIs(2));
  const auto archive = files_in(run, ".gz").at(2);
  const auto lost = read_tag(archive, "x").steps;
  remove(archive);
  const Reading reading = read_tag(run, "x");
  ASSERT_THAT(reading.causes, ElementsAre(ReadNotice::Cause::missing_archive));
  EXPECT_THAT(reading.notices[0].message, HasSubstr(archive.filename().native()));
  EXPECT_EQ(std::ranges::adjacent_find(reading.steps, std::greater_equal()), reading.steps.end());
  EXPECT_THAT(reading.steps.size() - (10'000 - lost.size()),
              AllOf(testing::Gt(50), testing::Lt(400)));
}

TEST_F(Compressing, AStalledArchiveHoldsUpNoSummaryAndTheNextWriterTakesUpWhatADeadlineLeft) {
  const Writer writer(runtime, run, compressed(1000));
  disk->stall(".tmp");
  record_curve(writer, 0, 100);
  disk->wait_until_stalled();
  record_curve(writer, 100, 200);
  writer.text("note", "hello", 0);
  EXPECT_THAT(flushed(writer), SizeIs(201));
  EXPECT_TRUE(eventually([&] { return writer.close(20ms).ok(); }));
  disk->resume();
  EXPECT_TRUE(eventually([&] { return files_in(run, ".lock").empty(); }));
  EXPECT_LE(files_in(run, ".gz").size(), 1);

  const std::string stale = "1-1700000000000000000-0.tmp";
  write_file(run / stale, "half an archive");
  write_file(run / "projector/tag/00001" / stale, "half an embedding");
  write_file(run / "1-2-3.tmp", "a user's");
  EXPECT_EQ(Writer(runtime, run, compressed(1000)).close().message(), "");
  EXPECT_EQ(files_in(run, ".gz").size(), files_in(run).size());
  EXPECT_THAT(files_in(run, ".tmp"), ElementsAre(run / "1-2-3.tmp"));
  EXPECT_THAT(files_in(run / "projector/tag/00001", ""), IsEmpty());
  expect_every_step(run, 200);
}

TEST_F(Compressing, AFailedArchiveIsReportedAndLeavesThePlainFileAlone) {
  const Writer writer(runtime, run, messages.collect(compressed(0)));
  record_curve(writer, 0, 100);
  writer.flush();
  disk->set_space(20);
  EXPECT_EQ(writer.close().code(), std::errc::no_space_on_device);
  EXPECT_THAT(files_in(run, ""), SizeIs(1));
  expect_every_step(run, 100);
}

TEST_F(Compressing, AnArchiveThatGoesMissingIsMadeAgainButNotForEver) {
  for (const int deletions : {1, 1000}) {
    remove_all(run);
    int announced = 0;
    WriterOptions options = messages.collect(compressed(0));
    options.on_sealed = [&](const std::filesystem::path& archive) {
      if (++announced <= deletions) {
        remove(archive);
      }
    };
    const Writer writer(runtime, run, options);
    record_curve(writer, 0, 2000);
    EXPECT_EQ(writer.close().ok(), deletions == 1);
    EXPECT_LT(announced, 10);
    expect_every_step(run, 2000);
  }
  EXPECT_THAT(messages.errors(), testing::Contains(HasSubstr("went missing")));
}

TEST_F(Compressing, ASuffixThatLooksLikeAnArchivesIsRefused) {
  EXPECT_THAT(
      refusal([&] { Writer(run, {.compression = Compression::gzip, .file_suffix = ".gz"}); }),
      HasSubstr("would never be compressed"));
}

TEST_F(Compressing, AnArchiveThatHoldsSomethingElseIsNotReplaced) {
  record_curve(Writer(run), 0, 100);
  const auto archive = run / detail::archive_name(files_in(run).at(0).filename().native());
  write_file(archive, gzip(scalar_record("other", 0, 0)));
  EXPECT_THAT(Writer(run, messages.collect(compressed(0))).close().message(),
              HasSubstr("differs from the archive"));
  EXPECT_EQ(gunzip(archive), scalar_record("other", 0, 0));
  expect_every_step(run, 100);
}

TEST_F(Compressing, StoppedBeforeAnyChangeToTheDiskARunIsWholeAndCanBeFinished) {
  record_curve(Writer(run, {.rotate_bytes = 25'000}), 0, 2400);
  const auto snapshot = root / "snapshot";
  const auto other_disk = std::make_shared<FaultyDisk>();
  int changes = 0;
  disk->before_change = [&] {
    SCOPED_TRACE(++changes);
    remove_all(snapshot);
    copy(run, snapshot);
    expect_every_step(snapshot, 2400);
    detail::Compactor(*other_disk, snapshot, {}).finish("z");
    expect_every_step(snapshot, 2400);
    EXPECT_THAT(files_in(snapshot), SizeIs(2));
    const auto previewed = steps_of(read_points(snapshot, "x"));
    EXPECT_EQ(std::ranges::adjacent_find(previewed, std::greater_equal()), previewed.end());
    EXPECT_LE(previewed.size(), 1000);
  };
  detail::Compactor compactor(*disk, run, {});
  compactor.run_due_work("z");
  compactor.run_due_work("z");
  compactor.finish("z");
  EXPECT_GT(changes, 30);
}

TEST_F(Compressing, ASlowSyncDoesNotMissItsLiveFileOnceThatIsFoldedAway) {
  const Writer writer(runtime, run, compressed(1000, 0s));
  record_curve(writer, 0, 50);
  writer.flush();
  const auto live = files_in(run).back();
  disk->stall(root.filename());  // Holds the sync of the run's parent, which comes first.
  const std::jthread syncer([&] { EXPECT_EQ(writer.sync().message(), ""); });
  disk->wait_until_stalled();
  record_curve(writer, 50, 150);
  EXPECT_TRUE(eventually([&] { return !exists(live); }));
  disk->resume();
}

TEST_F(Compressing, ARunThatIsDeletedAtAnyStepGivesNoErrorAndDoesNotComeBack) {
  const auto original = root / "original";
  record_curve(Writer(original, {.rotate_bytes = 1000}), 0, 50);
  std::atomic<int> changes_left = 0;
  std::atomic<bool> made_again = false;
  disk->before_change = [&, test_thread = std::this_thread::get_id()] {
    if (std::this_thread::get_id() != test_thread && --changes_left == 0) {
      remove_all(run);
      if (made_again) {
        create_directory(run);
      }
    }
  };
  int round = 0;
  for (; changes_left <= 0; ++round) {
    SCOPED_TRACE(round);
    remove_all(run);
    copy(original, run);
    changes_left = 1 + (round / 2);
    made_again = round % 2 == 1;
    EXPECT_EQ(Writer(runtime, run, compressed(1000, 0s)).close().message(), "");
    EXPECT_EQ(exists(run) && !is_empty(run), changes_left > 0);
  }
  EXPECT_GT(round, 50);
}

class Budgets : public Compressing {
 protected:
  WriterOptions budget(std::uint64_t bytes) {
    return messages.collect(
        {.disk_budget = bytes,
         .on_sealed = [this](const auto& archive) { announced += exists(archive) ? 1 : 0; },
         .on_shed = [this](const Shed& one) { shed.push_back(one); }});
  }

  [[nodiscard]] auto count(Shed::What what) const {
    return std::ranges::count(shed, what, &Shed::what);
  }

  std::vector<Shed> shed;
  int announced = 0;
};

TEST_F(Budgets, ShedTheOldestMediaBeforeAnyScalar) {
  const Writer writer(runtime, run, budget(400'000));
  for (int step = 0; step < 200; ++step) {
    record_curve(writer, step * 10, (step + 1) * 10);
    writer.image("picture", picture(), step);
    writer.flush();
  }
  ASSERT_EQ(writer.close().message(), "");
  EXPECT_LE(bytes_in(run), 400'000);
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, 2000));
  const Reading pictures = read_tag(run, "picture");
  ASSERT_THAT(pictures.steps.size(), AllOf(testing::Gt(30), testing::Lt(100)));
  EXPECT_EQ(pictures.steps, steps_between(pictures.steps.front(), 200));
  EXPECT_EQ(count(Shed::What::media), std::ssize(shed));
  EXPECT_EQ(std::ranges::count(pictures.causes, ReadNotice::Cause::shed_media), std::ssize(shed));
  EXPECT_EQ(read_points(run, "picture").front().step, 0);
}

TEST_F(Budgets, ThenTheOldestArchivesAndKeepTheWholeCurveInPreviews) {
  const Writer writer(runtime, run, budget(200'000));
  record_curve(writer, 0, 30'000);
  ASSERT_EQ(writer.close().message(), "");
  EXPECT_THAT(bytes_in(run), AllOf(testing::Le(200'000), testing::Ge(120'000)));
  const auto steps = read_tag(run, "x").steps;
  EXPECT_EQ(std::ranges::adjacent_find(steps, std::greater_equal()), steps.end());
  EXPECT_THAT(steps, testing::IsSupersetOf({0, 1234}));
  EXPECT_EQ(steps[steps.size() - 3000], 27'000);
  EXPECT_EQ(count(Shed::What::archive) + std::ssize(files_in(run, ".gz")), announced);
  EXPECT_EQ(count(Shed::What::previews), 0);
  EXPECT_TRUE(std::ranges::is_sorted(shed, {}, &Shed::path));
}

TEST_F(Budgets, HoldWhileTheRunIsLiveAndThinPreviewsLast) {
  const Writer writer(runtime, run, budget(65'536));
  for (int step = 0; step < 600; ++step) {
    writer.scalars({{"a", random()}, {"b", 1}, {"c", 2}, {"d", 3}}, step);
    writer.scalar("e", random(), step);
    writer.scalar("f", random(), step);
  }
  writer.flush();
  EXPECT_TRUE(eventually([&] { return bytes_in(run) <= 65'536; }));
  writer.close();
  EXPECT_LE(bytes_in(run), 65'536);
  EXPECT_GT(count(Shed::What::previews), 0);
  EXPECT_THAT(steps_of(read_points(run, "e")), testing::IsSupersetOf({0, 599}));
}

TEST_F(Budgets, TouchNothingOfAnotherWriterAndWarnWithNoHandler) {
  std::string theirs;
  for (int step = 0; step < 5000; ++step) {
    theirs += scalar_record("theirs", step, static_cast<float>(random()));
  }
  write_file(run / "events.out.tfevents.0000000001.host", theirs);
  detail::Compactor(*disk, run, {.foreign = true}).finish("z");
  write_file(run / "events.out.tfevents.0000000002.host", theirs);
  write_file(run / "checkpoint.pt", theirs);
  const Writer writer(runtime, run, messages.collect({.disk_budget = 100'000}));
  record_curve(writer, 0, 10'000);
  ASSERT_EQ(writer.close().message(), "");
  EXPECT_TRUE(gunzip(run / "events.0000000001.host.tfrecord.gz") == theirs);
  EXPECT_TRUE(read_file(run / "events.out.tfevents.0000000002.host") == theirs);
  EXPECT_TRUE(read_file(run / "checkpoint.pt") == theirs);
  EXPECT_THAT(messages.warnings(),
              testing::Contains(HasSubstr("the disk budget removed the archive")));
  EXPECT_THAT(refusal([&] { Writer(run, {.disk_budget = 100}); }), HasSubstr("at least 64 KiB"));
}

}  // namespace

}  // namespace ringscribe::test

#include <atomic>
#include <cmath>
#include <future>

#include "format/file_names.hpp"
#include "layout/writer_markers.hpp"
#include "ringscribe/training/loss_monitor.hpp"
#include "support/disk_test.hpp"
#include "support/reading.hpp"
#include "support/simulated_mount.hpp"

namespace ringscribe::test {
namespace {

using namespace std::chrono_literals;

class Mounts : public DiskTest {
 protected:
  Writer open(const WriterOptions& options = {.flush_interval = 1h}) {
    return {mounted, run, messages.collect(options)};
  }
  std::vector<std::int64_t> uploaded() { return steps_of(read_points(run, "x")); }

  std::shared_ptr<SimulatedMount> mount = std::make_shared<SimulatedMount>();
  Runtime mounted = mount->start_runtime();
};

TEST_F(Mounts, EveryKindOfFlushReachesTheServer) {
  const Writer writer = open();
  int end = 0;
  const auto reaches = [&](const std::function<void()>& flush) {
    record(writer, end, end + 10);
    end += 10;
    flush();
    return uploaded() == steps_between(0, end);
  };
  const auto wait = [&] { EXPECT_TRUE(eventually([&] { return std::ssize(uploaded()) == end; })); };
  EXPECT_FALSE(reaches([] {}));
  EXPECT_TRUE(reaches([&] { writer.flush(); }));
  EXPECT_TRUE(reaches([&] { writer.sync(); }));
  EXPECT_TRUE(reaches([&] { writer.resume_from(end); }));
  EXPECT_TRUE(reaches([&] { flush_from_signal(1min); }));
  EXPECT_TRUE(reaches([&] {
    writer.request_flush();
    wait();
  }));
  EXPECT_TRUE(reaches([&] {
    writer.scalar("loss", NAN, 0);
    wait();
  }));
  EXPECT_TRUE(reaches([&] { writer.close(); }));
  EXPECT_THAT(files_in(run), SizeIs(2));  // The resume has sealed one, to read it back.
  EXPECT_THAT(messages.errors(), IsEmpty());
}

TEST_F(Mounts, ThePeriodicFlushReachesTheServerAndASlowOneHoldsUpNoOtherWriter) {
  std::promise<void> go_on;
  std::atomic<bool> uploading = false;
  mount->before_upload = [&, gone_on = go_on.get_future().share()](const auto& path) {
    if (path.parent_path() == run) {
      uploading = true;
      gone_on.wait();
    }
  };
  const Writer writer = open({.flush_interval = 1ms});
  record(writer, 0, 10);
  EXPECT_TRUE(eventually([&] { return uploading.load(); }));
  record(writer, 10, 20);
  const Writer other(mounted, root / "other");
  record(other, 0, 5);
  EXPECT_THAT(flushed(other), SizeIs(5));
  go_on.set_value();
  EXPECT_TRUE(eventually([&] { return uploaded() == steps_between(0, 20); }));
}

TEST_F(Mounts, ALoneWriterKeepsFlushingAfterAPeriodicPush) {
  const Writer writer = open({.flush_interval = 1ms});
  for (int end = 1; end <= 3; ++end) {
    record(writer, end - 1, end);
    EXPECT_TRUE(eventually([&] { return uploaded() == steps_between(0, end); }));
  }
}

TEST_F(Mounts, AFailedUploadIsCountedAndNoLaterSyncVouchesForIt) {
  for (const bool keep_file_open : {true, false}) {
    remove_all(run);
    const Writer writer = open({.flush_interval = 1h, .keep_file_open = keep_file_open});
    record(writer, 0, 10);
    EXPECT_TRUE(writer.sync().ok());
    mount->uploads_fail = true;
    record(writer, 10, 17);
    EXPECT_THAT(writer.flush().message(), HasSubstr("7 calls lost"));
    mount->uploads_fail = false;
    record(writer, 17, 20);
    writer.flush();
    EXPECT_THAT(writer.sync().message(), HasSubstr("cannot vouch"));
    EXPECT_TRUE(writer.close().ok());
    EXPECT_EQ(writer.stats().failed, 7);
    EXPECT_EQ(writer.stats().written, 13);
    EXPECT_THAT(uploaded(), SizeIs(13));
    EXPECT_THAT(scalars_of(read_points(run, "ringscribe/failed")), ElementsAre(7));
  }
}

TEST_F(Mounts, AFailureAtARotationOrAtTheCloseIsALoss) {
  const Writer writer = open({.flush_interval = 1h, .rotate_bytes = 1000});
  record(writer, 0, 10);
  writer.flush();
  mount->uploads_fail = true;
  record(writer, 10, 100);
  EXPECT_EQ(writer.close().code(), std::errc::io_error);
  EXPECT_EQ(writer.stats().failed, 90);
  EXPECT_EQ(uploaded(), steps_between(0, 10));
}

TEST_F(Mounts, ALossMonitorsLineThatFailsToUploadIsALoss) {
  const Writer writer = open();
  LossMonitor monitor(writer, {.console = false, .file = "log.txt"});
  mount->before_upload = [this](const auto& path) {
    mount->uploads_fail = path.extension() == ".txt";
  };
  monitor.step(1.0);
  EXPECT_THAT(writer.flush().message(), AllOf(HasSubstr(".txt"), HasSubstr("1 call lost")));
}

TEST_F(Mounts, ThatCannotAppendGetAFileForEachFlush) {
  mount->writes_once = true;
  for (const bool keep_file_open : {true, false}) {
    remove_all(run);
    const Writer writer = open({.flush_interval = 1h, .keep_file_open = keep_file_open});
    for (int end = 10; end <= 30; end += 10) {
      record(writer, end - 10, end);
      EXPECT_EQ(writer.sync().message(), "");
      EXPECT_EQ(uploaded(), steps_between(0, end));
    }
    EXPECT_EQ(writer.close().message(), "");
    EXPECT_THAT(files_in(run), SizeIs(keep_file_open ? 4 : 5));  // The last has the ending.
  }
}

TEST_F(Mounts, WithNoRenamesOrLinksStillGetArtifactsAndEmbeddings) {
  mount->renames_folders = mount->renames_files = false;
  const Writer writer = open();
  for (const int step : {0, 1}) {
    write_file(root / "model/deep/weights", std::to_string(step));
    writer.artifact("model", root / "model", {.aliases = {"best"}});
    writer.embedding("words", {.vectors = {std::vector<float>(4), {2, 2}}}, step);
    EXPECT_EQ(writer.sync().message(), "");
  }
  const auto versions = run / "artifacts/model";
  EXPECT_EQ(read_file(versions / "v0/model/deep/weights"), "0");
  EXPECT_EQ(read_file(versions / "v1/model/deep/weights"), "1");
  EXPECT_EQ(read_file(versions / "aliases/best"), "v1\n");
  EXPECT_THAT(files_in(versions, ".tmp"), IsEmpty());
  EXPECT_EQ(read_file(run / "projector/words/00001/tensors.tsv"), "0\t0\n0\t0\n");
  EXPECT_THAT(read_file(run / "projector_config.pbtxt"),
              AllOf(HasSubstr("words:00000"), HasSubstr("words:00001")));
}

TEST_F(Mounts, WithNoRenamesCompressionSaysSoAndKeepsThePlainFile) {
  mount->renames_files = false;
  const Writer writer = open({.compression = Compression::gzip});
  record(writer, 0, 2000);
  EXPECT_EQ(writer.close().code(), std::errc::function_not_supported);
  EXPECT_EQ(uploaded(), steps_between(0, 2000));
}

TEST_F(Mounts, ABudgetHoldsForItsOwnFilesAndLeavesThoseOfALiveWriterAlone) {
  const Writer trainer = open({.rotate_bytes = 50'000});
  record(trainer, 0, 5000);
  trainer.flush();
  const auto files = files_in(run);
  const std::string staged = "1-1700000000000000000-0.tmp";
  write_file(run / "artifacts/model" / staged, "a copy under way");
  const std::uint64_t before = bytes_in(run);

  const Writer evaluator = open({.disk_budget = 65'536, .on_shed = [](const Shed&) {}});
  for (int step = 0; step < 10'000; ++step) {
    evaluator.scalar("eval", step * 0.37, step);
  }
  EXPECT_EQ(evaluator.close().message(), "");
  EXPECT_LE(bytes_in(run), before + 65'536);
  EXPECT_EQ(read_points(run, "eval").back().step, 9999);
  EXPECT_TRUE(exists(run / "artifacts/model" / staged));
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("leave its files alone")));
  record(trainer, 5000, 5001);
  EXPECT_EQ(trainer.close().message(), "");
  EXPECT_EQ(uploaded(), steps_between(0, 5001));

  EXPECT_EQ(open({.compression = Compression::gzip}).close().message(), "");
  EXPECT_TRUE(exists(run / detail::archive_name(files.back().filename().native())));
}

TEST_F(Mounts, TheArchivesAndPreviewsOfALiveWriterAreNotShed) {
  record(open(), 0, 100);
  const auto first = files_in(run).at(0);
  rename(first, run / "events.out.tfevents.0000000001.elsewhere.000000.1");
  const Writer trainer =
      open({.rotate_bytes = 50'000, .compression = Compression::gzip, .viewer_grace = 0s});
  record(trainer, 100, 10'000);
  trainer.flush();
  ASSERT_TRUE(eventually([&] { return files_in(run).size() == 2; }));
  const std::string preview = read_file(files_in(run).at(0));
  EXPECT_EQ(open({.disk_budget = 65'536}).close().message(), "");
  EXPECT_TRUE(read_file(files_in(run).at(0)) == preview);
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, 10'000));
}

TEST_F(Mounts, AWriterThatTakesNoLockIsSafeOnALocalDiskToo) {
  const Writer unlocked(run, {.keep_file_open = false});
  record(unlocked, 0, 2000);
  unlocked.flush();
  EXPECT_EQ(Writer(run, messages.collect({.disk_budget = 65'536})).close().message(), "");
  EXPECT_EQ(uploaded(), steps_between(0, 2000));
}

TEST_F(Mounts, AWriterThatNeverClosedHasFinishedOnlyIfItsDeathIsProven) {
  constexpr int no_process = 1 << 30;
  const detail::WriterMarker here = detail::new_writer_marker(nullptr);
  const auto is_compressed = [&](const detail::WriterMarker& marker, const Runtime& on) {
    remove_all(run);
    record(Writer(run), 0, 10);
    const std::string name = detail::FileNamer(marker.host, marker.pid, "7").next(1);
    rename(files_in(run).at(0), run / name);
    write_file(run / marker.name(), "");
    Writer(on, run, messages.collect({.compression = Compression::gzip})).close();
    const bool compressed = exists(run / detail::archive_name(name));
    EXPECT_EQ(exists(run / marker.name()), !compressed);
    return compressed;
  };
  EXPECT_TRUE(is_compressed({here.host, no_process, here.pid_space}, mounted));
  EXPECT_FALSE(is_compressed({here.host, here.pid, here.pid_space}, mounted));
  EXPECT_FALSE(is_compressed({"node.7", no_process, here.pid_space, 0, true}, runtime));
  // After a reboot, or in another container, only a lock can tell.
  const detail::WriterMarker earlier{here.host, no_process, here.pid_space + 1, 0, true};
  EXPECT_FALSE(is_compressed(earlier, mounted));
  EXPECT_EQ(is_compressed(earlier, runtime), disk->is_local(root));
}

}  // namespace
}  // namespace ringscribe::test

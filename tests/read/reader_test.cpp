#include <map>
#include <random>

#include "compaction/archive.hpp"
#include "support/faulty_disk.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

class Readers : public RunTest {
 protected:
  /// Appends the steps of what is new, by run.
  static void catch_up(Reader& reader, std::map<std::string, std::vector<std::int64_t>>& steps) {
    while (const Event* const event = reader.next()) {
      if (!event->values.empty()) {
        steps[std::string(event->run)].push_back(event->step);
      }
    }
  }
};

TEST_F(Readers, WalkATreeInOrderAndEachDirectoryOnce) {
  for (const char* const name : {"b", ".", "a/deep", "a"}) {
    Writer(run / name).scalar("x", 1, 0);
  }
  create_directory_symlink(run, run / "loop");
  write_file(run / "data/train.tfrecord.gz", gzip("not events"));
  EXPECT_THAT(Reader(run).runs(), ElementsAre(".", "a", "a/deep", "b"));
  EXPECT_THAT(read_tag(run, "x").steps, SizeIs(4));
  EXPECT_THAT(
      read_tag(run, "x", {.run_filter = [](std::string_view name) { return name == "a"; }}).steps,
      SizeIs(1));
}

TEST_F(Readers, SayWhenThereIsNothingToRead) {
  EXPECT_THROW(Reader{run}, std::system_error);
  EXPECT_THAT(refusal([&] { Reader{root}; }), HasSubstr("no event files"));
}

TEST_F(Readers, TakeAFileThatGzipCompressedButNotBesideItsOriginalToo) {
  write_file(run / "events.out.tfevents.1.gz", gzip(scalar_record("x", 1, 0)));
  write_file(run / "events.out.tfevents.2", scalar_record("x", 2, 0));
  write_file(run / "events.out.tfevents.2.gz", gzip(scalar_record("x", 2, 0)));
  EXPECT_THAT(read_tag(run, "x").steps, ElementsAre(1, 2));
}

TEST_F(Readers, GiveKindsExactDoublesAndMedia) {
  {
    const Writer writer(run, {.exact_scalars = true});
    writer.scalar("x", 0.1, 0);
    writer.text("note", "hello", 0);
    writer.images("pictures", {std::vector<float>(8), {2, 2, 2}}, 0);
    writer.audio("clip", std::vector<float>(8), 0);
    writer.hparams({{"lr", 0.1}});
  }
  std::vector<std::pair<Kind, std::string>> found;
  Reader reader(run);
  while (const Event* const event = reader.next()) {
    for (const EventValue& value : event->values) {
      found.emplace_back(value.kind, "");
      for (const MediaFile& file : media_files(value)) {
        found.back().second += file.extension + ':' + file.bytes.substr(1, 3) + ' ';
      }
    }
  }
  using testing::Pair;
  EXPECT_THAT(found, ElementsAre(Pair(Kind::scalar, ""), Pair(Kind::text, "md:ell "),
                                 Pair(Kind::image, "png:PNG png:PNG "),
                                 Pair(Kind::audio, "wav:IFF "), Pair(Kind::hparams, "")));
  EXPECT_THAT(read_tag(run, "x").numbers, ElementsAre(0.1));
}

TEST_F(Readers, ApplyRestartsAsASimpleModelDoes) {
  std::mt19937 random(5);
  std::vector<std::pair<std::int64_t, double>> model;
  const auto abandon = [&model](std::int64_t step) {
    std::erase_if(model, [step](const auto& point) { return point.first >= step; });
  };
  const Writer writer(run, {.rotate_bytes = 2000, .on_warning = [](std::string_view) {}});
  writer.hparams({{"lr", 0.1}});
  writer.resume_from(0);
  std::int64_t step = 0;
  for (int call = 0; call < 1000; ++call, ++step) {
    const auto luck = random() % 100;
    step -= luck < 6 && step > 22 ? 2 + static_cast<std::int64_t>(random() % 20) : 0;
    if (luck < 2) {
      writer.resume_from(step);
    }
    writer.scalar("x", call, step);
    abandon(step);
    model.emplace_back(step, call);
  }
  writer.close();
  const Reading reading = read_tag(run, "x", {.apply_restarts = true});
  std::vector<std::pair<std::int64_t, double>> found;
  found.reserve(reading.steps.size());
  for (std::size_t i = 0; i < reading.steps.size(); ++i) {
    found.emplace_back(reading.steps[i], reading.numbers[i]);
  }
  EXPECT_EQ(found, model);
  EXPECT_THAT(read_tag(run, "_hparams_/session_start_info", {.apply_restarts = true}).steps,
              SizeIs(1));
}

TEST_F(Readers, AFollowerWaitsForTheRestOfARecordAndFindsNewRuns) {
  create_directories(run);
  Reader reader(run, {.follow = true});
  std::map<std::string, std::vector<std::int64_t>> steps;
  const std::string bytes = scalar_record("x", 1, 0) + scalar_record("x", 2, 0);
  for (std::size_t size = 0; size <= bytes.size(); ++size) {
    write_file(run / "a/events.out.tfevents.1", bytes.substr(0, size));
    catch_up(reader, steps);
    EXPECT_THAT(steps["a"], SizeIs(size / (bytes.size() / 2)));
  }
  Writer(run / "b").scalar("x", 0, 7);
  catch_up(reader, steps);
  EXPECT_THAT(steps["b"], ElementsAre(7));
}

TEST_F(Readers, AFollowerLosesNoScalarWhenItsFileLosesItsMedia) {
  const Writer writer(run, {.compression = Compression::gzip});
  Reader reader(run, {.follow = true, .on_notice = [](const ReadNotice&) {}});
  std::map<std::string, std::vector<std::int64_t>> steps;
  for (int step = 0; step < 6; step += 2) {
    catch_up(reader, steps);
    writer.scalar("x", 0, Step(step).at(1000));
    writer.histogram("h", {1.0}, step + 1);
    writer.flush();
  }
  writer.close();
  detail::FileSystem files;
  detail::CompactionContext context{files, {files, run}, [](std::uint64_t) {}};
  ASSERT_TRUE(detail::shed_media(context, files_in(run, ".gz").at(0).filename()));
  catch_up(reader, steps);
  EXPECT_THAT(steps["."], ElementsAre(0, 1, 2, 3, 4));
}

TEST_F(Readers, AFollowerGetsEachPointOnceWhileFilesAreSwappedAndFoldedUnderIt) {
  constexpr int count = 6000;
  const Writer writer(std::make_shared<FaultyDisk>()->start_runtime(), run,
                      {.rotate_bytes = 3000,
                       .compression = Compression::gzip,
                       .viewer_grace = std::chrono::seconds(0)});
  Reader reader(run, {.follow = true, .on_notice = [](const ReadNotice& notice) {
                        ADD_FAILURE() << notice.message;
                      }});
  std::map<std::string, std::vector<std::int64_t>> steps;
  for (int step = 0; step < count; ++step) {
    writer.scalar("x", step, step);
    if (step % 47 == 0) {
      writer.flush();
      catch_up(reader, steps);
    }
    if (step % 470 == 0) {
      EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, step + 1));
    }
  }
  EXPECT_EQ(writer.close().message(), "");
  catch_up(reader, steps);
  EXPECT_EQ(steps["."], steps_between(0, count));
}

}  // namespace

}  // namespace ringscribe::test

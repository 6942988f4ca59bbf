// How often compression goes through a run's earlier files.

#include <algorithm>
#include <map>
#include <random>

#include "compaction/compactor.hpp"
#include "format/file_names.hpp"
#include "layout/run_index.hpp"
#include "support/counting_disk.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

class LongRuns : public RunTest {
 protected:
  static constexpr int points_in_a_life = 50;

  /// Returns how many event files and archives the life has opened to read.
  std::size_t live_once(const WriterOptions& options) {
    disk->listings = disk->opened_to_read = 0;
    const Writer writer(runtime, run, options);
    for (const int end = next_step + points_in_a_life; next_step < end; ++next_step) {
      writer.scalar("x", next_step % 17, next_step);
    }
    EXPECT_EQ(writer.close().message(), "");
    return disk->opened_to_read;
  }

  std::shared_ptr<CountingDisk> disk = std::make_shared<CountingDisk>();
  Runtime runtime = disk->start_runtime();
  int next_step = 0;
};

TEST_F(LongRuns, AReopeningOpensAFewFilesHoweverManyTheRunHasHad) {
  for (int life = 0; life < 60; ++life) {
    EXPECT_LE(live_once({.viewer_grace = std::chrono::seconds(0), .disk_budget = 1U << 30U}), 12);
    // One names the live file, one looks for workers, and one is for the pass at the close. A slow
    // life has another pass.
    EXPECT_LE(disk->listings, 4);
  }
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, next_step));
  EXPECT_LE(read_points(run, "x").size(), 1000);
}

TEST_F(LongRuns, QuickReopeningsRewriteFewPreviewsAndKeepTheLimitAndTheSpikes) {
  const WriterOptions options{.compression = Compression::gzip,
                              .viewer_grace = std::chrono::hours(1)};
  constexpr int lives = 90;
  std::map<std::filesystem::path, std::filesystem::file_time_type> written;
  int writings = 0;
  for (int life = 0; life < lives; ++life) {
    live_once(options);
    ASSERT_LE(read_points(run, "x").size(), 1000);
    for (const auto& file : files_in(run, "tfevents")) {
      const auto time = last_write_time(file);
      writings += std::exchange(written[file], time) != time ? 1 : 0;
    }
  }
  EXPECT_LE(writings, 4 * lives);
  {
    const Writer writer(runtime, run, options);
    for (const int end = next_step + 1000; next_step < end; ++next_step) {
      writer.scalar("x", next_step == end - 5 ? 1000 : 0, next_step);
    }
  }
  EXPECT_EQ(std::ranges::count(read_points(run, "x"), 1000.0F,
                               [](const auto& point) { return point.value.simple_value(); }),
            1);
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, next_step));
}

TEST_F(LongRuns, QuickReopeningsKeepToABudget) {
  constexpr std::uint64_t budget = 64 << 10;
  for (int life = 0; life < 120; ++life) {
    live_once({.viewer_grace = std::chrono::hours(1), .disk_budget = budget});
    detail::RunIndex index(*disk, run);
    index.refresh();
    ASSERT_LE(index.usage().bytes, budget);
  }
}

TEST_F(LongRuns, ARotationListsAndMovesNoMoreAsTheRunGrows) {
  const auto work_of = [this](int rotations) {
    const auto directory = root / std::to_string(rotations);
    {
      const Writer writer(directory, {.rotate_bytes = 100});
      for (int step = 0; step < rotations; ++step) {
        writer.scalar("x", step, step);
      }
    }
    // They are moved in one at a time, as if each had just been sealed.
    const auto live = directory / "live";
    create_directory(live);
    detail::Compactor compactor(*disk, live, {.budget = 1U << 30U});
    disk->names_listed = disk->bytes = 0;
    for (const auto& file : files_in(directory)) {
      const std::string name = file.filename();
      rename(file, live / name);
      compactor.note_sealed(std::vector{name});
      compactor.run_due_work(name + '\0');
      EXPECT_TRUE(exists(live / detail::archive_name(name)));
    }
    EXPECT_LT(files_in(live).size(), rotations / 4);
    EXPECT_EQ(read_tag(live, "x").steps, steps_between(0, rotations));
    return std::pair(disk->names_listed.load(), disk->bytes.load());
  };
  const auto [few_names, few_bytes] = work_of(100);
  const auto [names, bytes] = work_of(500);
  EXPECT_LT(names, 7 * few_names);
  EXPECT_LT(bytes, 7 * few_bytes);
}

TEST_F(LongRuns, APassListsTheRunOnceAndOpensEachWaitingPreviewOnce) {
  constexpr int lives = 10;
  for (int life = 0; life < lives; ++life) {
    live_once({.compression = Compression::gzip, .viewer_grace = std::chrono::hours(1)});
  }
  disk->listings = disk->opened_to_read = 0;
  detail::Compactor(*disk, run, {.grace = 3600}).finish("z");
  EXPECT_EQ(disk->opened_to_read, lives);
  EXPECT_EQ(disk->listings, 1);
}

/// All that an index knows of a run.
std::string describe_index(const detail::RunIndex& index) {
  std::ostringstream text;
  for (const auto& [name, segment] : index.segments()) {
    text << name << ' ' << segment.archive << ' ' << static_cast<int>(segment.head.form) << ' '
         << segment.sections.size() << ' ' << (segment.file ? segment.file->identity : 0);
    if (const auto& section = segment.section) {
      text << ' ' << section->file << ' ' << section->info.identity << ' ' << section->begin;
    }
    text << '\n';
  }
  for (const auto& [name, segment] : index.with_files()) {
    text << name << '\n';
  }
  return text.str();
}

TEST_F(LongRuns, AnIndexThatIsToldOfEachChangeKnowsWhatAFreshOneDoes) {
  /// Tells the index of each file that is replaced or removed.
  struct TellingDisk final : detail::FileSystem {
    void rename(const Path& from, const Path& to) override {
      FileSystem::rename(from, to);
      tell(to);
    }
    void remove(const Path& path) override {
      FileSystem::remove(path);
      tell(path);
    }
    void sync(const Path& /*path*/) override {}
    std::function<void(const Path&)> tell;
  } telling;
  detail::RunIndex followed(*disk, run);
  telling.tell = [&](const std::filesystem::path& path) {
    followed.update(std::vector{path.filename().native()});
    detail::RunIndex fresh(*disk, run);
    fresh.refresh();
    EXPECT_EQ(describe_index(followed), describe_index(fresh));
  };
  std::mt19937 random(1);
  for (int round = 0; round < 25; ++round) {
    live_once({.rotate_bytes = 500 + (random() % 2000)});
    followed.refresh();
    detail::Compactor compactor(
        telling, run, {.grace = random() % 3 == 0 ? 3600.0 : 0, .budget = round < 15 ? 0U : 9000U});
    compactor.run_due_work("z");
    compactor.finish("z");
  }
}

}  // namespace
}  // namespace ringscribe::test

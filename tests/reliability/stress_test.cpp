#include <atomic>
#include <map>
#include <random>
#include <set>

#include "c/boundary.hpp"
#include "os/clock.hpp"
#include "os/process.hpp"
#include "support/faulty_disk.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using namespace std::chrono_literals;

/// One seeded round: threads make random calls on random writers, with faults, and the files are
/// held to a model of what the calls returned.
class StressRound {
 public:
  StressRound(std::filesystem::path root, std::uint32_t seed,
              std::vector<std::shared_ptr<Store>>& stores)
      : root_(std::move(root)), seed_(seed), random_(seed) {
    const Runtime runtime = disk_->start_runtime({.ring_bytes = pick<std::size_t>({1024, 65'536}),
                                                  .payload_bytes = pick<std::size_t>({1, 1 << 20}),
                                                  .encoder_threads = pick<std::size_t>({1, 3})});
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      Target& target = targets_[i];
      target.may_lose = faulty_ && pick({false, true});
      UploadOptions upload;
      if (!faulty_ && pick({false, true})) {
        target.mirror = root_ / ("mirror" + std::to_string(i));
        upload.store = stores.emplace_back(mirror_to(target.mirror));
        upload.interval = pick({5ms, 30'000ms});
      }
      target.writer = Writer(runtime, root_ / std::to_string(i),
                             {.overflow = pick({Overflow::block, Overflow::drop}),
                              .clock = pick({Clock::precise, Clock::coarse}),
                              .flush_interval = pick({1ms, 1000ms}),
                              .rotate_bytes = pick<std::uint64_t>({0, 3000}),
                              .compression = pick({Compression::none, Compression::gzip}),
                              .rotate_interval = pick({0ms, 5ms}),
                              .on_error = [](const Status&) {},
                              .on_warning = [](std::string_view) {},
                              .merge_wait = pick({0ms, 2ms, 1000ms}),
                              .pack_scalars = pick({false, true}),
                              .keep_file_open = pick({false, true}),
                              .retry_bytes = target.may_lose ? 500U : 1U << 30U,
                              .viewer_grace = pick({0ms, 5ms, 60'000ms}),
                              .upload = upload});
      target.distribution = target.writer.distribution("tally", {.interval = pick({2ms, 1000ms})});
      if (pick({false, true})) {
        target.writer.monitor_system(10ms);
      }
    }
  }

  void run() {
    // In waves, so that threads also end and begin.
    for (int wave = 0; wave < 3; ++wave) {
      on_threads(pick({1, 2, 5}), [this, wave](int thread) { work((wave * 5) + thread); });
    }
    disk_->set_space(FaultyDisk::unlimited);
    for (const Target& target : targets_) {
      target.writer.close();
      check(target);
    }
  }

 private:
  /// Every call has a step of its own, by which it is found again.
  struct Target {
    Writer writer;
    bool may_lose = false;
    std::mutex mutex;
    std::set<std::int64_t> accepted;
    std::uint64_t refused = 0;
    std::atomic<bool> closed_early = false;
    Distribution distribution;
    std::atomic<std::uint64_t> counted = 0;
    /// Where it is uploaded to, if anywhere.
    std::filesystem::path mirror;
  };

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  void work(int thread) {
    std::mt19937 random(seed_ + (1000 * static_cast<std::uint32_t>(thread + 1)));
    const std::string own = "own" + std::to_string(thread);
    for (int i = 0; i < 300; ++i) {
      Target& target = targets_[random() % targets_.size()];
      if (random() % 20 == 0) {
        disturb(target, random);
        continue;
      }
      if (random() % 10 == 0) {
        target.counted += target.distribution.add(1) ? 1U : 0U;
        target.counted += target.distribution.add(static_cast<double>(random()), 3) ? 3U : 0U;
      }
      const std::int64_t step = next_step_++;
      const bool accepted = call(target.writer, own, step, random() % 17);
      const std::scoped_lock lock(target.mutex);
      accepted ? void(target.accepted.insert(step)) : void(++target.refused);
    }
  }

  /// The mask leaves one row, of so few that they travel as slots, or of so many that they do not.
  static bool record_one_row(const ScalarSeries& series, std::int64_t step) {
    const std::vector<std::int64_t> steps(step % 2 == 0 ? 2 : 3000, step);
    std::vector<std::uint8_t> mask(steps.size());
    mask.back() = 1;
    return series.record_many(steps, steps, mask);
  }

  static bool call(const Writer& writer, const std::string& own, std::int64_t step,
                   std::uint64_t kind) {
    switch (kind) {
      case 0:
        return writer.scalar("shared", step, step);
      case 1:
        return writer.scalars({{own + "-group", step}, {"companion", step}}, step);
      case 2:
        return writer.text("text", "hello", step);
      case 3:
        return writer.histogram(own + "-histogram", {1.0, 2.0}, step);
      case 4:
        return writer.image(own + "-image", {std::vector<std::uint8_t>(16), {4, 4}}, step);
      case 5:
        return writer.scalar_series("reduced", {.reduce = Reduce::max}).record(step, step);
      case 6:
        return record_one_row(writer.scalar_series(own + "-rows"), step);
      case 7:
        return writer.scalars({{own + "-column", {step}}, {"companion-column", {step}}},
                              ArrayView{step});
      case 8:
        return writer.scalar_series(own + "-pool").record_many({step, step}, step);
      case 9:
        return writer.worker({.prefix = own}).scalar("of-worker", step, step);
      case 10: {
        const rs_writer handle{writer};
        return rs_scalar(&handle, (own + "-c").c_str(), static_cast<double>(step), step) == RS_OK;
      }
      case 11: {
        const auto values = std::make_shared<std::vector<float>>(100);
        return writer.histogram(own + "-shared", ArrayView(*values, values), step);
      }
      case 12:
        return writer.row({own + "-row", "companion-row"}).record(std::array{step, step}, step);
      case 13:
        return writer.row({own + "-wide", "companion-" + own})
            .record(std::vector{step, step}, step);
      default:
        return writer.scalar_series(own).record(step, step);
    }
  }

  void disturb(Target& target, std::mt19937& random) {
    const auto luck = random() % 100;
    if (luck < 30) {
      check_flush(target, luck < 10);
    } else if (luck < 33) {
      target.writer.prepare_thread();
    } else if (luck < 45) {
      target.writer.request_flush();
    } else if (luck < 50) {
      target.writer.flush(0s);
    } else if (luck == 50) {
      target.closed_early = true;
      target.writer.close(random() % 2 == 0 ? 0s : 60s);
    } else if (faulty_ && luck < 65) {
      disk_->set_space(random() % 300,
                       luck % 2 == 0 ? std::errc::io_error : std::errc::no_space_on_device);
    } else if (faulty_) {
      disk_->set_space(FaultyDisk::unlimited);
      disk_->set_longest_write(luck % 3 == 0 ? 100 : FaultyDisk::unlimited);
      disk_->set_sync_fails(luck == 99);
    }
  }

  void check_flush(Target& target, bool sync) const {
    std::unique_lock lock(target.mutex);
    const std::size_t accepted = target.accepted.size();
    lock.unlock();
    const Status status = sync ? target.writer.sync() : target.writer.flush();
    // A close that has run out of time gives the upload up.
    const bool given_up = target.closed_early && !target.mirror.empty();
    EXPECT_TRUE(faulty_ || given_up || status.ok()) << status.message();
    if (status.ok() && !target.closed_early) {
      const Stats stats = target.writer.stats();
      EXPECT_GE(stats.written + stats.failed, accepted);
    }
  }

  void check(const Target& target) const {
    std::set<std::int64_t> found;
    std::map<std::string, std::int64_t> last_steps;
    const auto only_torn = [](const ReadNotice& notice) {
      EXPECT_EQ(notice.cause, ReadNotice::Cause::torn_tail) << notice.message;
    };
    double total = 0;
    const bool uploaded = !target.mirror.empty();
    if (uploaded && target.closed_early) {
      EXPECT_TRUE(eventually(
          [&] { return finish_upload(target.writer.directory(), mirror_to(target.mirror)).ok(); }));
    }
    Reader reader(uploaded ? target.mirror : target.writer.directory(), {.on_notice = only_torn});
    while (const Event* const event = reader.next()) {
      for (const EventValue& value : event->values) {
        total += value.tag == "tally/total/count" ? value.number.value_or(0) : 0;
        if (value.tag.starts_with("ringscribe/") || value.tag.starts_with("tally") ||
            value.tag.starts_with("system/") ||
            value.tag.find("-pool/") != std::string_view::npos) {
          continue;
        }
        EXPECT_TRUE(value.tag.starts_with("companion") || found.insert(event->step).second)
            << "twice: " << event->step;
        EXPECT_EQ(value.number.value_or(event->step), event->step);
        const auto [last, first] = last_steps.try_emplace(std::string(value.tag), event->step);
        EXPECT_TRUE(first || std::exchange(last->second, event->step) < event->step)
            << value.tag << " goes back";
      }
    }
    const Stats stats = target.writer.stats();
    EXPECT_EQ(stats.accepted, target.accepted.size());
    EXPECT_EQ(stats.accepted, stats.written + stats.failed);
    EXPECT_TRUE(target.closed_early ? stats.dropped <= target.refused
                                    : stats.dropped == target.refused);
    EXPECT_TRUE(std::ranges::includes(target.accepted, found));
    if (!faulty_ || (!target.may_lose && !target.closed_early)) {
      EXPECT_EQ(stats.failed, 0);
      EXPECT_EQ(found.size(), stats.accepted);
      EXPECT_EQ(total, target.counted.load());
    }
  }

  std::filesystem::path root_;
  std::uint32_t seed_;
  std::mt19937 random_;
  bool faulty_ = seed_ % 2 == 1;
  std::shared_ptr<FaultyDisk> disk_ = std::make_shared<FaultyDisk>();
  std::array<Target, 3> targets_;
  std::atomic<std::int64_t> next_step_ = 0;
};

class Stress : public RunTest {};

/// RINGSCRIBE_STRESS_SECONDS makes it go on for that long, and `--gtest_random_seed` picks the
/// first seed.
TEST_F(Stress, RandomCallsAndFaultsMatchAModel) {
  const std::string seconds = detail::environment_variable("RINGSCRIBE_STRESS_SECONDS");
  const double end = detail::steady_seconds() + (seconds.empty() ? 0 : std::stod(seconds));
  const auto first = static_cast<std::uint32_t>(testing::GTEST_FLAG(random_seed));
  std::uint32_t seed = first;
  for (; (seed < first + 12 || detail::steady_seconds() < end) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::vector<std::shared_ptr<Store>> stores;
    EXPECT_NO_THROW(StressRound(run, seed, stores).run());  // So that a failure names its seed.
    // An upload that a close has given up on outlives its writer, and holds its store.
    EXPECT_TRUE(eventually([&] {
      return std::ranges::all_of(stores, [](const auto& one) { return one.use_count() == 1; });
    }));
    remove_all(run);
  }
  std::printf("%u rounds\n", seed - first);
}

}  // namespace

}  // namespace ringscribe::test

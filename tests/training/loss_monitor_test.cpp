#include <cmath>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

class Monitoring : public RunTest {
 protected:
  Writer writer{run, {.flush_interval = std::chrono::hours(1)}};
};

TEST_F(Monitoring, ItPrintsEveryNGlobalStepsCountingWithinTheEpoch) {
  LossMonitor monitor(writer, {.every_n_steps = 2, .header = "lr 0.1", .tag = "loss"});
  testing::internal::CaptureStdout();
  for (int epoch = 0; epoch < 2; ++epoch) {
    monitor.begin_epoch();
    monitor.step(0.5);
    monitor.step({0.1234564, 99});
    monitor.step(std::vector{1, 2});
  }
  EXPECT_THAT(steps_of(flushed(writer, "loss")), ElementsAre(1, 2, 3, 4, 5, 6));
  const std::string lines =
      "epoch: 1 step: 2, loss is 0.123456\n"
      "epoch: 2 step: 1, loss is 0.500000\n"
      "epoch: 2 step: 3, loss is 1.500000\n";
  EXPECT_EQ(testing::internal::GetCapturedStdout(), lines);
  EXPECT_EQ(read_file(run / "logs.txt"), "lr 0.1\n" + lines);
}

TEST_F(Monitoring, ANonFiniteLossFlushesAndThrowsEvenWhenNothingIsPrinted) {
  LossMonitor monitor(writer, {.every_n_steps = 0, .file = "sub/out.txt", .tag = "loss"});
  monitor.resume(3, 6, 106);
  EXPECT_THAT([&] { monitor.step(INFINITY); },
              testing::ThrowsMessage<NonFiniteLoss>(HasSubstr("epoch: 3 step: 7, loss is inf")));
  EXPECT_THAT(steps_of(read_points(run)), ElementsAre(107));
  EXPECT_EQ(read_file(run / "sub/out.txt"), "");
  EXPECT_THROW(LossMonitor(Writer::disabled()).step(NAN), NonFiniteLoss);
}

TEST_F(Monitoring, TheFileMayBeStamped) {
  EXPECT_THAT(LossMonitor(writer, {.timestamp = true}).file().filename().native(),
              testing::MatchesRegex("[0-9]{8}_[0-9]{6}\\.logs\\.txt"));
  EXPECT_EQ(LossMonitor(writer, {.stamp = "try1"}).file(), run / "try1.logs.txt");
  EXPECT_EQ(LossMonitor(writer).file(), "");
  EXPECT_THAT(refusal([&] { const LossMonitor monitor(writer, {.every_n_steps = -1}); }),
              HasSubstr("0 or more, not -1"));
}

}  // namespace
}  // namespace ringscribe::test

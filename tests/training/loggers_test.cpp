#include <cmath>
#include <map>

#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using Loggers = RunTest;

TEST_F(Loggers, OnlyTheOutermostStageAdvancesTheStepAndLogsBatches) {
  StageLogger logger(run);
  logger.set_step(10);
  logger.begin(Stage::train);
  logger.begin_batch();
  logger.end_batch({{"loss", std::vector{1, 2, 6}}});
  logger.begin(Stage::validation);
  logger.begin_batch();
  logger.end_batch({{"hidden", 1}});
  logger.end({{"loss", 4}});
  logger.end_epoch({{"epoch_loss", 5}});
  logger.end();
  logger.begin(Stage::test);
  logger.begin_batch();
  logger.end_batch({{"batch", 6}});
  logger.end({{"loss", 7}});
  logger.embedding("e", {{std::vector{1.0}, {1, 1}}});
  const auto points = flushed(logger.writer());
  EXPECT_THAT(tags_of(points),
              ElementsAre("loss", "val_loss", "epoch_loss", "test_batch", "test_loss"));
  EXPECT_THAT(steps_of(points), ElementsAre(11, 11, 11, 12, 12));
  EXPECT_THAT(scalars_of(points), ElementsAre(3, 4, 5, 6, 7));
  EXPECT_TRUE(exists(run / "projector/e/00012"));
  EXPECT_THROW(logger.begin_batch(), std::logic_error);
}

TEST(StageLogger, NamesGetTheInnermostPrefixUnlessTheyHaveIt) {
  StageLogger logger(Writer::disabled());
  const auto tags = [&](Stage stage, const std::vector<std::string_view>& names) {
    logger.begin(stage);
    std::vector<std::string> result(names.size());
    std::ranges::transform(names, result.begin(), [&](auto name) { return logger.tag(name); });
    return result;
  };
  EXPECT_THAT(tags(Stage::train, {"a"}), ElementsAre("a"));
  EXPECT_THAT(tags(Stage::validation, {"value", "val_a", "valid_a", "test_a"}),
              ElementsAre("val_value", "val_a", "valid_a", "val_test_a"));
  EXPECT_THAT(tags(Stage::test, {"a", "test_a"}), ElementsAre("test_a", "test_a"));
  EXPECT_THAT(tags(Stage::predict, {"a", "pred_a", "predict_a"}),
              ElementsAre("pred_a", "pred_a", "predict_a"));
}

TEST_F(Loggers, AnEpisodeIsOneEventPerKeyScalarsFirstAndIsFlushedUnasked) {
  EpisodeLogger logger(Writer(run, {.flush_interval = std::chrono::hours(1)}));
  const std::vector<float> actions{0, 1};
  EXPECT_EQ(logger.log({{"z", 1}, {"a", 2.5}}, {{"y", actions}, {"b", actions}}), 0);
  ASSERT_TRUE(eventually([&] { return read_events(run).size() == 5; }));
  logger.log(std::map<std::string, double>{{"z", 3}});
  ASSERT_TRUE(eventually([&] { return read_events(run).size() == 6; }));
  EXPECT_THAT(tags_of(read_points(run)), ElementsAre("z", "a", "y", "b", "z"));
  EXPECT_THAT(steps_of(read_points(run)), ElementsAre(0, 0, 0, 0, 1));
  EXPECT_EQ(logger.episode(), 2);
}

TEST_F(Loggers, ModelStatisticsNumberTheParametersAndAskTheRuleOnce) {
  const Writer writer(run);
  const std::vector<float> weights{1, 2, 3, 6};
  const std::vector<Parameter> model{
      {"w", weights, weights}, {"bias", std::vector{0.5}}, {"frozen", std::vector<float>{1, NAN}}};
  int asked = 0;
  const RecordIf gate([&] { return ++asked == 1; });
  EXPECT_TRUE(log_model_statistics(writer, model, 4));
  EXPECT_FALSE(log_model_statistics(writer, model, 5));
  EXPECT_THAT(tags_of(flushed(writer)),
              testing::UnorderedElementsAre(
                  "layer1-w/max", "layer1-w/min", "layer1-w/mean", "layer1-w/std", "layer1-w/param",
                  "layer1-w/grad", "layer2-bias/value", "layer3-frozen/max", "layer3-frozen/min",
                  "layer3-frozen/mean", "layer3-frozen/std", "layer3-frozen/param",
                  "layer3-frozen/param/non_finite"));
  EXPECT_FLOAT_EQ(scalars_of(read_points(run, "layer1-w/std")).at(0), std::sqrt(14.0F / 3));
  EXPECT_THAT(scalars_of(read_points(run, "layer3-frozen/max")), ElementsAre(testing::IsNan()));
  EXPECT_THAT(writer.series(), testing::Each(AllOf(testing::Field(&SeriesInfo::recorded, 1),
                                                   testing::Field(&SeriesInfo::skipped, 1))));
}

TEST_F(Loggers, ABadClipInAGroupIsReportedAndTheRestAreWritten) {
  Messages messages;
  const Writer writer(run, messages.collect());
  const Group group(writer, "eval");
  const std::vector<float> clip(9);
  EXPECT_EQ(group.scalars({{"loss", 1}, {"mean", clip}}, 0), 2);
  EXPECT_EQ(group.audios({{"a", clip}, {"bad", {clip, {3, 3}}}, {"b", clip}}, 0), 2);
  EXPECT_EQ(writer.flush().code(), std::errc::invalid_argument);
  std::vector<std::string> tags = tags_of(read_points(run));
  EXPECT_GT(std::erase(tags, "ringscribe/failed"), 0);
  EXPECT_THAT(tags, ElementsAre("eval/loss", "eval/mean", "eval/a", "eval/b"));
  EXPECT_THAT(messages.errors(), ElementsAre(HasSubstr("audio \"eval/bad\": expected [time]")));
}

TEST_F(Loggers, ATimerRecordsItsLifetime) {
  const Writer writer(run);
  const ScalarSeries series = writer.scalar_series("seconds");
  const auto start = std::chrono::steady_clock::now();
  {
    const ScopedTimer timer(series, 3);
    ASSERT_TRUE(eventually([&] { return timer.seconds() > 0.002; }));
  }
  const std::chrono::duration<float> outer = std::chrono::steady_clock::now() - start;
  EXPECT_THAT(scalars_of(flushed(writer)),
              ElementsAre(AllOf(testing::Gt(0.002), testing::Le(outer.count()))));
}

TEST_F(Loggers, ARateMeterDividesItemsByTheTimeSinceItsLastRecord) {
  const Writer writer(run);
  const auto start = std::chrono::steady_clock::now();
  RateMeter meter(writer.scalar_series("rate"), std::chrono::milliseconds(5));
  on_threads(4, [&](int) {
    const RecordIf off(false);
    EXPECT_FALSE(meter.add(250, 0));
  });
  ASSERT_TRUE(eventually([&] { return meter.add(0, 1); }));
  const std::chrono::duration<float> outer = std::chrono::steady_clock::now() - start;
  ASSERT_TRUE(eventually([&] { return meter.add(0, 2); }));
  EXPECT_THAT(scalars_of(flushed(writer)),
              ElementsAre(AllOf(testing::Ge(1000 / outer.count()), testing::Le(1000 / 0.005)), 0));
}

}  // namespace
}  // namespace ringscribe::test

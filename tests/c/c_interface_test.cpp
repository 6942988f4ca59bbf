#include <ringscribe/ringscribe.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <memory>

#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

template <class Options>
Options no_options() {
  Options options{};
  options.struct_size = sizeof options;
  return options;
}

class CInterface : public RunTest {
 protected:
  void TearDown() override { close(); }

  void open(const rs_writer_options* options = nullptr) {
    writer = rs_writer_open(run.c_str(), options);
    ASSERT_NE(writer, nullptr) << rs_error_message();
  }
  void close() {
    if (writer != nullptr) {
      EXPECT_EQ(rs_writer_close(std::exchange(writer, nullptr)), RS_OK) << rs_error_message();
    }
  }
  auto series(const char* tag, const rs_series_options* options = nullptr,
              const rs_writer* of = nullptr) const {
    return std::unique_ptr<rs_series, void (*)(rs_series*)>(
        rs_writer_series(of != nullptr ? of : writer, tag, options), rs_series_free);
  }
  [[nodiscard]] std::vector<double> numbers(const char* tag) const {
    return read_tag(run, tag).numbers;
  }
  static std::string refused(int code) {
    EXPECT_EQ(code, RS_ERROR_ARGUMENT);
    return rs_error_message();
  }
  static std::string refused(const void* handle) {
    EXPECT_EQ(handle, nullptr);
    return refused(rs_error_code());
  }

  rs_writer* writer = nullptr;
};

TEST_F(CInterface, RecordsRows) {
  open();
  const std::array tags{"a", "b"};
  const std::array<std::int16_t, 3> values{1, 2, 3};
  const std::int64_t stride = 2;
  const rs_array plain = rs_vector(values.data(), RS_INT16, 2);
  const rs_array odd{values.data(), RS_INT16, 1, {2}, &stride};
  const rs_array too_long = rs_vector(values.data(), RS_INT16, 3);
  rs_row* const row = rs_writer_row(writer, tags.data(), tags.size(), nullptr);
  EXPECT_EQ(rs_row_record(row, &plain, 0), RS_OK);
  EXPECT_EQ(rs_row_record(row, &odd, 1), RS_OK);
  EXPECT_THAT(refused(rs_row_record(row, &too_long, 2)), HasSubstr("2 tags"));
  EXPECT_THAT(refused(rs_row_record(row, nullptr, 2)), HasSubstr("the array"));
  EXPECT_THAT(refused(rs_writer_row(writer, nullptr, 0, nullptr)), HasSubstr("one tag"));
  close();
  EXPECT_EQ(rs_row_record(row, &plain, 2), RS_NOT_RECORDED);
  rs_row_free(row);
  EXPECT_THAT(numbers("b"), ElementsAre(2, 3));
}

TEST_F(CInterface, RecordsEachKindAndCountsTheCalls) {
  open();
  const std::array tags{"a", "b"};
  const std::array<double, 4> values{1, 2, 3, 4};
  const std::int64_t stride = 2;
  const rs_array odd{values.data(), RS_FLOAT64, 1, {2}, &stride};
  const std::array<std::uint8_t, 6> pixels{};
  const rs_array picture{pixels.data(), RS_UINT8, 2, {2, 3}, nullptr};
  EXPECT_EQ(rs_scalar(writer, "a", 0.5, 7), RS_OK);
  EXPECT_EQ(rs_scalars(writer, tags.data(), values.data(), 2, 8), RS_OK);
  EXPECT_EQ(rs_histogram(writer, "h", &odd, 1, 2), RS_OK);
  EXPECT_EQ(rs_text(writer, "t", "**é**", 1), RS_OK);
  EXPECT_EQ(rs_image(writer, "i", &picture, 1, nullptr), RS_OK);
  EXPECT_EQ(rs_writer_sync(writer), RS_OK);
  const wire::Image image = read_points(run, "i").at(0).value.image();
  EXPECT_EQ(rs_encoded_image(writer, "e", image.file().data(), image.file().size(), 1), RS_OK);
  EXPECT_EQ(rs_writer_flush_within(writer, 60), RS_OK);

  EXPECT_THAT(numbers("a"), ElementsAre(0.5, 1));
  EXPECT_THAT(steps_of(read_points(run, "b")), ElementsAre(8));
  EXPECT_EQ(read_points(run, "h").at(0).value.histogram().sum(), 4);
  EXPECT_THAT(read_points(run, "t").at(0).value.SerializeAsString(), HasSubstr("**é**"));
  EXPECT_EQ(std::pair(image.height(), image.width()), std::pair(2, 3));
  EXPECT_EQ(read_points(run, "e").at(0).value.image().file(), image.file());
  auto stats = no_options<rs_stats>();
  EXPECT_EQ(rs_writer_stats(writer, &stats), RS_OK);
  EXPECT_THAT((std::array{stats.accepted, stats.written, stats.failed}), ElementsAre(6, 6, 0));
}

TEST_F(CInterface, RecordsManyValuesAndDistributions) {
  open();
  const std::array<float, 3> values{10, 20, 300};
  const std::array<std::int32_t, 3> steps{5, 6, 7};
  const std::array mask{true, false, true};
  const rs_array of_values = rs_vector(values.data(), RS_FLOAT32, 3);
  const rs_array of_steps = rs_vector(steps.data(), RS_INT32, 3);
  const rs_array of_mask = rs_vector(mask.data(), RS_BOOL, 3);
  EXPECT_EQ(rs_series_record_many(series("rows").get(), &of_values, &of_steps, &of_mask), RS_OK);
  EXPECT_EQ(rs_series_record_many_at(series("pool").get(), &of_values, 1, nullptr), RS_OK);
  const double greatest = 1;
  auto options = no_options<rs_distribution_options>();
  options.quantiles = &greatest;
  options.quantile_count = 1;
  rs_distribution* const latency = rs_writer_distribution(writer, "d", &options);
  EXPECT_EQ(rs_distribution_add(latency, 70), RS_OK);
  EXPECT_EQ(rs_distribution_add_many(latency, &of_values), RS_OK);
  close();
  EXPECT_EQ(rs_distribution_add(latency, 1), RS_NOT_RECORDED);
  rs_distribution_free(latency);

  EXPECT_THAT(numbers("rows"), ElementsAre(10, 300));
  EXPECT_THAT(read_tag(run, "rows").steps, ElementsAre(5, 7));
  EXPECT_THAT(numbers("pool"), ElementsAre(110));
  EXPECT_THAT(numbers("d/total/count"), ElementsAre(4));
  EXPECT_THAT(numbers("d/total/p100"), ElementsAre(testing::DoubleNear(300, 3)));
}

TEST_F(CInterface, WorkersAreReducedAndClosingOneLeavesTheRunOpen) {
  open();
  auto mean = no_options<rs_series_options>();
  mean.reduce = RS_REDUCE_MEAN;
  mean.contributors = 2;
  auto named = no_options<rs_worker_options>();
  named.prefix = "train";
  const std::array workers{rs_writer_worker(writer, &named), rs_writer_worker(writer, &named)};
  EXPECT_EQ(rs_series_record_weighted(series("x", &mean, workers[0]).get(), 1, 3, 0), RS_OK);
  EXPECT_EQ(rs_series_record(series("x", &mean, workers[1]).get(), 5, 0), RS_OK);
  for (rs_writer* const worker : workers) {
    EXPECT_EQ(rs_writer_close(worker), RS_OK);
  }
  const auto later = series("y");
  EXPECT_EQ(rs_series_record(later.get(), 1, 0), RS_OK);
  close();
  EXPECT_EQ(rs_series_record(later.get(), 2, 1), RS_NOT_RECORDED);
  EXPECT_THAT(numbers("train/x"), ElementsAre(2));
  EXPECT_THAT(numbers("y"), ElementsAre(1));
}

TEST_F(CInterface, NoCallbackComesAfterTheClose) {
  std::atomic<int> warnings = 0;
  auto options = no_options<rs_writer_options>();
  options.on_warning = [](void* count, const char*) { ++*static_cast<std::atomic<int>*>(count); };
  options.context = &warnings;
  open(&options);
  rs_writer* const worker = rs_writer_worker(writer, nullptr);
  remove_all(run);
  rs_scalar(writer, "x", 1, 0);
  close();
  EXPECT_EQ(warnings, 1);
  EXPECT_EQ(rs_scalar(worker, "x", 1, 1), RS_NOT_RECORDED);
  rs_writer_flush(worker);
  rs_writer_close(worker);
  EXPECT_EQ(warnings, 1);
}

TEST_F(CInterface, RulesDecideByStep) {
  auto options = no_options<rs_writer_options>();
  options.every_n_steps = 2;
  open(&options);
  std::int64_t first = 3;
  auto late = no_options<rs_series_options>();
  late.record_if = [](void* from, std::int64_t step) {
    return step >= *static_cast<std::int64_t*>(from) ? 1 : 0;
  };
  late.context = &first;
  const auto x = series("x", &late);
  for (int step = 0; step < 7; ++step) {
    EXPECT_EQ(rs_should_record(writer, step), 1 - (step % 2));
    EXPECT_EQ(rs_series_record(x.get(), step, step),
              step == 4 || step == 6 ? RS_OK : RS_NOT_RECORDED);
  }
  close();
  EXPECT_THAT(numbers("x"), ElementsAre(4, 6));
}

TEST_F(CInterface, OptionsReachTheRuntimeAndTheWriter) {
  std::atomic<int> started = 0;
  auto threads = no_options<rs_runtime_options>();
  threads.on_start = [](void* count) { ++*static_cast<std::atomic<int>*>(count); };
  threads.context = &started;
  rs_runtime* const runtime = rs_runtime_start(&threads);
  EXPECT_GT(started, 0);
  auto options = no_options<rs_writer_options>();
  options.runtime = runtime;
  options.compression = RS_COMPRESSION_GZIP;
  options.sub_run = "eval";
  open(&options);
  rs_runtime_free(runtime);
  rs_scalar(writer, "x", 1, 1);
  close();
  EXPECT_THAT(files_in(run / "eval", ".gz"), SizeIs(1));
}

TEST_F(CInterface, AMistakeGivesACodeAndAMessage) {
  open();
  const float one = 1;
  const rs_array no_dtype{&one, 0, 1, {1}, nullptr};
  const rs_array no_rank{&one, RS_FLOAT32, 0, {100}, nullptr};
  EXPECT_EQ(rs_scalar(writer, "x", 1, 0), RS_OK);
  EXPECT_THAT(refused(rs_text(writer, "x", "", 0)), HasSubstr("scalar"));
  EXPECT_EQ(refused(rs_scalar(nullptr, "x", 1, 0)), "the writer is NULL");
  EXPECT_EQ(refused(rs_scalar(writer, nullptr, 1, 0)), "the tag is NULL");
  EXPECT_EQ(refused(rs_series_record(nullptr, 1, 0)), "the series is NULL");
  EXPECT_THAT(refused(rs_histogram(writer, "h", &no_dtype, 0, 0)), HasSubstr("dtype 0"));
  EXPECT_THAT(refused(rs_histogram(writer, "h", &no_rank, 0, 0)), HasSubstr("rank is 0"));
  auto options = no_options<rs_writer_options>();
  options.overflow = 7;
  EXPECT_EQ(refused(rs_writer_open(run.c_str(), &options)), "overflow has no choice 7");
  const std::int32_t cpu = 0;
  auto uncounted = no_options<rs_runtime_options>();
  uncounted.cpus = &cpu;
  EXPECT_THAT(refused(rs_runtime_start(&uncounted)), HasSubstr("cpus and their count"));
  on_threads(1, [](int) { EXPECT_STREQ(rs_error_message(), ""); });

  std::ofstream(root / "file") << "in the way";
  EXPECT_EQ(rs_writer_open((root / "file/run").c_str(), nullptr), nullptr);
  EXPECT_EQ(std::pair(rs_error_code(), rs_error_errno()), std::pair(+RS_ERROR_SYSTEM, ENOTDIR));
  EXPECT_THAT(rs_error_message(), HasSubstr("file"));
}

TEST_F(CInterface, AStructMayBeOlderOrNewerThanTheLibrary) {
  struct {
    rs_writer_options known{};
    std::uint64_t newer = 1;
  } options;
  EXPECT_THAT(refused(rs_writer_open(run.c_str(), &options.known)), HasSubstr("struct_size is 0"));
  options.known.struct_size = sizeof options;
  EXPECT_THAT(refused(rs_writer_open(run.c_str(), &options.known)), HasSubstr("newer"));
  options.newer = 0;
  open(&options.known);
  close();
  options.known.struct_size = offsetof(rs_writer_options, every_n_steps);
  options.known.every_n_steps = -1;  // An older program has other data here.
  open(&options.known);
  auto stats = no_options<rs_stats>();
  stats.struct_size = offsetof(rs_stats, late);
  stats.late = 99;
  EXPECT_EQ(rs_scalar(writer, "x", 1, 1), RS_OK);
  EXPECT_EQ(rs_writer_stats(writer, &stats), RS_OK);
  EXPECT_THAT((std::array{stats.accepted, stats.late}), ElementsAre(1, 99));
}

}  // namespace
}  // namespace ringscribe::test

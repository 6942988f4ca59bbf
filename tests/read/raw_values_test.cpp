#include <random>

#include "compaction/archive.hpp"
#include "compaction/preview.hpp"
#include "compaction/record_output.hpp"
#include "format/events.hpp"
#include "format/record.hpp"
#include "job/job_test.hpp"
#include "support/reading.hpp"
#include "workers.pb.h"

namespace ringscribe::test {
namespace {

class ReadingRawValues : public JobTest {
 protected:
  static wire::Event event_at(std::int64_t step) {
    wire::Event event;
    event.set_wall_time(1000);
    event.set_step(step);
    return event;
  }

  template <class Number = double>
  static std::string raw_record(std::int64_t step, const std::vector<Number>& numbers,
                                bool starts = false, const std::string& tag = "r") {
    wire::WorkerFields fields;
    wire::RawValues& raw = *fields.mutable_raw();
    raw.set_tag(tag);
    raw.set_starts(starts);
    for (const Number number : numbers) {
      if constexpr (std::is_same_v<Number, float>) {
        raw.add_floats(number);
      } else {
        raw.add_doubles(number);
      }
    }
    return detail::frame_record(event_at(step).SerializeAsString() + fields.SerializeAsString());
  }

  static std::string mean_record(std::int64_t step, double mean, bool exact = false) {
    wire::Event event = event_at(step);
    for (const std::string tag : {"r", "r/min", "r/max", "r/count"}) {
      detail::add_value(event, tag).set_simple_value(static_cast<float>(mean));
      if (exact) {
        detail::set_tensor(detail::add_value(event, "__exact__/" + tag), {&mean, Dims()});
      }
    }
    wire::WorkerFields fields;
    fields.set_pooled(true);
    return detail::frame_record(event.SerializeAsString() + fields.SerializeAsString());
  }

  void write(const std::string& records) const {
    write_file(file, detail::frame_record(detail::file_version_event(1000)) + records);
  }

  [[nodiscard]] std::vector<double> numbers(const ReadOptions& options = {.raw = true}) const {
    return read_tag(run, "r", options).numbers;
  }

  std::filesystem::path file = run / "events.out.tfevents.0000001000.host.1.0";
};

TEST_F(ReadingRawValues, TheyTakeThePlaceOfTheirMeanOnlyIfAskedFor) {
  write(raw_record(1, {0.1, 0.2}, true) + raw_record<float>(2, {3, 4}) + raw_record(1, {0.3}) +
        mean_record(1, 0.2, true) + mean_record(2, 3.5) + scalar_record("r", 3, 9));
  EXPECT_THAT(numbers({}), ElementsAre(0.2, 3.5, 9));
  EXPECT_THAT(numbers(), ElementsAre(0.1, 0.2, 3, 4, 0.3, 9));
  EXPECT_THAT(read_tag(run, "r", {.raw = true}).steps, ElementsAre(1, 1, 2, 2, 1, 3));
  EXPECT_THAT(numbers({.follow = true, .raw = true}), SizeIs(6));
  for (const char* const tag : {"r/min", "r/max", "r/count"}) {
    EXPECT_THAT(read_tag(run, tag, {.raw = true}).numbers, ElementsAre(0.2, 3.5));
  }
}

TEST_F(ReadingRawValues, RestartsApplyAsInASimpleModel) {
  struct Kept {
    std::int64_t step;
    double number;
  };
  std::mt19937 random(11);
  for (int round = 0; round < 200; ++round) {
    std::vector<Kept> model;
    std::string records;
    std::int64_t step = 0;
    for (int call = 0; call < 40; ++call) {
      const auto luck = random() % 20;
      step += luck < 3 ? -static_cast<std::int64_t>(random() % 5) : 1;
      std::erase_if(model, [&](const Kept& kept) { return kept.step >= step; });
      if (luck == 0) {
        for (const std::string& event : detail::restart_events(1000 + call, step)) {
          records += detail::frame_record(event);
        }
      } else {
        const std::vector<double> values(1 + (random() % 2), call);
        records += raw_record(step, values, luck < 3) + raw_record(-100, {-1.0}, true, "other") +
                   mean_record(step, -1);
        model.insert(model.end(), values.size(), {step, 1.0 * call});
      }
    }
    write(records);
    std::vector<double> expected(model.size());
    std::ranges::transform(model, expected.begin(), &Kept::number);
    ASSERT_EQ(numbers({.apply_restarts = true, .raw = true}), expected) << round;
  }
}

TEST_F(ReadingRawValues, MalformedOnesAreDamage) {
  const auto with_field = [](std::string_view raw, const wire::Event& event = event_at(1)) {
    const std::string key_and_size{'\xF2', '\x3E', static_cast<char>(raw.size())};
    return detail::frame_record(event.SerializeAsString() + key_and_size + std::string(raw));
  };
  wire::Event shown = event_at(1);
  detail::add_value(shown, "y").set_simple_value(1);
  const std::vector<std::pair<std::string, std::string>> cases{
      {with_field("\x0A\x01r\x12\x04wxyz"), "end inside a number"},
      {with_field("\x0A\x01r\x1A\x03xyz"), "end inside a number"},
      {with_field("\x0A\x01r\x12\x08xyz"), "are malformed"},
      {with_field("\x0A\x01r\x10\x01"), "are malformed"},
      {raw_record(1, {1.0}, false, ""), "have no tag"},
      {raw_record(1, {1.0}, false, "\xFF"), "not valid UTF-8"},
      {with_field("\x0A\x01r", shown), "both raw values and a summary"}};
  for (const auto& [record, problem] : cases) {
    write(record + raw_record(2, {5.0}));
    const Reading reading = read_tag(run, "r", {.raw = true});
    EXPECT_THAT(reading.numbers, ElementsAre(5));
    ASSERT_THAT(reading.causes, ElementsAre(ReadNotice::Cause::damage));
    EXPECT_THAT(reading.notices[0].message, HasSubstr(problem));
  }
}

TEST_F(ReadingRawValues, AnArchiveKeepsThemWithoutItsMediaAndAPreviewHasTheMean) {
  wire::Event picture = event_at(1);
  detail::add_value(picture, "picture").mutable_image()->set_width(1);
  write(raw_record(1, {1.0, 2.0}, true) + mean_record(1, 1.5) +
        detail::frame_record(picture.SerializeAsString()));
  detail::FileSystem files;
  detail::CompactionContext context{files, {files, run}, [](std::uint64_t) {}};
  context.index.refresh();
  detail::swap_for_preview(context, file.filename(),
                           detail::archive_segment(context, file.filename()));
  const auto archive = files_in(run, ".gz").at(0);
  ASSERT_TRUE(detail::shed_media(context, archive.filename()));
  EXPECT_THAT(numbers(), ElementsAre(1, 2));
  remove(archive);
  EXPECT_THAT(numbers(), ElementsAre(1.5));
  EXPECT_THAT(numbers({.apply_restarts = true, .raw = true}), ElementsAre(1.5));
}

TEST_F(ReadingRawValues, CombiningNeitherLosesNorRepeatsThem) {
  write(scalar_record("r", 2, 7) + raw_record(3, {1.0, 2.0}, true) + mean_record(3, 1.5) +
        raw_record(4, {3.0, 4.0}) + mean_record(4, 3.5));
  for (const char* const name : {"a", "b"}) {
    record_line(Writer(run, patient({.sub_run = name})), 0, 5, 1);
    combine();
  }
  EXPECT_THAT(in_default_loader(run, "x"), SizeIs(5));
  EXPECT_THAT(numbers({}), ElementsAre(7, 1.5, 3.5));
  EXPECT_THAT(numbers(), ElementsAre(7, 1, 2, 3, 4));
}

}  // namespace
}  // namespace ringscribe::test

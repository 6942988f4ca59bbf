#include "format/event_parser.hpp"
#include "format/events.hpp"
#include "format/plain_scalars.hpp"
#include "format/record.hpp"
#include "fuzz/targets.hpp"
#include "support/fixture.hpp"
#include "support/property.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

using Cause = ReadNotice::Cause;

class Records : public RunTest {
 protected:
  /// Records of one size, for steps 1 to 5.
  static std::string five() {
    std::string bytes;
    for (int step = 1; step <= 5; ++step) {
      bytes += scalar_record("x", step, 0.5);
    }
    return bytes;
  }

  Reading read(std::string_view bytes) {
    write_file(file, bytes);
    return read_tag(file, "x");
  }

  static std::optional<double> number_of(wire::Tensor tensor) {
    wire::Event event;
    wire::Value& value = detail::add_value(event, "x");
    detail::set_plugin(value, "scalars");
    *value.mutable_tensor() = std::move(tensor);
    const std::string bytes = event.SerializeAsString();
    detail::EventParser parser;
    EXPECT_EQ(parser.parse(bytes), "");
    EXPECT_EQ(parser.values.at(0).kind == Kind::scalar, parser.values[0].number.has_value());
    return parser.values[0].number;
  }

  static wire::Tensor tensor_of(wire::Tensor::Type type) {
    wire::Tensor tensor;
    tensor.set_type(type);
    return tensor;
  }

  std::filesystem::path file = run / "events.out.tfevents.1";
  std::size_t size = scalar_record("x", 1, 0.5).size();
};

TEST_F(Records, AreDecodedAsTheGeneratedCodeEncodedThem) {
  check_property([](double wall_time, std::int64_t step,
                    const std::vector<std::pair<std::uint8_t, float>>& scalars) {
    wire::Event event;
    event.set_wall_time(wall_time);
    event.set_step(step);
    for (const auto& [length, number] : scalars) {
      detail::add_value(event, std::string(length, 't')).set_simple_value(number);
    }
    const std::string bytes = event.SerializeAsString();
    detail::EventParser parser;
    RC_ASSERT(parser.parse(bytes).empty());
    RC_ASSERT(parser.event.wall_time == wall_time);
    RC_ASSERT(parser.event.step == step);
    RC_ASSERT(parser.values.size() == scalars.size());
    for (std::size_t i = 0; i < scalars.size(); ++i) {
      RC_ASSERT(parser.values[i].tag.size() == scalars[i].first);
      RC_ASSERT(parser.values[i].number.value_or(-1) == scalars[i].second);
      RC_ASSERT(std::string(parser.values[i].bytes) ==
                event.summary().values(static_cast<int>(i)).SerializeAsString());
    }
  });
}

TEST_F(Records, PlainScalarsAgreeWithTheGeneralParserWhateverByteIsChanged) {
  check_property([](std::int64_t step, std::uint8_t change) {
    wire::Event event;
    event.set_wall_time(1000);
    event.set_step(*rc::gen::element<std::int64_t>(0, step));
    for (int count = *rc::gen::inRange(1, 4); count != 0; --count) {
      const std::string tag =
          std::string(*rc::gen::element<std::size_t>(1, 2, 3, 4, 11, 12, 20, 97), 't') +
          *rc::gen::element<std::string>("", "\xC3\xA9");
      const auto number = *rc::gen::arbitrary<double>();
      detail::add_value(event, tag).set_simple_value(*rc::gen::arbitrary<float>());
      if (*rc::gen::arbitrary<bool>()) {
        detail::set_tensor(detail::add_value(event, "__exact__/" + tag), {&number, Dims()});
      }
    }
    const std::string bytes = event.SerializeAsString();
    RC_ASSERT(detail::PlainScalars().match(bytes));
    // The fuzzer's target compares the two for each of these.
    std::string variants = bytes;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      std::string changed = bytes;
      changed[at] = static_cast<char>(changed[at] ^ (at % 2 == change % 2U ? change : 0x80));
      variants.append("|||").append(changed).append("|||").append(bytes, 0, at);
    }
    fuzz_records(variants);
  });
}

TEST_F(Records, OfEverySizeAreCheckedInBulk) {
  std::string sound;
  for (std::string payload; payload.size() < 40; payload += static_cast<char>(sound.size())) {
    const std::string record = detail::frame_record(payload);
    for (std::size_t at = 0; at < record.size(); ++at) {
      std::string changed = record;
      changed[at] = static_cast<char>(changed[at] ^ 1);
      EXPECT_EQ(detail::sound_records_size(sound + changed), sound.size());
      EXPECT_EQ(detail::sound_records_size(sound + record.substr(0, at)), sound.size());
    }
    sound += record;
    EXPECT_EQ(detail::sound_records_size(sound), sound.size());
  }
}

TEST_F(Records, DamageAmongManyIsFoundWhereverItFallsInTheBuffer) {
  constexpr std::size_t count = 2000;
  std::string sound;
  for (std::size_t record = 0; record < count; ++record) {
    sound += scalar_record("x", 1, 0.5);
  }
  for (std::size_t at = 0; at < sound.size(); at += 1021) {
    std::string bytes = sound;
    bytes[at] = static_cast<char>(bytes[at] ^ 4);
    const Reading reading = read(bytes);
    EXPECT_THAT(reading.steps, SizeIs(count - 1));
    ASSERT_THAT(reading.causes, ElementsAre(Cause::damage));
    EXPECT_EQ(reading.notices[0].offset, at - (at % size));
  }
}

TEST_F(Records, ATensorScalarOfAnyDtypeAndFormIsANumber) {
  using wire::Tensor;
  std::vector<std::pair<Tensor, double>> cases;
  const auto add = [&cases](Tensor::Type type, double expected) -> Tensor& {
    return cases.emplace_back(tensor_of(type), expected).first;
  };
  add(Tensor::TYPE_FLOAT32, 1.5).add_floats(1.5);
  add(Tensor::TYPE_FLOAT64, 0.1).add_doubles(0.1);
  add(Tensor::TYPE_FLOAT16, -2).add_halves(0xC000);
  add(Tensor::TYPE_BFLOAT16, 1).add_halves(0x3F80);
  add(Tensor::TYPE_INT8, -3).add_int32s(-3);
  add(Tensor::TYPE_UINT16, 65'535).add_int32s(65'535);
  add(Tensor::TYPE_INT64, -0x1p40).add_int64s(-0x100'0000'0000);
  add(Tensor::TYPE_UINT32, 4e9).add_uint32s(4'000'000'000);
  add(Tensor::TYPE_UINT64, 0x1p63).add_uint64s(std::uint64_t{1} << 63U);
  add(Tensor::TYPE_BOOL, 1).add_bools(true);
  add(Tensor::TYPE_INT16, -2).set_content("\xFE\xFF");
  add(Tensor::TYPE_FLOAT32, 0).mutable_shape()->add_axes()->set_size(1);
  for (const auto& [tensor, expected] : cases) {
    EXPECT_EQ(number_of(tensor), expected) << tensor.type();
  }
  Tensor pair = tensor_of(Tensor::TYPE_FLOAT32);
  pair.mutable_shape()->add_axes()->set_size(2);
  EXPECT_EQ(number_of(pair), std::nullopt);
  EXPECT_EQ(number_of(tensor_of(Tensor::TYPE_STRING)), std::nullopt);
}

TEST_F(Records, ATailTornAnywhereIsNoDamage) {
  for (std::size_t kept = 1; kept < size; ++kept) {
    const Reading reading = read(five().substr(0, (4 * size) + kept));
    EXPECT_THAT(reading.steps, ElementsAre(1, 2, 3, 4));
    ASSERT_THAT(reading.causes, ElementsAre(Cause::torn_tail));
    EXPECT_EQ(reading.notices[0].offset, 4 * size);
  }
}

TEST_F(Records, DamageToAnyByteCostsOnlyItsRecordAndIsPlaced) {
  for (std::size_t at = 2 * size; at < 3 * size; ++at) {
    std::string bytes = five();
    bytes[at] = static_cast<char>(bytes[at] + 1);
    const Reading reading = read(bytes);
    EXPECT_THAT(reading.steps, ElementsAre(1, 2, 4, 5));
    ASSERT_THAT(reading.causes, ElementsAre(Cause::damage));
    EXPECT_EQ(reading.notices[0].skipped_bytes, size);
    EXPECT_THAT(reading.notices[0].message,
                HasSubstr(file.native() + "\" at offset " + std::to_string(2 * size)));
  }
}

TEST_F(Records, DamageThrowsByDefaultAndReadingCanGoOn) {
  write_file(file, "garbage that is no record" + five());
  Reader reader(file);
  EXPECT_THROW(reader.next(), DamagedFile);
  EXPECT_EQ(reader.next()->step, 1);
}

TEST_F(Records, ThoseAppendedToATornOneAreFound) {
  for (const std::size_t claimed : {std::size_t{30}, std::size_t{100'000}}) {
    const Reading reading =
        read(detail::frame_record(std::string(claimed, 'a')).substr(0, 20) + five());
    EXPECT_THAT(reading.steps, SizeIs(5));
    EXPECT_THAT(reading.causes, ElementsAre(Cause::damage));
  }
}

TEST_F(Records, ALengthWithASoundChecksumIsStillNotTrusted) {
  for (const std::uint64_t length :
       {std::uint64_t{0x7FFF'FFF0}, std::uint64_t{1} << 60U, ~std::uint64_t{0}}) {
    std::string header(12, '\0');
    detail::store(detail::store(header.data(), length),
                  detail::masked(reference_crc32c({reinterpret_cast<const char*>(&length), 8})));
    EXPECT_THAT(read(header + five()).steps, SizeIs(5));
    EXPECT_THAT(read(gzip(header + five())).steps, SizeIs(5));
  }
}

TEST_F(Records, OneThatWouldFreezeTensorBoardIsDamage) {
  std::string payload = scalar_record("y", 9, 0).substr(12);
  payload.resize(payload.size() - 4);
  payload[payload.rfind('y')] = '\xFF';
  const Reading reading =
      read(detail::frame_record(payload) + detail::frame_record("\x2A\x7F") + five());
  EXPECT_THAT(reading.steps, SizeIs(5));
  ASSERT_THAT(reading.notices, SizeIs(2));
  EXPECT_THAT(reading.notices[0].message, HasSubstr("not valid UTF-8"));
  EXPECT_THAT(reading.notices[1].message, HasSubstr("not an event"));
}

TEST_F(Records, GzipMayHaveSeveralMembersWithRecordsSplitBetweenThem) {
  const Reading reading = read(gzip(five().substr(0, 50)) + gzip(five().substr(50)));
  EXPECT_THAT(reading.steps, ElementsAre(1, 2, 3, 4, 5));
  EXPECT_THAT(reading.causes, IsEmpty());
}

TEST_F(Records, APlainFileThatStartsLikeGzipIsPlain) {
  wire::Event event;
  event.set_graph(std::string(0x8B1F - 4, 'g'));
  const std::string record = detail::frame_record(event.SerializeAsString());
  ASSERT_TRUE(record.starts_with("\x1F\x8B"));
  EXPECT_THAT(read(record + five()).steps, SizeIs(5));
}

TEST_F(Records, AnArchiveThatIsCutShortOrFailsItsOwnChecksumIsDamaged) {
  file = run / "events.1.tfrecord.gz";
  std::string archive = gzip(five());
  EXPECT_THAT(read(archive.substr(0, archive.size() - 3)).causes, ElementsAre(Cause::damage));
  archive[archive.size() - 6] = static_cast<char>(archive[archive.size() - 6] + 1);
  EXPECT_THAT(read(archive).causes, ElementsAre(Cause::damage));
}

TEST_F(Records, DamageInOurArchiveCostsOnlyItsPiece) {
  constexpr int count = 80'000;
  const Writer writer(run, {.compression = Compression::gzip});
  for (int step = 0; step < count; ++step) {
    writer.scalar("x", step, step);
  }
  writer.close();
  const auto path = files_in(run, ".gz").at(0);
  write_file(path, read_file(path).replace(1000, 200, 200, '\xFF'));
  const Reading reading = read_tag(run, "x");
  EXPECT_THAT(reading.causes, testing::Contains(Cause::damage));
  EXPECT_GT(reading.steps.size(), count - 2000);
  EXPECT_EQ(reading.steps.back(), count - 1);
}

}  // namespace

}  // namespace ringscribe::test

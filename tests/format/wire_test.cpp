#include <bit>
#include <numeric>
#include <random>

#include "base/crc32c.hpp"
#include "base/utf8.hpp"
#include "format/quick_scalar.hpp"
#include "format/scalar_event.hpp"
#include "support/fixture.hpp"
#include "support/property.hpp"

namespace ringscribe::test {
namespace {

TEST(Crc32c, MatchesThePublishedCheckValues) {
  std::string rising(32, '\0');
  std::iota(rising.begin(), rising.end(), '\0');
  for (const detail::Crc32c crc32c :
       {detail::Crc32c{detail::portable_crc32c}, detail::best_crc32c()}) {
    EXPECT_EQ(crc32c("123456789"), 0xE3069283);
    EXPECT_EQ(crc32c(std::string(32, '\0')), 0x8A9136AA);
    EXPECT_EQ(crc32c(rising), 0x46DD794E);
  }
}

TEST(Crc32c, OfLongInputMatchesTheDefinition) {
  std::mt19937 random(1);
  for (std::string bytes; bytes.size() < 1300; bytes += static_cast<char>(random())) {
    ASSERT_EQ(detail::best_crc32c()(bytes), reference_crc32c(bytes)) << bytes.size();
  }
}

TEST(Crc32c, EveryVersionMatchesTheDefinitionAtAnyLengthAndAlignment) {
  check_property([](const std::string& bytes) {
    const auto part = std::string_view(bytes).substr(*rc::gen::inRange(0UL, bytes.size() + 1));
    RC_ASSERT(detail::portable_crc32c(part) == reference_crc32c(part));
    RC_ASSERT(detail::best_crc32c()(part) == reference_crc32c(part));
  });
}

TEST(ScalarEvent, EqualsTheGeneratedCodeByteForByte) {
  check_property([](std::int64_t step, std::uint64_t time_bits,
                    std::vector<std::pair<std::uint8_t, std::uint64_t>> scalars) {
    scalars.emplace_back(*rc::gen::arbitrary<std::uint8_t>(), 0);
    detail::EventHead head{std::bit_cast<double>(time_bits), step, 0};
    wire::Event expected;
    expected.set_wall_time(head.wall_time);
    expected.set_step(step);
    std::string entries;
    for (const auto& [tag_size, bits] : scalars) {
      wire::Value& value = *expected.mutable_summary()->add_values();
      value.set_tag(std::string(tag_size, 't'));
      value.set_simple_value(static_cast<float>(std::bit_cast<double>(bits)));
      const detail::ScalarEntry entry(value.tag(), false);
      head.entries_size += entry.size();
      entries.resize(head.entries_size);
      entry.write(&entries[entries.size() - entry.size()], std::bit_cast<double>(bits));
    }
    std::string actual(head.event_size(), '\0');
    entries.copy(head.write(actual.data()), entries.size());
    RC_ASSERT(actual == expected.SerializeAsString());
  });
}

TEST(Utf8, AcceptsWhatProtobufParses) {
  const auto bytes = rc::gen::elementOf(
      std::string("a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xf5\xff"));
  const auto parses = [](const std::string& text) {
    return wire::Source().ParseFromString(std::string{'\x0a', static_cast<char>(text.size())} +
                                          text);
  };
  testing::internal::CaptureStderr();  // Protobuf logs each refusal.
  check_property(
      [&] {
        const auto text = *rc::gen::container<std::string>(*rc::gen::inRange(0UL, 5UL), bytes);
        RC_ASSERT(detail::is_utf8(text) == parses(text));
        RC_ASSERT(parses(detail::repair_utf8(text)));
        RC_ASSERT((detail::repair_utf8(text) == text) == parses(text));
      },
      5000);
  testing::internal::GetCapturedStderr();
}

TEST(Utf8, QuotesKeepTerminalCodesOut) {
  EXPECT_EQ(detail::quote("损失\x1b[2J\n\xc2\x9b\xff"), R"("损失\x1b[2J\x0a\xc2\x9b\xff")");
}

[[RINGSCRIBE_QUICK_TARGET]] char* write_quickly(const detail::QuickScalar& quick, char* record,
                                                double wall_time, std::int64_t step, double value) {
  return quick.write(record, wall_time, step, value);
}

TEST(QuickScalar, EqualsThePlainEncoderAndStaysWithinItsReach) {
  if (!detail::QuickScalar({"x", false}).usable()) {
    GTEST_SKIP() << "this processor lacks the instructions";
  }
  check_property(
      [](std::uint64_t step_bits, std::uint64_t time_bits, float value) {
        const auto step = static_cast<std::int64_t>(step_bits * 0x9E3779B97F4A7C15 >>
                                                    *rc::gen::resize(100, rc::gen::inRange(7, 64)));
        const auto wall_time = std::bit_cast<double>(time_bits);
        const detail::ScalarEntry entry(
            std::string(*rc::gen::resize(100, rc::gen::inRange(0UL, 60UL)), 't'), false);
        const detail::QuickScalar quick(entry);
        RC_PRE(quick.usable() && detail::QuickScalar::takes(wall_time, step));
        const detail::EventHead head{wall_time, step, entry.size()};
        std::string event(head.event_size(), '\0');
        entry.write(head.write(event.data()), value);
        std::vector<char> record(detail::QuickScalar::reach);
        char* const end = write_quickly(quick, record.data(), wall_time, step, value);
        RC_ASSERT(std::string(record.data(), end) == detail::frame_record(event));
      },
      3000);
}

}  // namespace
}  // namespace ringscribe::test

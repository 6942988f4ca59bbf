#include "fuzz/targets.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <string>

#include "base/utf8.hpp"
#include "curve/value_log.hpp"
#include "format/raw_summary.hpp"
#include "format/record.hpp"
#include "query/step_index.hpp"
#include "read/segment_events.hpp"
#include "view/thinned_curves.hpp"

namespace ringscribe::test {
namespace {

void insist(bool holds, const char* promise) {
  if (!holds) {
    throw std::logic_error(promise);
  }
}

class MemoryFile final : public detail::File {
 public:
  explicit MemoryFile(std::string_view bytes) : bytes_(bytes) {}

  std::size_t write_some(std::string_view /*bytes*/) override {
    throw std::logic_error("a reader wrote");
  }
  std::size_t read_some(std::span<char> buffer) override {
    const std::size_t count = bytes_.copy(buffer.data(), buffer.size(), offset_);
    offset_ += count;
    return count;
  }
  void seek(std::uint64_t offset) override { offset_ = offset; }
  detail::FileInfo info() override { return {.size = bytes_.size()}; }
  void close() override {}

 private:
  std::string_view bytes_;
  std::size_t offset_ = 0;
};

/// A field that nobody knows changes nothing, except that the event is not `PlainScalars`.
void compare_with_the_general_parser(std::string_view bytes) {
  if (!detail::PlainScalars().match(bytes)) {
    return;
  }
  const std::string longer = std::string(bytes) + "\x78\x01";
  detail::EventParser quick;
  detail::EventParser general;
  insist(quick.parse(bytes).empty() && general.parse(longer).empty(), "plain scalars are sound");
  const auto same_bits = [](double one, double other) {
    return std::bit_cast<std::uint64_t>(one) == std::bit_cast<std::uint64_t>(other);
  };
  const auto same = [&](const EventValue& one, const EventValue& other) {
    return one.tag == other.tag && one.kind == other.kind && one.plugin == other.plugin &&
           same_bits(one.number.value_or(1), other.number.value_or(2)) && one.bytes == other.bytes;
  };
  insist(same_bits(quick.event.wall_time, general.event.wall_time) &&
             quick.event.step == general.event.step &&
             std::ranges::equal(quick.values, general.values, same),
         "both ways of parsing agree");
}

detail::OpenSegment open_bytes(std::string_view bytes) {
  detail::OpenSegment file{
      detail::RecordScanner(detail::ByteSource(std::make_unique<MemoryFile>(bytes))), "fuzzed", {}};
  file.head = detail::read_head(file.scanner);
  return file;
}

void index_and_thin(std::string_view bytes) {
  wire::StepIndex::Segment index;
  detail::OpenSegment file = open_bytes(bytes);
  detail::extend_index(index, file, {});
  insist(std::ranges::is_sorted(index.ends()), "the blocks of an index are in order");

  file = open_bytes(bytes);
  detail::ThinnedCurves curves;
  const detail::NoticeHandler quietly = detail::ignore_notice;
  for (detail::EventParser parser; detail::next_event(file, parser, quietly);) {
    curves.add(parser);
  }
  wire::Overview stored;
  curves.store(stored);
  detail::ThinnedCurves restored;
  restored.restore(stored);
  for (const auto& [tag, curve, successor] : curves.all()) {
    constexpr auto step = &detail::Thinner::Sample::step;
    const auto chosen = curve.chosen();
    insist(std::ranges::adjacent_find(chosen, std::greater_equal(), step) == chosen.end(),
           "a viewer's steps rise");
    insist(std::ranges::equal(chosen, restored.all().find(tag)->chosen(), {}, step, step),
           "the cache gives back the same points");
  }
}

void read_as_a_file(std::string_view bytes) {
  index_and_thin(bytes);
  detail::OpenSegment file = open_bytes(bytes);
  std::uint64_t accounted_for = 0;
  const detail::NoticeHandler on_notice = [&](const ReadNotice& notice) {
    insist(notice.offset == accounted_for, "a notice is placed where the last record ended");
    accounted_for += notice.skipped_bytes;
  };
  for (detail::EventParser parser; detail::next_event(file, parser, on_notice);) {
    insist(parser.event.offset == accounted_for, "no byte is passed over in silence");
    accounted_for += parser.event.bytes.size() + detail::record_overhead;
    if (const auto logged = parser.workers.values) {
      std::string series;
      detail::Batch batch;
      std::ignore = detail::read_values(*logged, series, batch);
    }
    for (const EventValue& value : parser.values) {
      insist(detail::is_utf8(value.tag) && detail::is_utf8(value.plugin), "tags are text");
      insist(value.kind != Kind::scalar || value.number.has_value(), "a scalar has a number");
      media_files(value);
    }
  }
  insist(file.scanner.source().compressed() || accounted_for == bytes.size(),
         "all bytes are accounted for");
}

}  // namespace

void fuzz_records(std::string_view bytes) {
  read_as_a_file(bytes);
  compare_with_the_general_parser(bytes);
  std::string framed;
  for (constexpr std::string_view separator = "|||"; !bytes.empty();) {
    const std::string_view part = bytes.substr(0, bytes.find(separator));
    compare_with_the_general_parser(part);
    framed += part.starts_with('!') ? std::string(part) : detail::frame_record(part);
    bytes.remove_prefix(std::min(bytes.size(), part.size() + separator.size()));
  }
  read_as_a_file(framed);
}

void fuzz_raw_summary(std::string_view bytes) {
  wire::Event event;
  if (!detail::parse_raw_summary(bytes, *event.mutable_summary()).empty()) {
    return;
  }
  const std::string written = event.SerializeAsString();
  wire::Summary again;
  insist(detail::parse_raw_summary(event.summary().SerializeAsString(), again).empty(),
         "what is written passes the check too");
  insist(detail::EventParser().parse(written).empty(), "the reader takes what is written");
}

}  // namespace ringscribe::test

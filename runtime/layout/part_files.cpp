#include "layout/part_files.hpp"

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "format/byte_source.hpp"
#include "format/event_parser.hpp"

namespace ringscribe::detail {
namespace {

/// A gzip file ends with the low 32 bits of the size of what it holds.
bool ends_with_size(FileSystem& files, const OpenSegment& archive, std::uint64_t size) {
  std::array<char, 4> bytes{};
  const auto file = files.open_if_present(archive.path);
  if (!file || file->info().size < bytes.size()) {
    return false;
  }
  file->seek(file->info().size - bytes.size());
  bool same = file->read_some(bytes) == bytes.size();
  for (const char byte : bytes) {
    same = same && static_cast<std::uint8_t>(byte) == static_cast<std::uint8_t>(size);
    size >>= 8U;
  }
  return same;
}

/// Calls `visit` with the time, the step and the tag of each value.
template <class Visit>
void for_each_value(OpenSegment& segment, Visit visit) {
  EventParser parser;
  for (Scanned next; (next = segment.scanner.next()).what != Scanned::What::end;) {
    if (next.what == Scanned::What::record && parser.parse(next.bytes).empty()) {
      for (const EventValue& value : parser.values) {
        visit(std::tuple(parser.event.wall_time, parser.event.step, value.tag));
      }
    }
  }
}

/// Thinning keeps the order of the values, so a whole original has the last that was kept.
Original compare_values(OpenSegment& original, OpenSegment& thinned) {
  using Key = std::tuple<double, std::int64_t, std::string>;
  std::optional<Key> first;
  Key last;
  for_each_value(thinned, [&](const auto& value) {
    last = value;
    first = first ? first : last;
  });
  if (!first) {
    return Original::whole;
  }
  bool has_first = false;
  bool has_last = false;
  bool has_later = false;
  for_each_value(original, [&](const auto& value) {
    has_first = has_first || value == *first;
    has_last = has_last || value == last;
    has_later = has_later || std::get<0>(value) > std::get<0>(last);
  });
  // A file with neither, and with later values, is a new one that has been given an old name.
  return has_last || (has_later && !has_first) ? Original::whole : Original::part_of_thinned;
}

}  // namespace

Likeness likeness_of(OpenSegment first, OpenSegment second) {
  const bool marked = first.head.place && second.head.place;
  if (marked && first.head.wall_time != second.head.wall_time) {
    return Likeness::none;
  }
  ByteSource one = std::move(first.scanner).take_source();
  ByteSource other = std::move(second.scanner).take_source();
  if (marked && first.head.form != Form::preview && second.head.form != Form::preview) {
    one.select(first.head.end);
    other.select(second.head.end);
  }
  std::vector<char> ours(std::size_t{64} << 10);
  std::vector<char> theirs(ours.size());
  for (;;) {
    const std::string_view a = one.fill(ours);
    const std::string_view b = other.fill(theirs);
    if (a == b && !a.empty()) {
      continue;
    }
    if (a.starts_with(b)) {
      return Likeness::first_has_all;
    }
    return b.starts_with(a) ? Likeness::second_has_more : Likeness::none;
  }
}

Original judge_original(RunIndex& index, const std::string& name) {
  const auto known = index.segments().find(name);
  if (known == index.segments().end()) {
    return Original::whole;
  }
  const Segment& segment = known->second;
  if (!segment.has_original() || (segment.archive.empty() && !segment.section)) {
    return Original::whole;
  }
  auto original = index.open_file(name);
  if (!original || original->head.form == Form::preview) {
    return Original::whole;
  }
  auto archive = segment.archive.empty() ? std::nullopt : index.open_file(segment.archive);
  if (!archive) {
    auto section = segment.section ? index.open(*segment.section) : std::nullopt;
    return section ? compare_values(*original, *section) : Original::whole;
  }
  if (archive->head.form == Form::no_media && original->head.form != Form::no_media) {
    return compare_values(*original, *archive);
  }
  if (ends_with_size(index.files(), *archive, original->scanner.source().info().size)) {
    return Original::whole;
  }
  constexpr std::array by_likeness{Original::differs, Original::whole, Original::part_of_archive};
  return by_likeness.at(
      static_cast<std::size_t>(likeness_of(*std::move(original), *std::move(archive))));
}

}  // namespace ringscribe::detail

#pragma once

// Writes scalar events directly, without building a protobuf message. A property test checks that
// the bytes equal those of the generated code.

#include <google/protobuf/io/coded_stream.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "format/caption.hpp"

namespace ringscribe::detail {

/// The prefix of the tag under which `exact_scalars` stores a scalar's double.
inline constexpr std::string_view exact_prefix = "__exact__/";

/// One tag's entry in a Summary. Everything except the number is serialized once, in advance.
class ScalarEntry {
 public:
  /// With `exact`, a second entry follows, which holds the double.
  ScalarEntry(std::string_view tag, bool exact, const Caption& caption = {});

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool exact() const noexcept { return !exact_prefix_.empty(); }

  char* write(char* out, double value) const noexcept {
    out = store(copy_short(out, prefix_.data(), prefix_.size()), static_cast<float>(value));
    if (!exact_prefix_.empty()) [[unlikely]] {
      out = store(out + exact_prefix_.copy(out, exact_prefix_.size()), value);
    }
    return out;
  }

 private:
  std::string prefix_;
  std::string exact_prefix_;
  std::size_t size_;
};

/// The fields of an Event that come before the entries of its Summary.
struct EventHead {
  // A key is the field number times eight, plus the wire type.
  static constexpr char wall_time_key = (1 * 8) + 1;
  static constexpr char step_key = (2 * 8) + 0;
  static constexpr char summary_key = (5 * 8) + 2;

  double wall_time;
  std::int64_t step;
  std::size_t entries_size;

  /// The size of the whole event, entries included.
  [[nodiscard]] std::size_t event_size() const noexcept {
    // Fields that hold zero are left out, as proto3 does.
    return (has_wall_time() ? 1 + sizeof wall_time : 0) +
           (step != 0 ? 1 + Stream::VarintSize64(static_cast<std::uint64_t>(step)) : 0) + 1 +
           Stream::VarintSize64(entries_size) + entries_size;
  }

  /// Returns where the entries go.
  char* write(char* out) const noexcept {
    if (has_wall_time()) {
      *out = wall_time_key;
      out = store(out + 1, wall_time);
    }
    if (step != 0) {
      out = write_varint(out, step_key, static_cast<std::uint64_t>(step));
    }
    return write_varint(out, summary_key, entries_size);
  }

 private:
  using Stream = google::protobuf::io::CodedOutputStream;

  [[nodiscard]] bool has_wall_time() const noexcept {
    return std::bit_cast<std::uint64_t>(wall_time) != 0;
  }

  static char* write_varint(char* out, char key, std::uint64_t value) noexcept {
    *out = key;
    return reinterpret_cast<char*>(
        Stream::WriteVarint64ToArray(value, reinterpret_cast<std::uint8_t*>(out + 1)));
  }
};

/// An event whose Summary is these serialized entries.
inline std::string event_of(double wall_time, std::int64_t step, std::string_view entries) {
  const EventHead head{wall_time, step, entries.size()};
  std::string event(head.event_size(), '\0');
  entries.copy(head.write(event.data()), entries.size());
  return event;
}

}  // namespace ringscribe::detail

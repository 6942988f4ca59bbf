#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "os/file_system.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::detail {

/// Writes a new file through a buffer, as it is or as gzip. Failures throw.
class RecordOutput {
 public:
  RecordOutput(std::unique_ptr<File> file, bool gzip);
  ~RecordOutput();
  RecordOutput(const RecordOutput&) = delete;
  RecordOutput& operator=(const RecordOutput&) = delete;

  void write_bytes(std::string_view bytes);
  void write_record(std::string_view payload);
  /// Writes `event`, keeping only the given `values`. If those are all its values, the event is
  /// copied unchanged. If it has values but none is kept, nothing is written. `fields` are
  /// serialized, and go after it.
  void write_event(const Event& event, std::span<const EventValue> values,
                   std::string_view fields = {});
  void close();

 private:
  struct Gzip;

  void empty_buffer(bool last);

  std::unique_ptr<File> file_;
  std::unique_ptr<Gzip> gzip_;
  std::string buffer_;
};

}  // namespace ringscribe::detail

#include "compaction/record_output.hpp"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <new>
#include <utility>
#include <vector>

#include "format/record.hpp"
#include "format/scalar_event.hpp"
#include "format/wire_fields.hpp"
#include "format/zlib.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::size_t output_buffer_size = std::size_t{1} << 20;
/// A full flush follows each piece, and a reader can begin to decompress there. So damage costs
/// only its piece. It also fits zlib's window, whose sliding would take a quarter of the time.
constexpr std::size_t gzip_piece_size = std::size_t{63} << 10;

}  // namespace

struct RecordOutput::Gzip {
  Gzip() {
    // Higher levels take about three times as long on event files, and save almost nothing.
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, gzip_window_bits, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
    // The nearest match is in the event before. Looking further is slower, and no smaller.
    deflateTune(&stream, 4, 0, 8, 1);
  }
  ~Gzip() { deflateEnd(&stream); }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;

  z_stream stream{};
  std::vector<char> output = std::vector<char>(std::size_t{128} << 10);
};

RecordOutput::RecordOutput(std::unique_ptr<File> file, bool gzip)
    : file_(std::move(file)), gzip_(gzip ? std::make_unique<Gzip>() : nullptr) {}

RecordOutput::~RecordOutput() = default;

void RecordOutput::write_bytes(std::string_view bytes) {
  const std::size_t full = gzip_ ? gzip_piece_size : output_buffer_size;
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, full - buffer_.size());
    buffer_ += part;
    bytes.remove_prefix(part.size());
    if (buffer_.size() == full) {
      empty_buffer(false);
    }
  }
}

void RecordOutput::write_record(std::string_view payload) { write_bytes(frame_record(payload)); }

void RecordOutput::write_event(const Event& event, std::span<const EventValue> values,
                               std::string_view fields) {
  if (values.size() == event.values.size()) {
    fields.empty() ? write_record(event.bytes)
                   : write_record(std::string(event.bytes).append(fields));
  } else if (!values.empty()) {
    std::string entries;
    for (const EventValue& value : values) {
      append_field(entries, 1, value.bytes);
    }
    write_record(event_of(event.wall_time, event.step, entries).append(fields));
  }
}

void RecordOutput::close() {
  empty_buffer(true);
  file_->close();
}

void RecordOutput::empty_buffer(bool last) {
  if (!gzip_) {
    file_->write(buffer_);
    buffer_.clear();
    return;
  }
  z_stream& stream = gzip_->stream;
  std::vector<char>& output = gzip_->output;
  stream.next_in = reinterpret_cast<const Bytef*>(buffer_.data());
  stream.avail_in = static_cast<uInt>(buffer_.size());
  do {
    stream.next_out = reinterpret_cast<Bytef*>(output.data());
    stream.avail_out = static_cast<uInt>(output.size());
    // With a valid stream and room for output, it cannot fail.
    deflate(&stream, last ? Z_FINISH : Z_FULL_FLUSH);
    file_->write({output.data(), output.size() - stream.avail_out});
  } while (stream.avail_out == 0);
  buffer_.clear();
}

}  // namespace ringscribe::detail

#include "storage/archive.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <new>
#include <vector>

#include "storage/file_names.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::size_t chunk_size = std::size_t{128} << 10;

/// One gzip member, written to a file as it is made.
class GzipWriter {
 public:
  explicit GzipWriter(File& out) : out_(out) {
    constexpr int gzip_wrapper = 16;
    constexpr int default_memory_level = 8;
    // Higher levels take about three times as long on event files, and save almost nothing.
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + gzip_wrapper,
                     default_memory_level, Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~GzipWriter() { deflateEnd(&stream_); }
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;

  void write(std::string_view bytes) { deflate_all(bytes, Z_NO_FLUSH); }
  void finish() { deflate_all({}, Z_FINISH); }

 private:
  void deflate_all(std::string_view bytes, int mode) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer_.data());
      stream_.avail_out = static_cast<uInt>(buffer_.size());
      deflate(&stream_, mode);  // With a valid stream and room for output, it cannot fail.
      out_.write({buffer_.data(), buffer_.size() - stream_.avail_out});
    } while (stream_.avail_out == 0);
  }

  File& out_;
  std::vector<char> buffer_ = std::vector<char>(chunk_size);
  z_stream stream_{};
};

void compress(File& in, File& out) {
  GzipWriter gzip(out);
  std::vector<char> buffer(chunk_size);
  while (const std::size_t count = in.read_some(buffer)) {
    gzip.write({buffer.data(), count});
  }
  gzip.finish();
  out.close();
}

}  // namespace

void archive_segment(FileSystem& files, const std::filesystem::path& segment) {
  const Staged staged(files, segment.parent_path());
  compress(*files.open(segment), *files.create(staged.path()));
  files.sync(staged.path());
  staged.publish(segment.parent_path() / archive_name(segment.filename().native()));
  files.sync(segment.parent_path());
}

}  // namespace ringscribe::detail

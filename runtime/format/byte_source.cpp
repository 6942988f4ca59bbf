#include "format/byte_source.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>
#include <vector>

#include "base/crc32c.hpp"
#include "format/record.hpp"
#include "format/zlib.hpp"

namespace ringscribe::detail {

struct ByteSource::Gzip {
  Gzip() {
    if (inflateInit2(&stream, gzip_window_bits) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Gzip() { inflateEnd(&stream); }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;

  z_stream stream{};
  std::vector<char> input = std::vector<char>(std::size_t{32} << 10);
  bool in_member = false;
  /// Whether it is looking for a place to go on from, after damage.
  bool lost = false;
};

ByteSource::ByteSource(std::unique_ptr<File> file)
    : file_(std::move(file)), info_(file_->info()), end_(info_.size) {
  std::array<char, record_header_size> head{};
  const std::string_view seen(head.data(), read_file(head));
  // A plain file starts with gzip's magic bytes if its first record has 35,615 bytes. So also check
  // that the first bytes are not a valid record header.
  if (seen.starts_with("\x1F\x8B") &&
      masked(best_crc32c()({head.data(), 8})) != load<std::uint32_t>(&head[8])) {
    gzip_ = std::make_unique<Gzip>();
  }
  file_->seek(file_offset_ = 0);
}

ByteSource::ByteSource(ByteSource&&) noexcept = default;
ByteSource& ByteSource::operator=(ByteSource&&) noexcept = default;
ByteSource::~ByteSource() = default;

void ByteSource::select(std::uint64_t begin, std::uint64_t end) {
  if (!gzip_) {
    end_ = std::min(end, info_.size);
    file_->seek(file_offset_ = std::min(begin, end_));
    return;
  }
  gzip_ = std::make_unique<Gzip>();
  damaged_ = cut_short_ = false;
  file_->seek(file_offset_ = 0);
  std::vector<char> passed(std::min<std::uint64_t>(begin, std::size_t{64} << 10));
  for (std::size_t count = 1; begin != 0 && count != 0; begin -= count) {
    count = read({passed.data(), std::min<std::uint64_t>(begin, passed.size())});
  }
}

std::size_t ByteSource::read(std::span<char> buffer) {
  return gzip_ ? inflate_into(buffer) : read_file(buffer);
}

std::string_view ByteSource::fill(std::span<char> buffer) {
  std::size_t have = 0;
  for (std::size_t count = 1; count != 0 && have != buffer.size(); have += count) {
    count = read(buffer.subspan(have));
  }
  return {buffer.data(), have};
}

std::size_t ByteSource::read_file(std::span<char> buffer) {
  const std::size_t wanted = std::min<std::uint64_t>(buffer.size(), end_ - file_offset_);
  const std::size_t count = wanted != 0 ? file_->read_some(buffer.first(wanted)) : 0;
  file_offset_ += count;
  return count;
}

std::size_t ByteSource::inflate_into(std::span<char> buffer) {
  z_stream& stream = gzip_->stream;
  const auto room = static_cast<uInt>(std::min(buffer.size(), std::size_t{1} << 30));
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = room;
  while (stream.avail_out == room) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<const Bytef*>(gzip_->input.data());
      stream.avail_in = static_cast<uInt>(read_file(gzip_->input));
    }
    const bool last = stream.avail_in == 0;
    // Tapes and block copies pad a file with zeros, which gzip itself accepts after a member.
    while (!gzip_->in_member && !gzip_->lost && stream.avail_in != 0 && *stream.next_in == 0) {
      ++stream.next_in;
      --stream.avail_in;
    }
    if (!last && stream.avail_in == 0) {
      continue;
    }
    if (gzip_->lost) {
      gzip_->lost = inflateSync(&stream) != Z_OK;
    } else if (const int result = inflate(&stream, Z_NO_FLUSH); result == Z_STREAM_END) {
      gzip_->in_member = false;
      inflateReset2(&stream, gzip_window_bits);
    } else if (result == Z_MEM_ERROR) {
      throw std::bad_alloc();
    } else if (result != Z_OK && result != Z_BUF_ERROR) {
      damaged_ = gzip_->lost = true;
    } else {
      gzip_->in_member = gzip_->in_member || !last;
    }
    if (last && stream.avail_out == room) {
      cut_short_ = gzip_->in_member;
      break;
    }
  }
  return room - stream.avail_out;
}

}  // namespace ringscribe::detail

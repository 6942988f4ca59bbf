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
  /// Whether it began at an entrance, and whether that has turned out to be none.
  bool entered = false;
  bool misled = false;
  /// Of the next byte that it gives, and of the end of the last block.
  std::uint64_t offset = 0;
  std::uint64_t block_end = 0;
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
  pass_over(begin);
}

void ByteSource::pass_over(std::uint64_t bytes) {
  std::vector<char> passed(std::min<std::uint64_t>(bytes, std::size_t{64} << 10));
  for (std::size_t count = 1; bytes != 0 && count != 0; bytes -= count) {
    count = read({passed.data(), std::min<std::uint64_t>(bytes, passed.size())});
  }
}

void ByteSource::skip_to(std::uint64_t offset, std::span<const Entrance> entrances) {
  if (!gzip_) {
    select(offset, end_);
    return;
  }
  const auto after = std::ranges::upper_bound(entrances, offset, {}, &Entrance::offset);
  if (trusts_entrances_ && after != entrances.begin() && after[-1].offset > gzip_->offset &&
      after[-1].file_offset <= end_) {
    inflateReset2(&gzip_->stream, -MAX_WBITS);
    gzip_->stream.avail_in = 0;
    gzip_->entered = gzip_->in_member = true;
    gzip_->offset = after[-1].offset;
    file_->seek(file_offset_ = after[-1].file_offset);
  }
  pass_over(offset - std::min(offset, gzip_->offset));
}

std::size_t ByteSource::read(std::span<char> buffer) {
  if (!gzip_) {
    return read_file(buffer);
  }
  const std::size_t count = inflate_into(buffer);
  gzip_->offset += count;
  if (!gzip_->misled) {
    return count;
  }
  // What it gave until then is right, since zlib refuses to copy from before its start.
  trusts_entrances_ = false;
  select(gzip_->offset);
  return count != 0 ? count : read(buffer);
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

void ByteSource::inflate_some(std::uint64_t end_of_room, bool last) {
  z_stream& stream = gzip_->stream;
  if (gzip_->lost) {
    gzip_->lost = inflateSync(&stream) != Z_OK;
    return;
  }
  const int result = inflate(&stream, noted_ != nullptr ? Z_BLOCK : Z_NO_FLUSH);
  if (result == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  if (result == Z_STREAM_END) {
    if (std::exchange(gzip_->entered, false)) {
      constexpr std::uint64_t trailer = 8;
      gzip_->misled = stream.avail_in + end_ - file_offset_ != trailer;
      stream.avail_in = 0;
      file_offset_ = end_;
    }
    gzip_->in_member = false;
    inflateReset2(&stream, gzip_window_bits);
  } else if (result != Z_OK && result != Z_BUF_ERROR) {
    gzip_->entered ? gzip_->misled = true : damaged_ = gzip_->lost = true;
  } else {
    gzip_->in_member = gzip_->in_member || !last;
    // A flush is an empty block that ends with its byte. This says so, and that more follow.
    constexpr int between_blocks = 128;
    const std::uint64_t offset = end_of_room - stream.avail_out;
    if (noted_ != nullptr && (stream.data_type & between_blocks) != 0 &&
        std::exchange(gzip_->block_end, offset) == offset && stream.data_type == between_blocks) {
      noted_->push_back({file_offset_ - stream.avail_in, offset});
    }
  }
}

std::size_t ByteSource::inflate_into(std::span<char> buffer) {
  z_stream& stream = gzip_->stream;
  const auto room = static_cast<uInt>(std::min(buffer.size(), std::size_t{1} << 30));
  stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
  stream.avail_out = room;
  while (stream.avail_out == room && !gzip_->misled) {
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
    inflate_some(gzip_->offset + room, last);
    if (last && stream.avail_out == room) {
      cut_short_ = gzip_->in_member;
      break;
    }
  }
  return room - stream.avail_out;
}

}  // namespace ringscribe::detail

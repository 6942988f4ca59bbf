#include "storage/segment_writer.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <system_error>
#include <utility>

#include "encode/events.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

/// Large enough to hide the system call, small enough to stay in the processor's cache.
constexpr std::size_t write_size = std::size_t{256} << 10;

}  // namespace

SegmentWriter::SegmentWriter(FileSystem& files, std::filesystem::path directory,
                             std::uint64_t rotate_bytes, Observer& observer)
    : files_(files),
      directory_(std::move(directory)),
      rotate_bytes_(rotate_bytes != 0 ? rotate_bytes : std::numeric_limits<std::uint64_t>::max()),
      observer_(observer),
      namer_(host_name(), process_id()) {
  for (const std::string& name : files_.list(directory_)) {
    namer_.observe(name);
  }
  start_segment();
}

void SegmentWriter::make_room(std::size_t record_bytes) {
  const auto room_in_segment = [this] {
    const std::uint64_t used = std::max<std::uint64_t>(file_bytes_, header_bytes_);
    return rotate_bytes_ - std::min(used, rotate_bytes_);
  };
  if (buffer_.size() + record_bytes > room_in_segment() && started_ != never) {
    rotate();
  } else if (buffer_.size() + record_bytes > write_size) {
    flush();
  }
  // The buffer grows on demand, so that a thousand quiet runs stay small.
  if (const std::size_t needed = buffer_.size() + record_bytes; needed > buffer_.capacity()) {
    buffer_.set_capacity(needed > write_size ? needed : std::bit_ceil(needed));
  }
  buffer_limit_ = std::min<std::uint64_t>(buffer_.capacity(), room_in_segment());
  started_ = std::min(started_, steady_seconds());
}

void SegmentWriter::flush() {
  if (buffer_.size() == 0) {
    return;
  }
  std::size_t done = 0;
  try {
    start_segment();
    write(buffer_.finish(), done);
    observer_.on_written(buffer_.calls());
  } catch (const std::exception& error) {
    const auto [calls, torn] = buffer_.progress(done);
    observer_.on_written(calls);
    observer_.on_failed(buffer_.calls() - calls, error);
    // Readers give up on a file at a torn record. One that is not torn stays live.
    if (torn || (file_bytes_ != 0 && file_bytes_ < header_bytes_)) {
      finish_file();
    }
  }
  buffer_.clear();
  buffer_limit_ = 0;
  if (buffer_.capacity() > write_size) {
    buffer_.set_capacity(write_size);
  }
}

void SegmentWriter::seal() {
  flush();
  finish_file();
}

void SegmentWriter::rotate() {
  flush();
  started_ = never;
  if (file_bytes_ > header_bytes_) {
    finish_file();
  }
}

std::set<std::filesystem::path> SegmentWriter::take_unsynced() {
  return std::exchange(unsynced_, {});
}

void SegmentWriter::start_segment() {
  if (!file_) {
    create_file();
  }
  if (file_bytes_ == 0) {
    const std::string header = frame_record(file_version_event(unix_seconds()));
    header_bytes_ = header.size();
    std::size_t done = 0;
    write(header, done);
  }
}

void SegmentWriter::create_file() {
  while (!file_) {
    path_ = directory_ / namer_.next(static_cast<std::uint64_t>(unix_seconds()));
    try {
      file_ = files_.create(path_);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::file_exists) {
        throw;
      }
    }
  }
  unsynced_.insert(directory_);
}

void SegmentWriter::finish_file() {
  started_ = never;
  buffer_limit_ = 0;
  file_bytes_ = 0;
  if (const auto file = std::move(file_)) {
    try {
      file->close();
    } catch (const std::exception& error) {
      observer_.on_failed(0, error);
    }
    observer_.on_sealed(path_);
  }
}

void SegmentWriter::write(std::string_view bytes, std::size_t& done) {
  unsynced_.insert(path_);
  while (done < bytes.size()) {
    const std::size_t count = file_->write_some(bytes.substr(done));
    done += count;
    file_bytes_ += count;
  }
}

}  // namespace ringscribe::detail

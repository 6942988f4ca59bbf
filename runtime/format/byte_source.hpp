#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// A file's bytes as they were when it was opened, decompressed if it is gzip. I/O errors throw.
class ByteSource {
 public:
  /// A place in a gzip file where decompression may be able to begin, as after a full flush.
  struct Entrance {
    std::uint64_t file_offset;
    std::uint64_t offset;
  };

  explicit ByteSource(std::unique_ptr<File> file);
  ByteSource(ByteSource&&) noexcept;
  ByteSource& operator=(ByteSource&&) noexcept;
  ~ByteSource();

  /// Returns 0 at the end. It goes on after damage to a gzip stream, if it can.
  std::size_t read(std::span<char> buffer);
  /// Reads less than the buffer holds only at the end.
  std::string_view fill(std::span<char> buffer);
  /// Calls `visit(std::string_view)` on successive pieces of all that is left.
  template <class Visit>
  void for_each_piece(Visit visit) {
    std::vector<char> buffer(std::size_t{256} << 10);
    while (const std::size_t count = read(buffer)) {
      visit(std::string_view(buffer.data(), count));
    }
  }
  /// Restarts reading, to give the bytes from `begin` up to `end`. A gzip file ignores `end`.
  void select(std::uint64_t begin, std::uint64_t end = std::numeric_limits<std::uint64_t>::max());
  /// Goes on to a later offset. If one of the `entrances` lets it down, it takes the long way.
  void skip_to(std::uint64_t offset, std::span<const Entrance> entrances);
  /// From now on, it adds those that it passes.
  void note_entrances(std::vector<Entrance>& entrances) noexcept { noted_ = &entrances; }

  [[nodiscard]] const FileInfo& info() const noexcept { return info_; }
  [[nodiscard]] bool compressed() const noexcept { return gzip_ != nullptr; }
  /// False if the bytes are known to end before `offset`.
  [[nodiscard]] bool may_reach(std::uint64_t offset) const noexcept {
    return gzip_ || offset <= end_;
  }
  /// The read position in the file on disk, which for gzip counts compressed bytes.
  [[nodiscard]] std::uint64_t file_offset() const noexcept { return file_offset_; }

  // These describe a gzip stream, and are valid once it has been read to its end.
  [[nodiscard]] bool damaged() const noexcept { return damaged_; }
  [[nodiscard]] bool cut_short() const noexcept { return cut_short_; }

 private:
  struct Gzip;

  std::size_t read_file(std::span<char> buffer);
  std::size_t inflate_into(std::span<char> buffer);
  /// One call of zlib. `end_of_room` is the offset that its output may reach, and `last` says that
  /// the file has no more.
  void inflate_some(std::uint64_t end_of_room, bool last);
  void pass_over(std::uint64_t bytes);

  std::unique_ptr<File> file_;
  FileInfo info_;
  std::uint64_t file_offset_ = 0;
  std::uint64_t end_;
  std::unique_ptr<Gzip> gzip_;
  std::vector<Entrance>* noted_ = nullptr;
  bool trusts_entrances_ = true;
  bool damaged_ = false;
  bool cut_short_ = false;
};

}  // namespace ringscribe::detail

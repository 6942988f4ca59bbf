#include "job/disk_shelf.hpp"

#include <bit>
#include <system_error>

#include "os/clock.hpp"

namespace ringscribe::detail {
namespace {

/// Sizes are rounded up by an eighth at most, so that room fits again.
std::size_t room_for(std::size_t size) noexcept {
  const std::size_t grain = std::max<std::size_t>(std::bit_floor(size) / 8, 512);
  return (size + grain - 1) / grain * grain;
}

}  // namespace

std::optional<Shelf::Spot> DiskShelf::put(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (steady_seconds() < next_try_) {
    return std::nullopt;
  }
  try {
    if (!file_) {
      file_ = std::make_unique<ScratchFile>(
          directory_.empty() ? std::filesystem::temp_directory_path() : directory_);
    }
    std::vector<std::uint64_t>& free = free_[room_for(bytes.size())];
    const Spot spot{free.empty() ? end_ : free.back(), bytes.size()};
    file_->write(spot.offset, bytes);
    free.empty() ? void(end_ += room_for(bytes.size())) : free.pop_back();
    ++spots_;
    return spot;
  } catch (const std::system_error&) {
    directory_.clear();
    next_try_ = steady_seconds() + 0.1;
    return std::nullopt;
  }
}

std::string DiskShelf::get(const Spot& spot) {
  std::string bytes(spot.size, '\0');
  const std::scoped_lock lock(mutex_);
  file_->read(spot.offset, bytes);
  return bytes;
}

void DiskShelf::drop(const Spot& spot) noexcept {
  const std::scoped_lock lock(mutex_);
  free_[room_for(spot.size)].push_back(spot.offset);
  // A small file is kept for the next time, and a large one gives its space back.
  if (--spots_ == 0 && end_ > usual_shelf_bytes) {
    file_.reset();
    free_.clear();
    end_ = 0;
  }
}

}  // namespace ringscribe::detail

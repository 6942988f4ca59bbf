#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "curve/shelf.hpp"
#include "os/scratch_file.hpp"

namespace ringscribe::detail {

/// A shelf in a file with no name, which is made when it is first needed.
class DiskShelf final : public Shelf {
 public:
  /// The file lies in `directory`, or else where temporary files do.
  explicit DiskShelf(std::size_t most_bytes, std::filesystem::path directory = {})
      : Shelf(most_bytes), directory_(std::move(directory)) {}

  std::optional<Spot> put(std::string_view bytes) override;
  std::string get(const Spot& spot) override;
  void drop(const Spot& spot) noexcept override;

 private:
  std::filesystem::path directory_;
  std::mutex mutex_;
  std::unique_ptr<ScratchFile> file_;
  std::uint64_t end_ = 0;
  std::size_t spots_ = 0;
  /// The offsets that can be used again, by their room.
  std::map<std::size_t, std::vector<std::uint64_t>> free_;
  /// After a failure, in steady seconds.
  double next_try_ = 0;
};

/// For those who fold with no writer, whose `merge_bytes` would say.
inline constexpr std::size_t usual_shelf_bytes = std::size_t{64} << 20;

}  // namespace ringscribe::detail

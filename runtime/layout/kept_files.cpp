#include "layout/kept_files.hpp"

#include <algorithm>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace ringscribe::detail {

class KeptFiles::OpenCopy final : public File {
 public:
  explicit OpenCopy(std::shared_ptr<const Copy> copy) : copy_(std::move(copy)) {}

  std::size_t write_some(std::string_view /*bytes*/) override {
    throw std::logic_error("the file is open for reading");
  }
  std::size_t read_some(std::span<char> buffer) override {
    const std::size_t count = copy_->bytes.copy(buffer.data(), buffer.size(), offset_);
    offset_ += count;
    return count;
  }
  void seek(std::uint64_t offset) override {
    offset_ = std::min<std::uint64_t>(offset, copy_->bytes.size());
  }
  FileInfo info() override { return copy_->info; }
  void close() override {}

 private:
  std::shared_ptr<const Copy> copy_;
  std::size_t offset_ = 0;
};

std::unique_ptr<File> KeptFiles::open(const std::filesystem::path& path, const FileInfo& info) {
  if (info.size >= room_ / 8) {
    return files_.open_if_present(path);
  }
  if (const auto kept = copies_.find(path.native());
      kept != copies_.end() && kept->second->info == info) {
    return std::make_unique<OpenCopy>(kept->second);
  }
  auto file = files_.open_if_present(path);
  if (!file || file->info() != info) {
    return file;
  }
  const auto copy = std::make_shared<Copy>(Copy{info, std::string(info.size, '\0')});
  for (std::span<char> rest = copy->bytes; !rest.empty();) {
    const std::size_t count = file->read_some(rest);
    if (count == 0) {
      file->seek(0);
      return file;
    }
    rest = rest.subspan(count);
  }
  // Nothing says when a file is gone, so all are forgotten together.
  constexpr std::size_t cost_of_an_entry = 512;
  if (used_ + info.size > room_) {
    copies_.clear();
    used_ = 0;
  }
  used_ += info.size + cost_of_an_entry;
  copies_[path.native()] = copy;
  return std::make_unique<OpenCopy>(copy);
}

}  // namespace ringscribe::detail

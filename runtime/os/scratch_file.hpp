#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "os/descriptor.hpp"

namespace ringscribe::detail {

/// A file with no name, which goes with its process. Failures throw `std::system_error`.
class ScratchFile {
 public:
  explicit ScratchFile(const std::filesystem::path& directory);

  void write(std::uint64_t offset, std::string_view bytes);
  void read(std::uint64_t offset, std::span<char> bytes);

 private:
  std::filesystem::path directory_;
  Descriptor file_;
};

}  // namespace ringscribe::detail

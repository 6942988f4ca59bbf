#pragma once

// The benchmarks use this too, so it needs neither GoogleTest nor a source file.

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace ringscribe::test {

/// A new directory under TMPDIR. The destructor removes it with all that it holds.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string pattern = std::filesystem::temp_directory_path() / "ringscribe-XXXXXX";
    if (::mkdtemp(pattern.data()) == nullptr) {
      throw std::runtime_error("cannot create " + pattern);
    }
    path_ = pattern;
  }
  ~TemporaryDirectory() { std::filesystem::remove_all(path_); }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const noexcept { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ringscribe::test

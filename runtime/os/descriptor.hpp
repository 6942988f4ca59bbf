#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Throws `std::system_error`, saying that `action` cannot be done to `path`.
[[noreturn]] void fail_on(int error, std::string_view action, const std::filesystem::path& path);

/// Runs a system call until no signal interrupts it, and throws if it fails.
template <class SystemCall>
auto checked_call(std::string_view action, const std::filesystem::path& path, SystemCall call) {
  for (;;) {
    if (const auto result = call(); result >= 0) {
      return result;
    }
    if (errno != EINTR) {
      fail_on(errno, action, path);
    }
  }
}

FileInfo info_of(const struct stat& status) noexcept;

/// A file of the local disk. It closes on exec.
class Descriptor final : public File {
 public:
  /// `action` is for the error, and `flags` are those of `open`.
  Descriptor(std::filesystem::path path, std::string_view action, int flags);
  /// Takes over an open descriptor.
  Descriptor(std::filesystem::path path, int number) : path_(std::move(path)), number_(number) {}
  ~Descriptor() override { abandon(); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  std::size_t write_some(std::string_view bytes) override;
  std::size_t read_some(std::span<char> buffer) override;
  void seek(std::uint64_t offset) override;
  FileInfo info() override;
  void close() override;
  std::unique_ptr<File> duplicate() override;
  void sync() override;
  [[nodiscard]] bool is_scarce() const override { return is_scarce_; }
  /// Closes it without a word of errors.
  void abandon() noexcept;

  /// -1 once it is closed.
  [[nodiscard]] int number() const noexcept { return number_; }

 private:
  std::filesystem::path path_;
  int number_;
  bool is_scarce_ = false;
};

}  // namespace ringscribe::detail

#include "os/descriptor.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <string>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"

namespace ringscribe::detail {

void fail_on(int error, std::string_view action, const std::filesystem::path& path) {
  throw std::system_error(error, std::generic_category(),
                          "cannot " + std::string(action) + " " + quote_path(path.native()));
}

FileInfo info_of(const struct stat& status) noexcept {
  using Type = FileInfo::Type;
  const Type unless_regular = S_ISDIR(status.st_mode) ? Type::directory : Type::other;
  return {S_ISREG(status.st_mode) ? Type::file : unless_regular,
          static_cast<std::uint64_t>(status.st_size),
          static_cast<double>(status.st_mtim.tv_sec) +
              (static_cast<double>(status.st_mtim.tv_nsec) * 1e-9),
          status.st_ino, status.st_nlink};
}

Descriptor::Descriptor(std::filesystem::path path, std::string_view action, int flags)
    : path_(std::move(path)), number_(checked_call(action, path_, [&] {
        return ::open(path_.c_str(), flags | O_CLOEXEC, 0666);
      })) {
  // The kernel gives out the lowest free number, so at least that many are in use. Three quarters
  // of the limit are left to the program.
  constexpr int always_plenty = 16;
  rlimit limit{};
  is_scarce_ = number_ > always_plenty && ::getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
               static_cast<rlim_t>(number_) > limit.rlim_cur / 4;
}

std::size_t Descriptor::write_some(std::string_view bytes) {
  const auto count =
      checked_call("write", path_, [&] { return ::write(number_, bytes.data(), bytes.size()); });
  if (count == 0) {
    fail_on(EIO, "write", path_);
  }
  return static_cast<std::size_t>(count);
}

std::size_t Descriptor::read_some(std::span<char> buffer) {
  return static_cast<std::size_t>(
      checked_call("read", path_, [&] { return ::read(number_, buffer.data(), buffer.size()); }));
}

void Descriptor::seek(std::uint64_t offset) {
  checked_call("seek in", path_,
               [&] { return ::lseek(number_, static_cast<off_t>(offset), SEEK_SET); });
}

FileInfo Descriptor::info() {
  struct stat status{};
  checked_call("examine", path_, [&] { return ::fstat(number_, &status); });
  return info_of(status);
}

void Descriptor::close() {
  // Linux frees the descriptor even when interrupted, so this is never retried.
  if (::close(std::exchange(number_, -1)) != 0 && errno != EINTR) {
    fail_on(errno, "close", path_);
  }
}

std::unique_ptr<File> Descriptor::duplicate() {
  return std::make_unique<Descriptor>(
      path_, checked_call("flush", path_, [&] { return ::fcntl(number_, F_DUPFD_CLOEXEC, 0); }));
}

void Descriptor::sync() {
  checked_call("sync", path_, [&] { return ::fsync(number_); });
}

void Descriptor::abandon() noexcept {
  if (number_ >= 0) {
    ::close(std::exchange(number_, -1));
  }
}

}  // namespace ringscribe::detail

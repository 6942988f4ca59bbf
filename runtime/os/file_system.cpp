#include "os/file_system.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

#include "encode/escape.hpp"
#include "encode/utf8.hpp"

namespace ringscribe::detail {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(int error, std::string_view action, const fs::path& path) {
  throw std::system_error(error, std::generic_category(),
                          "cannot " + std::string(action) + " " + quote(path.native()));
}

/// Runs a system call until no signal interrupts it, and throws if it fails.
template <class SystemCall>
auto checked(std::string_view action, const fs::path& path, SystemCall call) {
  for (;;) {
    if (const auto result = call(); result >= 0) {
      return result;
    }
    if (errno != EINTR) {
      fail(errno, action, path);
    }
  }
}

class LocalFile final : public File {
 public:
  LocalFile(fs::path path, std::string_view action, int flags)
      : path_(std::move(path)), descriptor_(checked(action, path_, [&] {
          return ::open(path_.c_str(), flags | O_CLOEXEC, 0666);
        })) {}

  ~LocalFile() override {
    if (descriptor_ >= 0) {
      ::close(descriptor_);
    }
  }
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;

  std::size_t write_some(std::string_view bytes) override {
    const auto count =
        checked("write", path_, [&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    if (count == 0) {
      fail(EIO, "write", path_);
    }
    return static_cast<std::size_t>(count);
  }

  std::size_t read_some(std::span<char> buffer) override {
    return static_cast<std::size_t>(
        checked("read", path_, [&] { return ::read(descriptor_, buffer.data(), buffer.size()); }));
  }

  void close() override {
    // Linux frees the descriptor even when interrupted, so this is never retried.
    if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
      fail(errno, "close", path_);
    }
  }

  void sync() {
    checked("sync", path_, [&] { return ::fsync(descriptor_); });
  }

  [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

 private:
  fs::path path_;
  int descriptor_;
};

class LocalLock final : public DirectoryLock {
 public:
  explicit LocalLock(const fs::path& directory)
      : file_(directory, "open", O_RDONLY | O_DIRECTORY) {}
  // Closing would not do: a forked child shares the descriptor, and would keep the lock.
  ~LocalLock() override { ::flock(file_.descriptor(), LOCK_UN); }
  LocalLock(const LocalLock&) = delete;
  LocalLock& operator=(const LocalLock&) = delete;

  bool take() {
    return ::flock(file_.descriptor(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
  }

 private:
  LocalFile file_;
};

void copy_tree(const fs::path& from, const fs::path& to, const fs::path& except, Copied& copied) {
  const bool top = copied.paths.empty();
  if (fs::is_regular_file(from)) {
    fs::copy_file(from, to);
    ++copied.files;
    copied.bytes += fs::file_size(to);
    copied.paths.push_back(to);
  } else if (!top && fs::is_symlink(from)) {
    fs::copy_symlink(from, to);
  } else if (!fs::is_directory(from)) {
    fail(fs::exists(from) ? ENOTSUP : ENOENT, "copy", from);
  } else if (!fs::equivalent(from, except)) {
    fs::create_directory(to);
    copied.paths.push_back(to);
    for (const auto& entry : fs::directory_iterator(from)) {
      copy_tree(entry, to / hide_from_tensorboard(entry.path().filename()), except, copied);
    }
  }
}

class LocalFileSystem final : public FileSystem {
 public:
  std::vector<fs::path> create_directories(const fs::path& directory) override {
    std::vector<fs::path> created;
    fs::path partial;
    for (const fs::path& part : directory) {
      partial /= part;
      if (::mkdir(partial.c_str(), 0777) == 0) {
        created.push_back(partial);
        continue;
      }
      const int error = errno;
      if (std::error_code ignored; !fs::is_directory(partial, ignored)) {
        fail(error == EEXIST ? ENOTDIR : error, "create the directory", partial);
      }
    }
    return created;
  }

  std::vector<std::string> list(const fs::path& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(directory, error); !error && entry != end(entry);
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) {
      fail(error.value(), "list", directory);
    }
    return names;
  }

  std::unique_ptr<DirectoryLock> try_lock(const fs::path& directory) override {
    auto lock = std::make_unique<LocalLock>(directory);
    return lock->take() ? std::move(lock) : nullptr;
  }

  std::unique_ptr<File> create(const fs::path& path) override {
    return std::make_unique<LocalFile>(path, "create", O_WRONLY | O_CREAT | O_EXCL);
  }

  std::unique_ptr<File> open(const fs::path& path) override {
    return std::make_unique<LocalFile>(path, "open", O_RDONLY);
  }

  std::unique_ptr<File> append(const fs::path& path) override {
    return std::make_unique<LocalFile>(path, "open", O_WRONLY | O_CREAT | O_APPEND);
  }

  Copied copy(const fs::path& from, const fs::path& to, const fs::path& except) override {
    Copied copied;
    copy_tree(from, to, except, copied);
    return copied;
  }

  void symlink(const fs::path& target, const fs::path& link) override {
    checked("create the link", link, [&] { return ::symlink(target.c_str(), link.c_str()); });
  }

  void sync(const fs::path& path) override { LocalFile(path, "sync", O_RDONLY).sync(); }

  void rename(const fs::path& from, const fs::path& to) override {
    checked("rename", from, [&] { return std::rename(from.c_str(), to.c_str()); });
  }

  void discard(const fs::path& path) noexcept override {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

}  // namespace

std::shared_ptr<FileSystem> local_file_system() { return std::make_shared<LocalFileSystem>(); }

}  // namespace ringscribe::detail

#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "handles/runtime_access.hpp"
#include "os/file_system.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {

/// A runtime whose writers can be killed: from then on, nothing that they write reaches the disk.
class MortalRuntime {
 public:
  void kill(const Writer& writer) const {
    disk_->dead = true;
    writer.close(std::chrono::seconds(0));
    // The close goes on without its caller. It frees the lock, and may call handlers after that.
    EXPECT_TRUE(eventually([&] { return !disk_->is_locked(writer.directory()); }));
    writer.close();
  }

  [[nodiscard]] const Runtime& runtime() const noexcept { return runtime_; }

 private:
  struct Disk final : detail::FileSystem {
    class MortalFile final : public detail::File {
     public:
      MortalFile(std::unique_ptr<File> real, const Disk& disk)
          : real_(std::move(real)), disk_(disk) {}

      std::size_t write_some(std::string_view bytes) override {
        return disk_.dead ? bytes.size() : real_->write_some(bytes);
      }
      std::size_t read_some(std::span<char> buffer) override { return real_->read_some(buffer); }
      void seek(std::uint64_t offset) override { real_->seek(offset); }
      detail::FileInfo info() override { return real_->info(); }
      void close() override { real_->close(); }

     private:
      std::unique_ptr<File> real_;
      const Disk& disk_;
    };

    std::unique_ptr<detail::File> create(const Path& path) override {
      return std::make_unique<MortalFile>(FileSystem::create(path), *this);
    }

    std::atomic<bool> dead{false};
  };

  std::shared_ptr<Disk> disk_ = std::make_shared<Disk>();
  Runtime runtime_ =
      detail::RuntimeAccess::start({.ring_bytes = 1U << 16U, .encoder_threads = 1}, disk_);
};

}  // namespace ringscribe::test

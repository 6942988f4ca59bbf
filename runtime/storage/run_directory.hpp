#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "format/file_names.hpp"
#include "os/file_system.hpp"
#include "storage/artifact_versions.hpp"
#include "storage/projector_config.hpp"

namespace ringscribe::detail {

/// How often a writer makes sure that it still has its directory, and files in it.
inline constexpr double seconds_between_looks = 1;

/// The one owner of a writer's directory: its path, and the lock that keeps other writers out. With
/// two live files in one directory, TensorBoard's Python loader follows only one, and its default
/// loader lets them erase each other's points.
///
/// Whatever writes into the run asks `hold` for the path first. So when the run is deleted and
/// another writer takes its name, all of this writer's files move together. Thread-safe.
class RunDirectory {
 public:
  using Path = std::filesystem::path;

  /// One directory that the writer has, or once had. It lives as long as this object.
  struct Claim {
    Path path;
    std::uint64_t identity = 0;
    const Claim* previous = nullptr;
    WriterMarker marker = {};
  };

  /// Where a writer goes.
  struct Wish {
    Path wanted;
    /// Where it goes if `wanted` is taken, before `writer-2` is tried. Empty for nowhere.
    Path instead = {};
    /// Whether it goes there even if `wanted` is free.
    bool goes_back = false;
    /// Whether it takes `wanted` from a writer that has no files left there.
    bool takes_cleared = false;
    /// Whether a failure to make the directory is left to `hold`.
    bool lazily = false;
  };

  /// Claims what is wished, or else a free one of the sub-runs `writer-2`, `writer-3` and
  /// so on. Without `locked`, it only creates the directory. Throws `std::system_error`.
  RunDirectory(FileSystem& files, Wish wish, bool locked);

  /// Null if another writer has the directory.
  static std::shared_ptr<RunDirectory> claim_if_free(FileSystem& files, const Path& path);

  /// Whether a writer before this one had left the directory without closing it.
  [[nodiscard]] bool found_unclosed() const noexcept { return found_unclosed_; }
  [[nodiscard]] bool exists() const noexcept;
  /// Moves into the wanted directory, and tells its writers that they must leave it.
  void take_over();
  /// Whether a later writer has told this one so. Its next `hold` goes to a sub-run.
  [[nodiscard]] bool is_taken() const noexcept;
  /// Whether it has taken the directory, and `hold` has yet to get the lock.
  [[nodiscard]] bool lacks_lock() const noexcept { return usurps_.load(); }
  [[nodiscard]] const Path& wanted() const noexcept { return wanted_; }
  /// The latest claim. Takes no lock, so a forked child may ask.
  [[nodiscard]] const Claim& claim() const noexcept {
    return *latest_.load(std::memory_order_acquire);
  }
  [[nodiscard]] const Path& path() const noexcept { return claim().path; }

  /// Makes sure that the directory is still this writer's, and claims another if it is not. Throws
  /// if none can be made.
  const Claim& hold();
  /// Whether the directory at the claim's path is still the one that was claimed.
  bool still_has(const Claim& claim);
  /// The same, and it has not been let go of.
  bool is_held(const Claim& claim);
  /// If no event file is left in the directory, lets another writer have it until the next `hold`.
  void let_go_if_cleared();

  /// Takes the names in the latest claim's directory. It removes the markers of writers that have
  /// died, and makes this writer's again if somebody has removed it.
  void tidy_markers(std::span<const std::string> names);

  /// Whether a file lies in a directory that the writer has, or once had.
  [[nodiscard]] bool contains(const Path& file) const { return claim_around(file) != nullptr; }
  /// Where such a file belongs now. Any other file stays where it is.
  [[nodiscard]] Path follow(const Path& file) const;

  /// Only for its writer's strand.
  ProjectorConfig& projector_config() noexcept { return projector_config_; }
  /// Only for the writer's copies, which run one at a time.
  ArtifactVersions& artifact_versions() noexcept { return artifact_versions_; }

  /// Called before an artifact or an embedding is written. A spool sets it, and throws if it is
  /// full.
  std::function<void()> check_room = [] {};

  /// The directories that got a new entry from a claim since the last call.
  std::vector<Path> take_changed();
  /// Says that the run is closed, and lets other writers have the directory.
  void release();

 private:
  struct Held {};

  RunDirectory(Held /*tag*/, FileSystem& files, const Path& path, std::unique_ptr<Lock> lock);
  std::unique_ptr<Lock> lock_or_wait(const Path& path);
  void claim_first_free(Path first);
  /// Returns whether it has got the wanted directory.
  bool claim_if_cleared();
  void tell_writers_to_leave(bool only_with_lock = false);
  void move_in(Path path);
  void leave();
  [[nodiscard]] bool is_intact(const Claim& claim) const;
  [[nodiscard]] const Claim* claim_around(const Path& file) const;

  FileSystem& files_;
  const Path wanted_;
  const Path instead_;
  const bool locked_;
  /// The release in `claim_first_free` pairs with the acquire in `claim`.
  std::atomic<const Claim*> latest_{nullptr};
  ProjectorConfig projector_config_{files_};
  ArtifactVersions artifact_versions_{files_};

  std::mutex mutex_;
  std::deque<Claim> claims_;
  /// That of the latest claim. Null once it is released or lost.
  std::unique_ptr<Lock> lock_;
  std::vector<Path> changed_;
  bool released_ = false;
  bool found_unclosed_ = false;
  /// Whether the latest claim has this writer's markers.
  bool moved_in_ = false;
  /// Whether it has taken the directory from a writer that still has the lock.
  std::atomic<bool> usurps_{false};
};

}  // namespace ringscribe::detail

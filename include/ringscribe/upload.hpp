#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/status.hpp"

namespace ringscribe {

/// Where a run is uploaded to, such as a folder of a bucket. Names are relative to that folder, and
/// have `/` between their parts. The runtime calls it from several threads of its own. A method
/// that fails throws a `std::exception`, whose text is shown to the user, and is called again
/// later. A `std::system_error` of `std::errc::operation_canceled` says that waiting for it is of
/// no use.
class RINGSCRIBE_API Store {
 public:
  virtual ~Store() = default;

  /// Names the store in messages, so it must hold no credentials.
  [[nodiscard]] virtual std::string location() const = 0;
  /// The files and folders directly in a folder, which is `""` for the top. A folder that does not
  /// exist has none.
  virtual std::vector<std::string> list(const std::string& folder) = 0;
  /// The content of an object that `list` has shown. It is asked for small objects, and after an
  /// interrupted upload for the object that was being sent.
  virtual std::string get(const std::string& name) = 0;
  /// Makes the object the first `size` bytes of `file`, and returns when they are safe. If the
  /// object exists, its first `unchanged` bytes are right already, so a store that can append need
  /// not send them. A reader must never find the object with fewer than those. So a request that
  /// has timed out must not replace a later one: write in place, or on a condition.
  virtual void put(const std::string& name, const std::filesystem::path& file, std::uint64_t size,
                   std::uint64_t unchanged) = 0;
  /// Tells apart stores that have one location, as an endpoint does for buckets of one name. It is
  /// kept in the spool and shown in messages, so it must hold no credentials.
  [[nodiscard]] virtual std::string service() const { return {}; }
};

/// A store in another directory, such as a slow mount. It is created with the first upload.
RINGSCRIBE_API std::shared_ptr<Store> mirror_to(const std::filesystem::path& directory);

/// With a store, a writer's directory is only a spool: files leave it once they are uploaded. It is
/// made private, and is refused if others can write to it or if it holds files for another store.
/// `sync` and `close` wait for the store. So does `flush`, unless the store is failing or the last
/// flush was less than a second ago. The store gets plain event files, so `compression` and
/// `disk_budget` give a warning and have no effect.
struct UploadOptions {
  std::shared_ptr<Store> store = {};
  /// How often the live file is uploaded without a flush, if it has grown.
  std::chrono::duration<double> interval = std::chrono::seconds(30);
  /// How long `sync` and `close` wait for a store that takes nothing, before they return an error.
  /// A timeout that is given to them takes its place.
  std::chrono::duration<double> patience = std::chrono::seconds(30);
  /// The size at which the live file is sealed at the latest, from 1 KiB.
  std::uint64_t tail_bytes = std::uint64_t{16} << 20;
  /// When this much waits for the store, the spool acts as a full disk. From 64 KiB. Events count
  /// apart from artifacts and embeddings, so that a large checkpoint cannot crowd them out.
  std::uint64_t spool_bytes = std::uint64_t{4} << 30;
  /// The directory that stands for the top of the store, if that is above the writer's.
  std::filesystem::path root = {};
};

/// Uploads what writers have left in a spool and its sub-runs, without retrying. It leaves alone a
/// run whose writer is still open, and returns `std::errc::device_or_resource_busy` for it. The
/// store may have another location than the writers' had, but not theirs at another service.
RINGSCRIBE_API Status finish_upload(const std::filesystem::path& spool,
                                    const std::shared_ptr<Store>& store);

}  // namespace ringscribe

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "os/file_system.hpp"
#include "upload/destination.hpp"
#include "upload/journal.hpp"
#include "upload/spool.hpp"

namespace ringscribe::detail {

/// Uploads what lies beside a spool's events: artifacts, embeddings and other files. One thread at
/// a time, except for `next_version`.
class SideUploads {
 public:
  using Path = std::filesystem::path;

  SideUploads(FileSystem& files, Path directory, Destination& destination);

  /// Finds out which versions of artifacts the store has.
  void learn_versions();
  /// The first number for an artifact's folder that is not known to be taken in the store.
  std::int64_t next_version(const std::string& artifact);

  using PutFile = std::function<void(const Path& object, const Path& file, std::uint64_t size)>;

  struct Occasion {
    /// Otherwise a large file that has grown only a little waits.
    bool everything;
    /// The spool's writer has closed.
    bool last;
    /// The run has gone on elsewhere, so the aliases that the store has are the newer ones.
    bool superseded;
  };

  /// Files, which may be large, go through `put`.
  void send(Journal& journal, Occasion occasion, const PutFile& put);
  /// Whether the last `send` has left a file for later.
  [[nodiscard]] bool has_put_off() const noexcept { return put_off_; }
  std::vector<std::string> take_warnings();
  void put_text(const Path& object, const std::string& text);

 private:
  /// Chooses the version's name in the store, anew until a file of it is known to be there.
  std::string claim_name(const Journal& journal, const Path& version);
  void send_version(Journal& journal, const Path& version, const PutFile& put);
  void send_alias(const Path& alias, const std::string& version, bool superseded);
  void send_embedding_file(const Path& path, const PutFile& put);
  void send_config(const std::string& config);
  void send_other(Journal& journal, const Path& path, bool everything, const PutFile& put);
  /// Whether the object is the file with more after it, as when this spool is an old copy.
  bool has_gone_on(const Path& object, const Path& path);
  /// Removes a file or a link, unless the writer has put another in its place since `is_same` held.
  template <class IsSame>
  void remove_unless_replaced(const Path& path, IsSame is_same);
  void tidy(const SpoolContents& contents, bool last);

  FileSystem& files_;
  Path directory_;
  Destination& destination_;
  std::string sent_config_;
  /// The versions that got another name in the store, by their folder in the spool.
  std::map<Path, std::string> renumbered_;
  /// The files that have been sent of a version that is not complete.
  std::set<Path> sent_of_version_;
  /// The files that stay in the spool, whose objects are known to hold nothing newer.
  std::set<Path> current_;
  bool put_off_ = false;
  std::vector<std::string> warnings_;

  std::mutex mutex_;
  /// By artifact. The mutex guards it.
  std::map<std::string, std::int64_t> next_versions_;
};

}  // namespace ringscribe::detail

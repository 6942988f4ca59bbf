#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// The file that lists a run's embeddings for TensorBoard's projector. Use it from one thread at a
/// time.
///
/// The projector shows nothing if the file does not parse, so no entry may ever be half there. Yet
/// replacing the file for each entry would cost as much as all entries before it. So an entry is
/// appended as a comment, and then made to count by a change of its first byte:
///
///     #mbeddings { tensor_name: "words:00007" ... }
///     embeddings { tensor_name: "words:00007" ... }
///
/// An entry that has been replaced becomes a comment in the same way.
class ProjectorConfig {
 public:
  static constexpr const char* file_name = "projector_config.pbtxt";

  explicit ProjectorConfig(FileSystem& files) : files_(files) {}

  /// Adds an entry, in place of an earlier one of that tensor's name. What others have put in the
  /// file stays. `fields` are the entry's other fields, on one line. If this throws, the file still
  /// parses and has its earlier entries.
  void put(const std::filesystem::path& run, const std::string& tensor_name,
           const std::string& fields);

  /// Both texts in one. Of two entries for one tensor, the later stays.
  static std::string joined(std::string earlier, const std::string& later);

 private:
  struct Entry {
    std::uint64_t offset = 0;
    std::string line;
  };

  /// Returns false if the file must be replaced instead.
  bool edit(const std::filesystem::path& path, const std::string& line);
  void replace(const std::filesystem::path& path, const std::string& line);

  FileSystem& files_;
  /// The file as this object left it. The members below hold only while it is still so.
  std::optional<FileInfo> left_;
  /// By the start of the line, up to the end of the tensor's name.
  std::map<std::string, Entry, std::less<>> entries_;
  /// Of the entries that have become comments.
  std::uint64_t replaced_bytes_ = 0;
};

}  // namespace ringscribe::detail

#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <unordered_map>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// Opens files for reading, and keeps the bytes of the small ones for the next time. Compression
/// reads each preview up to three times in a pass, and a section at a time, and the system calls
/// for that would cost more than all the rest.
class KeptFiles {
 public:
  /// It keeps at most `room` bytes, which may be 0.
  KeptFiles(FileSystem& files, std::size_t room) : files_(files), room_(room) {}

  /// `info` is what is at the path now. Null if the file has gone since.
  std::unique_ptr<File> open(const std::filesystem::path& path, const FileInfo& info);

 private:
  struct Copy {
    FileInfo info;
    std::string bytes;
  };
  class OpenCopy;

  FileSystem& files_;
  std::size_t room_;
  std::size_t used_ = 0;
  std::unordered_map<std::string, std::shared_ptr<const Copy>> copies_;
};

}  // namespace ringscribe::detail

#include "os/scratch_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

namespace ringscribe::detail {

ScratchFile::ScratchFile(const std::filesystem::path& directory)
    : directory_(directory),
      file_(directory, checked_call("make a file in", directory, [&] {
              return ::open(directory.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
            })) {}

void ScratchFile::write(std::uint64_t offset, std::string_view bytes) {
  file_.seek(offset);
  file_.write(bytes);
}

void ScratchFile::read(std::uint64_t offset, std::span<char> bytes) {
  for (file_.seek(offset); !bytes.empty();) {
    const std::size_t count = file_.read_some(bytes);
    if (count == 0) {
      fail_on(EIO, "read a file in", directory_);
    }
    bytes = bytes.subspan(count);
  }
}

}  // namespace ringscribe::detail

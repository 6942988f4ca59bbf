#include "os/clone.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "os/descriptor.hpp"

namespace ringscribe::detail {

std::uint64_t clone_or_copy(const std::filesystem::path& from, const std::filesystem::path& to) {
  Descriptor source(from, "copy", O_RDONLY);
  struct stat status{};
  checked_call("examine", from, [&] { return ::fstat(source.number(), &status); });
  Descriptor copy(to, checked_call("create", to, [&] {
                    return ::open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                  status.st_mode & 0777U);
                  }));
  // FICLONE, whose header <linux/fs.h> conflicts with <sys/mount.h>.
  constexpr auto clone_request = _IOW(0x94, 9, int);
  std::uint64_t size = 0;
  if (::ioctl(copy.number(), clone_request, source.number()) == 0) {
    size = copy.info().size;
  } else {
    std::vector<char> buffer(
        static_cast<std::size_t>(std::clamp<off_t>(status.st_size, 4096, 1 << 18)));
    while (const std::size_t count = source.read_some(buffer)) {
      copy.write({buffer.data(), count});
      size += count;
    }
  }
  copy.close();
  return size;
}

}  // namespace ringscribe::detail

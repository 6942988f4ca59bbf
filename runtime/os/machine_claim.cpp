#include "os/machine_claim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <functional>

namespace ringscribe::detail {

MachineClaim::MachineClaim(const std::string& name)
    : path_("/dev/shm/ringscribe-" + std::to_string(::geteuid()) + '-' +
            std::to_string(std::hash<std::string>()(name))) {}

MachineClaim::~MachineClaim() {
  if (held_) {
    ::unlink(path_.c_str());
  }
}

bool MachineClaim::has_it() {
  if (held_) {
    return true;
  }
  const int number = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (number < 0) {
    return true;
  }
  auto file = std::make_unique<Descriptor>(path_, number);
  struct stat status{};
  if (::flock(number, LOCK_EX | LOCK_NB) == 0 && ::fstat(number, &status) == 0 &&
      status.st_nlink != 0) {
    held_ = std::move(file);
  }
  return held_ != nullptr;
}

}  // namespace ringscribe::detail

#include "os/wakeup.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace ringscribe::detail {
namespace {

int checked(int descriptor) {
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category(), "ringscribe: cannot open an eventfd");
  }
  return descriptor;
}

}  // namespace

Wakeup::Wakeup() : descriptor_(checked(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {}

Wakeup::~Wakeup() { ::close(descriptor_); }

// It can only fail when the count is about to overflow, and then the executor is already due.
void Wakeup::signal() const noexcept { ::eventfd_write(descriptor_, 1); }

int Wakeup::duplicate() const { return checked(::fcntl(descriptor_, F_DUPFD_CLOEXEC, 0)); }

}  // namespace ringscribe::detail

#include "os/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <csignal>
#include <cwchar>

namespace ringscribe::detail {

bool is_terminal(Stream stream) noexcept { return ::isatty(static_cast<int>(stream)) == 1; }

ScreenSize screen_size() noexcept {
  winsize size{};
  const bool known = ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0;
  return known && size.ws_col != 0 && size.ws_row != 0 ? ScreenSize{size.ws_col, size.ws_row}
                                                       : ScreenSize();
}

std::size_t columns_of(std::string_view text) noexcept {
  static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = ::uselocale(utf8);
  std::size_t columns = 0;
  while (!text.empty()) {
    wchar_t character = 0;
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it has a state of its own
    const std::size_t size = std::mbrtowc(&character, text.data(), text.size(), &state);
    const int width = ::wcwidth(character);
    columns += width >= 0 ? static_cast<std::size_t>(width) : 1;
    text.remove_prefix(size != 0 && size <= text.size() ? size : 1);
  }
  ::uselocale(before);
  return columns;
}

int write_to(Stream stream, std::string_view bytes) noexcept {
  while (!bytes.empty()) {
    if (const auto count = ::write(static_cast<int>(stream), bytes.data(), bytes.size());
        count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd room{static_cast<int>(stream), POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

bool output_closes_within(int milliseconds) noexcept {
  pollfd output{STDOUT_FILENO, 0, 0};
  return ::poll(&output, 1, milliseconds) > 0;
}

void ignore_closed_pipes() noexcept { std::signal(SIGPIPE, SIG_IGN); }

}  // namespace ringscribe::detail

#include "program/console.hpp"

#include <array>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "os/clock.hpp"
#include "os/terminal.hpp"

namespace ringscribe::program {
namespace {

using detail::Stream;

struct Console {
  std::string output;
  bool progress_on_screen = false;
};

Console& console() {
  static Console one;
  return one;
}

void clear_progress() {
  if (std::exchange(console().progress_on_screen, false)) {
    detail::write_to(Stream::errors, "\r\x1B[K");
  }
}

std::string digits_of(double number, std::chars_format format, int precision) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, format, precision).ptr};
}

}  // namespace

void print(std::string_view text) {
  console().output += text;
  if (console().output.size() >= std::size_t{64} << 10) {
    flush_output();
  }
}

void flush_output() {
  if (console().output.empty()) {
    return;
  }
  clear_progress();
  const int error = detail::write_to(Stream::output, console().output);
  console().output.clear();
  if (error == EPIPE) {
    throw ClosedPipe();
  }
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot write the output");
  }
}

bool output_is_terminal() noexcept { return detail::is_terminal(Stream::output); }

void complain(std::string_view message) {
  if (output_is_terminal()) {
    flush_output();  // So that the two appear in order.
  }
  clear_progress();
  constexpr std::string_view prefix = "ringscribe: ";
  message.remove_prefix(message.starts_with(prefix) ? prefix.size() : 0);
  detail::write_to(Stream::errors, std::string(prefix) + detail::printable(message) + '\n');
}

void Notices::operator()(const ReadNotice& notice) {
  sound_ = sound_ && notice.cause != ReadNotice::Cause::damage &&
           notice.cause != ReadNotice::Cause::lfs_pointer;
  if (notice.cause != ReadNotice::Cause::torn_tail) {
    show_(notice.message);
  }
}

Progress::Progress(const char* doing, bool wanted)
    : doing_(doing),
      shown_(wanted && detail::is_terminal(Stream::errors)),
      started_(detail::steady_seconds()),
      next_(started_) {}

Progress::~Progress() { clear_progress(); }

void Progress::show(std::uint64_t bytes) {
  const double now = detail::steady_seconds();
  if (!shown_ || now < next_) {
    return;
  }
  next_ = now + 0.2;
  console().progress_on_screen = true;
  detail::write_to(Stream::errors, std::string("\r") + doing_ + ": " + size_text(bytes) + " in " +
                                       digits_of(now - started_, std::chars_format::fixed, 0) +
                                       " s\x1B[K");
}

std::string size_text(std::uint64_t bytes) {
  constexpr std::array units{" B", " kB", " MB", " GB", " TB", " PB", " EB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 999.95; ++unit) {
    size /= 1000;
  }
  return digits_of(size, std::chars_format::fixed, unit == 0 ? 0 : 1) + units[unit];
}

std::string rounded_text(double number, int digits) {
  return std::isnan(number) ? "nan" : digits_of(number, std::chars_format::general, digits);
}

}  // namespace ringscribe::program

#pragma once

#include <array>
#include <csignal>
#include <cstdint>

namespace ringscribe::test {

/// The ways for a child to die. No handler can catch the last.
enum class Death : std::uint8_t {
  term,
  interrupt,
  hangup,
  abort,
  terminate,
  segv,
  stack_overflow,
  bus,
  arithmetic,
  illegal,
  kill,
};

inline int signal_of(Death death) {
  constexpr std::array signals{SIGTERM, SIGINT, SIGHUP, SIGABRT, SIGABRT, SIGSEGV,
                               SIGSEGV, SIGBUS, SIGFPE, SIGILL,  SIGKILL};
  return signals.at(static_cast<std::size_t>(death));
}

}  // namespace ringscribe::test

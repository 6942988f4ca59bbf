#include "os/child_output.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ringscribe::detail {
namespace {

/// Returns 0 if it cannot.
pid_t spawn_into(int output, std::vector<std::string>& words) {
  std::vector<char*> line(words.size() + 1);
  std::ranges::transform(words, line.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = ::posix_spawnp(&child, line[0], &actions, nullptr, line.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? child : 0;
}

}  // namespace

std::optional<std::string> output_of(std::vector<std::string> words, std::size_t most_bytes,
                                     double seconds) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return std::nullopt;
  }
  Descriptor reading("a pipe", ends[0]);
  const pid_t child = spawn_into(Descriptor("a pipe", ends[1]).number(), words);
  if (child == 0) {
    return std::nullopt;
  }
  const double deadline = steady_seconds() + seconds;
  std::string output;
  std::array<char, 4096> buffer{};
  bool ended = false;
  bool has_exited = false;
  // The pipe may never end, since another thread's fork can have taken it along.
  while (!ended && output.size() < most_bytes && steady_seconds() < deadline) {
    has_exited = has_exited || ::waitpid(child, nullptr, WNOHANG) != 0;
    pollfd wanted{ends[0], POLLIN, 0};
    const bool is_ready = ::poll(&wanted, 1, has_exited ? 0 : 10) > 0;
    const std::size_t count = is_ready ? reading.read_some(buffer) : 0;
    output.append(buffer.data(), count);
    ended = has_exited && count == 0;
  }
  if (!has_exited) {
    ::kill(child, SIGKILL);
    // One that hangs on a mount cannot be waited for.
    for (int tries = 100; tries != 0 && ::waitpid(child, nullptr, WNOHANG) == 0; --tries) {
      ::poll(nullptr, 0, 1);
    }
  }
  return ended || output.size() >= most_bytes ? std::optional(output) : std::nullopt;
}

}  // namespace ringscribe::detail

#include "support/child.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <utility>

namespace ringscribe::test {

Child::Child(const char* scenario, const std::filesystem::path& directory, long number) {
#ifdef RINGSCRIBE_EMULATED
  [] { GTEST_SKIP() << "only the emulator could start a program of this build"; }();
  throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, ""});
#endif
  std::array<std::string, 4> words{
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / "children", scenario,
      directory, std::to_string(number)};
  const std::array<char*, 5> arguments{words[0].data(), words[1].data(), words[2].data(),
                                       words[3].data(), nullptr};
  std::array<int, 2> pipe{};
  posix_spawn_file_actions_t actions{};
  if (::pipe2(pipe.data(), O_CLOEXEC) != 0 || ::posix_spawn_file_actions_init(&actions) != 0 ||
      ::posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO) != 0 ||
      ::posix_spawn(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ) != 0) {
    throw std::runtime_error("cannot start " + words[0]);
  }
  ::posix_spawn_file_actions_destroy(&actions);
  ::close(pipe[1]);
  output_ = ::fdopen(pipe[0], "r");
}

Child::~Child() {
  if (pid_ != 0) {
    signal(SIGKILL);
    wait();
  }
  std::fclose(output_);
}

std::string Child::read_line() {
  std::string line;
  for (int c = 0; (c = std::fgetc(output_)) != EOF && c != '\n';) {
    line += static_cast<char>(c);
  }
  return line;
}

void Child::signal(int number) const { ::kill(pid_, number); }

int Child::wait() {
  int status = 0;
  ::waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace ringscribe::test

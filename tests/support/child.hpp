#pragma once

#include <sys/types.h>

#include <cstdio>
#include <filesystem>
#include <string>

namespace ringscribe::test {

/// A scenario of tests/children, running in a process of its own. Under an emulator, making one
/// skips the test.
class Child {
 public:
  Child(const char* scenario, const std::filesystem::path& directory, long number = 0);
  /// Kills it, if it has not been waited for.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  /// The next line that it prints, with no line break. Empty at the end.
  std::string read_line();
  void signal(int number) const;
  /// Its exit status, or minus the signal that ended it.
  int wait();

 private:
  pid_t pid_ = 0;
  std::FILE* output_ = nullptr;
};

}  // namespace ringscribe::test

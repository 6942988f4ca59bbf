#pragma once

#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdint>
#include <filesystem>

namespace ringscribe::bench {

/// A fresh directory under TMPDIR, removed afterwards.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// The whole records in its files, less the version event that starts each.
  [[nodiscard]] std::int64_t count_events() const;
  [[nodiscard]] std::int64_t count_lines() const;

 private:
  std::filesystem::path path_;
};

template <class Body>
double seconds_of(Body body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Throws, which ends the whole run, unless what was read back is what was logged.
void expect_count(std::int64_t found, std::int64_t expected);

}  // namespace ringscribe::bench

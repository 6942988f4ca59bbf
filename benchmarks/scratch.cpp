#include "scratch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

#include "encode/record.hpp"

namespace ringscribe::bench {

Scratch::Scratch() {
  std::string pattern = std::filesystem::temp_directory_path() / "ringscribe-bench-XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) {
    throw std::runtime_error("cannot create " + pattern);
  }
  path_ = pattern;
}

Scratch::~Scratch() { std::filesystem::remove_all(path_); }

std::int64_t Scratch::count_events() const {
  std::int64_t events = 0;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    std::ifstream file(entry.path(), std::ios::binary);
    --events;
    for (std::array<char, 8> length{}; file.read(length.data(), length.size());) {
      const auto rest = static_cast<std::streamsize>(detail::record_size(length.data()) - 8);
      events += file.ignore(rest).gcount() == rest ? 1 : 0;
    }
  }
  return events;
}

std::int64_t Scratch::count_lines() const {
  std::int64_t lines = 0;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    std::ifstream file(entry.path());
    lines += std::count(std::istreambuf_iterator(file), {}, '\n');
  }
  return lines;
}

void expect_count(std::int64_t found, std::int64_t expected) {
  if (found != expected) {
    throw std::runtime_error("logged " + std::to_string(expected) + " but read back " +
                             std::to_string(found));
  }
}

}  // namespace ringscribe::bench

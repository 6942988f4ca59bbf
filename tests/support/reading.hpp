#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/reader.hpp"

namespace ringscribe::test {

/// What the library's own reader gives.
struct Reading {
  std::vector<std::int64_t> steps;
  std::vector<double> numbers;
  std::vector<ReadNotice::Cause> causes;
  std::vector<ReadNotice> notices;
};

/// The values of `tag`, past any damage.
Reading read_tag(const std::filesystem::path& path, std::string_view tag, ReadOptions options = {});

/// `first`, `first + 1` and so on, up to `end`.
std::vector<std::int64_t> steps_between(std::int64_t first, std::int64_t end);

/// A record with one scalar.
std::string scalar_record(std::string_view tag, std::int64_t step, float value);
std::size_t first_record_size(std::string_view file);
void write_file(const std::filesystem::path& path, std::string_view bytes);
/// One member.
std::string gzip(std::string_view bytes);
std::string gunzip(const std::filesystem::path& path);
/// Of the files directly in the directory.
std::uint64_t bytes_in(const std::filesystem::path& directory);

}  // namespace ringscribe::test

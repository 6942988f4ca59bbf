#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "layout/run_index.hpp"

namespace ringscribe::detail {

/// The parts of a run's files that a query must read.
struct SeekPlan {
  static constexpr std::uint64_t file_end = std::numeric_limits<std::uint64_t>::max();

  /// Whole records, by their offsets.
  struct Stretch {
    std::uint64_t begin;
    std::uint64_t end;
  };
  struct File {
    /// Of what was indexed.
    std::string name;
    std::uint64_t identity = 0;
    /// In order. The last reaches `file_end`.
    std::vector<Stretch> stretches = {};
    std::vector<ByteSource::Entrance> entrances = {};
  };

  /// Null if all of what was opened for the segment must be read.
  [[nodiscard]] const File* find(const std::string& segment, const OpenSegment& opened) const {
    const auto found = files.find(segment);
    if (found == files.end()) {
      return nullptr;
    }
    // An archive has the offsets of its original, and may have taken its place since.
    const File& file = found->second;
    const bool is_same = file.name == opened.path.filename() &&
                         file.identity == opened.scanner.source().info().identity;
    const bool is_its_archive =
        file.name == segment && opened.is_archive &&
        (opened.head.form == Form::plain || opened.head.form == Form::foreign);
    return is_same || is_its_archive ? &file : nullptr;
  }

  /// By segment.
  std::map<std::string, File> files;
  /// Whether the steps of each wanted tag rise all through the run.
  bool all_rise = true;
};

}  // namespace ringscribe::detail

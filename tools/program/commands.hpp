#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ringscribe::program {

/// What the command line gave. Each command reads its own part.
struct Arguments {
  enum class Format : std::uint8_t { text, csv, jsonl, json };
  enum class Reduction : std::uint8_t { mean, sum, min, max, std };

  std::vector<std::filesystem::path> paths;
  std::filesystem::path output;
  std::filesystem::path media;

  std::vector<std::string> runs;
  std::vector<std::string> tags;
  std::vector<std::string> drops;
  std::vector<std::string> renames;
  std::int64_t from_step = std::numeric_limits<std::int64_t>::min();
  std::int64_t to_step = std::numeric_limits<std::int64_t>::max();

  std::vector<std::string> group_by;
  std::vector<std::string> parts;
  /// 0 leaves it to the curve.
  std::size_t last = 0;
  std::optional<bool> lowest_is_best;
  /// Of `--fail-if-worse`, as a share.
  std::optional<double> margin;
  std::size_t smoothing = 10;
  std::optional<std::int64_t> bin;
  double interval = 1;
  std::optional<double> stalled_after;

  std::string host = "127.0.0.1";
  std::optional<int> port;

  Format format = Format::text;
  Reduction reduction = Reduction::mean;
  bool json = false;
  bool apply_restarts = true;
  bool raw = false;
  bool hparams = false;
  bool no_parts = false;
  bool once = false;
  bool check = false;
  bool from_start = false;
  bool wait = false;
  bool finished = false;
};

/// Gives the exit status 2.
struct BadUsage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Gives the exit status 3.
struct Regression : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Each returns whether the data was sound, and throws what stops it.
bool inspect(const Arguments& arguments);
bool export_values(const Arguments& arguments);
bool tail(const Arguments& arguments);
bool compare(const Arguments& arguments);
bool watch(const Arguments& arguments);
bool board(const Arguments& arguments);
bool copy(const Arguments& arguments);
bool verify(const Arguments& arguments);
bool repair(const Arguments& arguments);
bool expand(const Arguments& arguments);
bool compact(const Arguments& arguments);
bool combine(const Arguments& arguments);
bool merge(const Arguments& arguments);
bool upload(const Arguments& arguments);

}  // namespace ringscribe::program

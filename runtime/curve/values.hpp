#pragma once

#include <cstdint>
#include <vector>

#include "curve/cell.hpp"

namespace ringscribe::detail {

/// What one call gave a tag. In a block of cells, only its position counts.
struct Value {
  /// As `TagOptions::position_of`.
  std::int64_t position;
  double time;
  double number;
  double weight;
};

struct Block {
  void push_back(std::int64_t position, Cell cell) {
    values.push_back({position, cell.time, 0, 0});
    cells.push_back(std::move(cell));
  }

  std::vector<Value> values = {};
  /// Empty, or one for each value.
  std::vector<Cell> cells = {};
};

/// What one worker gave one tag, in the order of its calls.
struct Batch : Block {
  std::uint32_t worker = 0;
  /// For `/argmax`.
  std::int64_t number = 0;
  /// The worker gives nothing more below this position.
  std::int64_t open_from = lowest_step;
  /// Whether it gives nothing more at all.
  bool ends = false;
  /// Whether going back is never starting over, whatever the tag's options are.
  bool unordered = false;
  /// Whether it abandons the worker's values from its first step on, as format 2 could say.
  bool rewinds = false;
};

/// The writer that a worker's values came through, and where that stands among a run's writers.
struct Author {
  std::uint64_t session = 0;
  /// When its life began. The values of a later life abandon those of an earlier one.
  double life = 0;
  /// That holds only within a line. The run's own is 0. A named sub-run that opened while no writer
  /// had the run is in a line of its name.
  std::uint64_t line = 0;
  /// Equal for the writers that one rank opens in turn, and for their children. There too, those
  /// that were `born` later abandon the values of the others.
  std::uint64_t family = 0;
  double born = 0;
  /// For `/argmax`. If it is negative, each worker has its own.
  std::int64_t number = -1;
  /// Whether it is a program of its own, which joins each later life that it lives to see.
  bool outlives = false;
};

}  // namespace ringscribe::detail

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ringscribe/array_view.hpp"

namespace ringscribe::detail {

/// 8-bit pixels, row by row, with the channels of a pixel together.
struct Picture {
  std::size_t height = 0;
  std::size_t width = 0;
  std::size_t channels = 0;
  std::vector<std::uint8_t> bytes;
};

/// What the axes of an array of pixels mean. Absent axes have size 1.
struct PixelShape {
  std::size_t batch = 1;
  std::size_t frames = 1;
  std::size_t height = 1;
  std::size_t width = 1;
  std::size_t channels = 1;
  bool channels_first = false;
};

/// How a batch is tiled. Each tile lies at the top left of its cell.
struct Grid {
  std::size_t columns = 1;
  std::size_t rows = 1;
  std::size_t cell_height = 0;
  std::size_t cell_width = 0;
  std::size_t padding = 0;

  [[nodiscard]] std::size_t height() const noexcept {
    return (rows * (cell_height + padding)) - padding;
  }
  [[nodiscard]] std::size_t width() const noexcept {
    return (columns * (cell_width + padding)) - padding;
  }
};

/// The smallest grid for the batch with at most `columns` columns.
Grid grid_for(const PixelShape& shape, std::size_t columns, std::size_t padding) noexcept;

/// A contiguous array of pixels as bytes, in the same order.
struct Levels {
  std::vector<std::uint8_t> bytes;
  std::uint64_t non_finite = 0;
};

/// Clips to the range, and makes NaN black.
Levels to_levels(const ArrayView& pixels, bool normalize);

/// Draws one frame of the batch's items from `first` on, as many as the grid has cells.
Picture draw(const Levels& levels, const PixelShape& shape, const Grid& grid, std::size_t frame = 0,
             std::size_t first = 0);

}  // namespace ringscribe::detail

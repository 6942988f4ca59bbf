#include "media/pixels.hpp"

#include <algorithm>
#include <cmath>

#include "media/elements.hpp"
#include "media/histogram.hpp"

namespace ringscribe::detail {
namespace {

void draw_tile(const std::uint8_t* tile, const PixelShape& shape, std::uint8_t* out,
               std::size_t out_row_size) {
  const std::size_t row_size = shape.width * shape.channels;
  for (std::size_t y = 0; y < shape.height; ++y, out += out_row_size) {
    if (!shape.channels_first) {
      std::copy_n(tile + (y * row_size), row_size, out);
      continue;
    }
    for (std::size_t channel = 0; channel < shape.channels; ++channel) {
      const std::uint8_t* const row = tile + (((channel * shape.height) + y) * shape.width);
      for (std::size_t x = 0; x < shape.width; ++x) {
        out[(x * shape.channels) + channel] = row[x];
      }
    }
  }
}

}  // namespace

Grid grid_for(const PixelShape& shape, std::size_t columns, std::size_t padding) noexcept {
  const std::size_t tiles = std::max<std::size_t>(shape.batch, 1);
  columns = std::min(columns, tiles);
  return {columns, (tiles + columns - 1) / columns, shape.height, shape.width, padding};
}

Levels to_levels(const ArrayView& pixels, bool normalize) {
  Levels levels;
  if (pixels.dtype() == DType::uint8 && !normalize) {
    const std::string_view bytes = bytes_of(pixels);
    levels.bytes.assign(bytes.begin(), bytes.end());
    return levels;
  }
  // Work with halved values, so that even the widest range does not overflow.
  double half_black = 0;
  double half_range = 0.5;
  if (const Moments moments = normalize ? measure(pixels) : Moments(); moments.count > 0) {
    half_black = moments.min / 2;
    half_range = moments.max > moments.min ? (moments.max / 2) - half_black : 1;
  }
  levels.bytes = converted<std::uint8_t>(pixels, [&](double value) {
    levels.non_finite += std::isfinite(value) ? 0U : 1U;
    const double level = ((value / 2) - half_black) / half_range * 255;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is positive, and lround is slow
    return static_cast<std::uint8_t>(level > 0 ? std::min(level, 255.0) + 0.5 : 0);
  });
  return levels;
}

Picture draw(const Levels& levels, const PixelShape& shape, const Grid& grid, std::size_t frame,
             std::size_t first) {
  Picture picture{grid.height(), grid.width(), shape.channels, {}};
  const std::size_t row_size = picture.width * shape.channels;
  picture.bytes.resize(picture.height * row_size);
  const std::size_t tile_size = shape.height * shape.width * shape.channels;
  for (std::size_t cell = 0; cell < std::min(grid.rows * grid.columns, shape.batch - first);
       ++cell) {
    const std::size_t top = cell / grid.columns * (grid.cell_height + grid.padding);
    const std::size_t left = cell % grid.columns * (grid.cell_width + grid.padding);
    draw_tile(&levels.bytes[(((first + cell) * shape.frames) + frame) * tile_size], shape,
              &picture.bytes[(top * row_size) + (left * shape.channels)], row_size);
  }
  return picture;
}

}  // namespace ringscribe::detail

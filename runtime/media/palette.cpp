#include "media/palette.hpp"

#include <algorithm>
#include <span>
#include <unordered_map>

namespace ringscribe::detail {
namespace {

using Color = std::array<std::uint8_t, 3>;
constexpr std::size_t palette_size = 256;

std::vector<Color> opaque_colors(const Picture& picture) {
  std::vector<Color> colors(picture.height * picture.width);
  for (std::size_t i = 0; i < colors.size(); ++i) {
    const std::uint8_t* const pixel = &picture.bytes[i * picture.channels];
    const int alpha = picture.channels == 4 ? pixel[3] : 255;
    for (std::size_t channel = 0; channel < 3; ++channel) {
      colors[i][channel] =
          static_cast<std::uint8_t>(pixel[picture.channels == 1 ? 0 : channel] * alpha / 255);
    }
  }
  return colors;
}

/// A color's top `bits` bits of each channel.
std::uint32_t color_key(const Color& color, unsigned bits) noexcept {
  std::uint32_t key = 0;
  for (const unsigned level : color) {
    key = (key << bits) | (level >> (8 - bits));
  }
  return key;
}

bool fit_exactly(std::span<const Color> pixels, Paletted& out) {
  std::unordered_map<std::uint32_t, std::uint8_t> indexes;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (i != 0 && pixels[i] == pixels[i - 1]) {
      out.indexes[i] = out.indexes[i - 1];
      continue;
    }
    const auto [found, added] =
        indexes.try_emplace(color_key(pixels[i], 8), static_cast<std::uint8_t>(indexes.size()));
    if (added && out.colors.size() == palette_size) {
      return false;
    }
    if (added) {
      out.colors.push_back(pixels[i]);
    }
    out.indexes[i] = found->second;
  }
  return true;
}

/// The pixels that agree in their top five bits of each channel.
struct ColorCell {
  std::uint32_t key = 0;
  double count = 0;
  std::array<double, 3> sums{};
};

/// Cells that will share a color, and the channel in which they vary most.
struct ColorBox {
  explicit ColorBox(std::span<ColorCell> members) : cells(members) {
    for (std::size_t channel = 0; channel < 3; ++channel) {
      double sum = 0;
      double squares = 0;
      count = 0;
      for (const ColorCell& cell : cells) {
        count += cell.count;
        sum += cell.sums[channel];
        squares += cell.sums[channel] * cell.sums[channel] / cell.count;
      }
      mean[channel] = static_cast<std::uint8_t>(sum / count);
      if (const double spread = squares - (sum * sum / count); cells.size() > 1 && spread > error) {
        error = spread;
        widest = channel;
      }
    }
  }

  std::span<ColorCell> cells;
  double count = 0;
  Color mean{};
  double error = 0;
  std::size_t widest = 0;
};

/// Cuts the box at the median of its widest channel. Returns the upper half.
ColorBox cut(ColorBox& box) {
  const std::span<ColorCell> cells = box.cells;
  std::ranges::sort(cells, {},
                    [&](const ColorCell& cell) { return cell.sums[box.widest] / cell.count; });
  std::size_t lower = 1;
  for (double count = cells[0].count; lower + 1 < cells.size() && count < box.count / 2; ++lower) {
    count += cells[lower].count;
  }
  box = ColorBox(cells.first(lower));
  return ColorBox(cells.subspan(lower));
}

void fit_by_median_cut(std::span<const Color> pixels, Paletted& out) {
  constexpr unsigned bits = 5;
  std::vector<ColorCell> cells(std::size_t{1} << (3 * bits));
  std::vector<std::uint8_t> index_of_key(cells.size());
  for (const Color& pixel : pixels) {
    ColorCell& cell = cells[color_key(pixel, bits)];
    cell.key = color_key(pixel, bits);
    ++cell.count;
    std::ranges::transform(cell.sums, pixel, cell.sums.begin(), std::plus());
  }
  std::erase_if(cells, [](const ColorCell& cell) { return cell.count == 0; });

  std::vector boxes{ColorBox(cells)};
  while (boxes.size() < palette_size) {
    ColorBox& worst = *std::ranges::max_element(boxes, {}, &ColorBox::error);
    if (worst.error <= 0) {
      break;
    }
    boxes.push_back(cut(worst));
  }
  out.colors.clear();
  for (const ColorBox& box : boxes) {
    for (const ColorCell& cell : box.cells) {
      index_of_key[cell.key] = static_cast<std::uint8_t>(out.colors.size());
    }
    out.colors.push_back(box.mean);
  }
  std::ranges::transform(pixels, out.indexes.begin(),
                         [&](const Color& pixel) { return index_of_key[color_key(pixel, bits)]; });
}

}  // namespace

Paletted to_palette(const Picture& picture) {
  const std::vector<Color> pixels = opaque_colors(picture);
  Paletted result;
  result.indexes.resize(pixels.size());
  if (!fit_exactly(pixels, result)) {
    fit_by_median_cut(pixels, result);
  }
  return result;
}

}  // namespace ringscribe::detail

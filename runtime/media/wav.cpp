#include "media/wav.hpp"

#include <algorithm>
#include <cmath>

#include "base/bytes.hpp"
#include "media/elements.hpp"

namespace ringscribe::detail {

std::string encode_wav(const ArrayView& samples, const ClipShape& shape, std::uint32_t sample_rate,
                       ClipFlaws& flaws) {
  const bool floating = is_floating(samples.dtype());
  const auto levels = converted<std::int16_t>(samples, [&](double value) {
    const double level = floating ? std::round(value * 32767) : value;
    if (floating && !(std::abs(level) <= 32767)) [[unlikely]] {
      ++(std::isfinite(value) ? flaws.clipped : flaws.non_finite);
      return static_cast<std::int16_t>(std::isnan(level) ? 0 : std::copysign(32767, level));
    }
    return static_cast<std::int16_t>(level);
  });

  constexpr std::uint32_t header_size = 44;
  constexpr std::uint16_t pcm = 1;
  const auto frame_size = static_cast<std::uint16_t>(shape.channels * sizeof(std::int16_t));
  const auto data_size = static_cast<std::uint32_t>(shape.frames * frame_size);
  std::string file(header_size + data_size, '\0');
  char* out = std::copy_n("RIFF", 4, file.data());
  out = store<std::uint32_t>(out, header_size - 8 + data_size);
  out = std::copy_n("WAVEfmt ", 8, out);
  out = store<std::uint32_t>(out, 16);  // The size of the six fields that follow.
  out = store(out, pcm);
  out = store(out, static_cast<std::uint16_t>(shape.channels));
  out = store(out, sample_rate);
  out = store<std::uint32_t>(out, sample_rate * frame_size);
  out = store(out, frame_size);
  out = store<std::uint16_t>(out, 16);  // Bits in a sample.
  out = std::copy_n("data", 4, out);
  out = store(out, data_size);
  for (std::size_t frame = 0; frame < shape.frames; ++frame) {
    for (std::size_t channel = 0; channel < shape.channels; ++channel) {
      out = store(out, levels[shape.channels_first ? (channel * shape.frames) + frame
                                                   : (frame * shape.channels) + channel]);
    }
  }
  return file;
}

}  // namespace ringscribe::detail

#include "media/gif.hpp"

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <new>
#include <stdexcept>

#include "media/palette.hpp"

namespace ringscribe::detail {
namespace {

class GifWriter {
 public:
  explicit GifWriter(std::string& out) : gif_(EGifOpen(&out, append, nullptr)) {
    if (gif_ == nullptr) {
      throw std::bad_alloc();
    }
  }
  /// Writes the trailer.
  ~GifWriter() { EGifCloseFile(gif_, nullptr); }
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;

  void begin(const Picture& picture) {
    EGifSetGifVersion(gif_, true);
    check(EGifPutScreenDesc(gif_, static_cast<int>(picture.width), static_cast<int>(picture.height),
                            8, 0, nullptr));
    constexpr std::array<GifByteType, 3> loop_forever{1, 0, 0};
    check(EGifPutExtensionLeader(gif_, APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(gif_, 11, "NETSCAPE2.0"));
    check(EGifPutExtensionBlock(gif_, loop_forever.size(), loop_forever.data()));
    check(EGifPutExtensionTrailer(gif_));
  }

  void add(const Picture& picture, int hundredths) {
    const GraphicsControlBlock control{DISPOSE_DO_NOT, false, hundredths, NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> block{};
    EGifGCBToExtension(&control, block.data());
    check(EGifPutExtension(gif_, GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));

    Paletted paletted = to_palette(picture);
    std::array<GifColorType, 256> colors{};
    std::ranges::transform(paletted.colors, colors.begin(), [](const auto& color) {
      return GifColorType{color[0], color[1], color[2]};
    });
    const int bits = GifBitSize(static_cast<int>(paletted.colors.size()));
    const ColorMapObject palette{1 << bits, bits, false, colors.data()};
    check(EGifPutImageDesc(gif_, 0, 0, gif_->SWidth, gif_->SHeight, false, &palette));
    for (std::size_t y = 0; y < picture.height; ++y) {
      check(EGifPutLine(gif_, &paletted.indexes[y * picture.width], gif_->SWidth));
    }
  }

 private:
  static int append(GifFileType* gif, const GifByteType* bytes, int size) noexcept {
    try {
      static_cast<std::string*>(gif->UserData)->append(bytes, bytes + size);
      return size;
    } catch (const std::exception&) {
      return 0;  // giflib is C, and reports this as a failed write.
    }
  }

  void check(int result) const {
    if (result != GIF_OK) {
      const char* const message = GifErrorString(gif_->Error);
      throw std::runtime_error(message != nullptr ? message : "giflib failed");
    }
  }

  GifFileType* gif_;
};

}  // namespace

std::string encode_gif(std::size_t frames, double fps,
                       const std::function<Picture(std::size_t)>& frame) {
  // Rounding each frame's end, not its length, keeps the clip's length right.
  const auto start_of = [fps](std::size_t index) {
    return std::round(static_cast<double>(index) * 100 / fps);
  };
  std::string file;
  {
    GifWriter gif(file);
    for (std::size_t index = 0; index < frames; ++index) {
      const Picture picture = frame(index);
      if (index == 0) {
        gif.begin(picture);
      }
      // Browsers show a frame for 0.1 s if its delay is less than 0.02 s.
      gif.add(picture, std::max(2, static_cast<int>(start_of(index + 1) - start_of(index))));
    }
  }
  return file;
}

}  // namespace ringscribe::detail

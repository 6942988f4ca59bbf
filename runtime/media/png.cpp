#include "media/png.hpp"

#include <png.h>

#include <stdexcept>

namespace ringscribe::detail {

std::string encode_png(const Picture& picture) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = static_cast<png_uint_32>(picture.width);
  image.height = static_cast<png_uint_32>(picture.height);
  image.format = (picture.channels >= 3 ? PNG_FORMAT_FLAG_COLOR : 0) |
                 (picture.channels == 4 ? PNG_FORMAT_FLAG_ALPHA : 0);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, picture.bytes.data(), 0, nullptr) ==
      0) {
    throw std::runtime_error(image.message);
  }
  return file.substr(0, size);
}

}  // namespace ringscribe::detail

#include "summaries/image.hpp"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"
#include "format/captions.hpp"
#include "format/events.hpp"
#include "media/elements.hpp"
#include "media/gif.hpp"
#include "media/image_header.hpp"
#include "media/png.hpp"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {
namespace {

/// The most images that a grid lays out.
constexpr std::size_t max_tiles = 1'000'000;

/// The shape, if the array can be read with its channels there.
std::optional<PixelShape> read_axes(const Dims& dims, Channels channels, Leading leading) {
  const std::size_t image_rank = channels == Channels::none ? 2 : 3;
  const std::size_t least = image_rank + (leading == Leading::optional_batch ? 0 : 1);
  const std::size_t most = image_rank + (leading == Leading::time ? 2 : 1);
  if (dims.size() < least || dims.size() > most) {
    return std::nullopt;
  }
  std::size_t axis = dims.size();
  const auto previous = [&] { return axis == 0 ? 1 : static_cast<std::size_t>(dims[--axis]); };
  PixelShape shape{.channels_first = channels == Channels::first};
  shape.channels = channels == Channels::last ? previous() : 1;
  shape.width = previous();
  shape.height = previous();
  shape.channels = shape.channels_first ? previous() : shape.channels;
  shape.frames = leading == Leading::time ? previous() : 1;
  shape.batch = previous();
  const bool valid = shape.channels == 1 || shape.channels == 3 || shape.channels == 4;
  return valid ? std::optional(shape) : std::nullopt;
}

Grid check_grid(const Call& call, const PixelShape& shape, const ImageOptions& options,
                std::size_t max_side) {
  if (options.columns < 1 || options.padding < 0 || options.padding > 1000) {
    refuse(call, "expected at least 1 column, and a padding from 0 to 1000");
  }
  if (shape.batch > max_tiles || shape.frames > max_files) {
    refuse(call, "expected at most " + std::to_string(max_tiles) + " images in a grid, and " +
                     std::to_string(max_files) + " frames");
  }
  const Grid grid = grid_for(shape, static_cast<std::size_t>(options.columns),
                             static_cast<std::size_t>(options.padding));
  if (std::max({grid.rows, grid.columns, shape.height, shape.width}) > max_side ||
      std::max(grid.height(), grid.width()) > max_side ||
      grid.height() * grid.width() * shape.channels >
          max_payload_bytes / std::max<std::size_t>(shape.frames, 1)) {
    refuse(call, "expected a picture or video of at most 1 GiB, and at most " +
                     std::to_string(max_side) + " pixels on a side");
  }
  return grid;
}

Levels read_levels(Encoding& job, bool normalize) {
  Levels levels = to_levels(job.arrays[0], normalize);
  job.non_finite += levels.non_finite;
  return levels;
}

void add_image(Encoding& job, std::size_t height, std::size_t width, std::size_t channels,
               std::string file) {
  wire::Image& image = *add_value(job.event, job.tag).mutable_image();
  image.set_height(static_cast<std::int32_t>(height));
  image.set_width(static_cast<std::int32_t>(width));
  image.set_channels(static_cast<std::int32_t>(channels));
  image.set_file(std::move(file));
}

/// The form that holds any number of images, none included: the width, the height, then the files.
wire::Tensor& add_image_list(Encoding& job, const Series& series, const PixelShape& shape,
                             std::size_t count) {
  wire::Value& value = add_value(job.event, job.tag);
  set_plugin(value, "images");
  set_caption(value, series.caption, "images", DataClass::blob_sequence);
  wire::Tensor& tensor = set_tensor(value, wire::Tensor::TYPE_STRING, {2 + count});
  tensor.add_strings(std::to_string(shape.width));
  tensor.add_strings(std::to_string(shape.height));
  return tensor;
}

/// No file format holds an empty picture, so an empty array becomes a step with no images.
bool record_no_image(const Call& call, const PixelShape& shape) {
  return enqueue_payload(call, {}, [shape, series = call.series](Encoding& job) {
    add_image_list(job, *series, shape, 0);
  });
}

}  // namespace

void check_pixel_type(const Call& call, const ArrayView& pixels) {
  const DType dtype = pixels.dtype();
  if (!is_floating(dtype) && dtype != DType::uint8 && dtype != DType::boolean) {
    refuse(call, "uint8, bool or floating-point colors", pixels);
  }
}

PixelShape check_pixels(const Call& call, const ArrayView& pixels, Channels channels,
                        Leading leading) {
  check_pixel_type(call, pixels);
  // With no channel axis, an extra axis could be a batch or a wrong channel count: never guess.
  const bool only_gray_fits = pixels.rank() == (leading == Leading::optional_batch ? 2U : 3U);
  for (const Channels where : {Channels::last, Channels::first, Channels::none}) {
    const bool guess =
        channels == Channels::automatic && (where != Channels::none || only_gray_fits);
    if (const auto shape = read_axes(pixels.shape(), where, leading);
        shape && (guess || where == channels)) {
      return *shape;
    }
  }
  constexpr std::array forms{"HW, HWC, CHW, NHWC or NCHW", "NHW, NHWC or NCHW",
                             "THW, THWC, TCHW, NTHWC or NTCHW"};
  refuse(call,
         std::string(forms[static_cast<std::size_t>(leading)]) +
             " with 1, 3 or 4 channels, where the option `channels` puts them",
         pixels);
}

Picture draw_image(const Call& call, const ArrayView& pixels, const ImageOptions& options,
                   std::uint64_t& non_finite) {
  const PixelShape shape = check_pixels(call, pixels, options.channels, Leading::optional_batch);
  const Grid grid = check_grid(call, shape, options, max_png_side);
  if (pixels.size() == 0) {
    return {shape.batch == 0 ? 0 : grid.height(), grid.width(), shape.channels, {}};
  }
  std::vector<char> elements(pixels.size_bytes());
  copy_elements(pixels, elements.data());
  const ArrayView contiguous(elements.data(), pixels.dtype(), pixels.shape());
  const Levels levels = to_levels(contiguous, options.normalize);
  non_finite += levels.non_finite;
  return draw(levels, shape, grid);
}

bool record_image(const Call& call, const ArrayView& pixels, const ImageOptions& options) {
  const PixelShape shape = check_pixels(call, pixels, options.channels, Leading::optional_batch);
  const Grid grid = check_grid(call, shape, options, max_png_side);
  if (pixels.size() == 0) {
    return record_no_image(call, shape);
  }
  return enqueue_payload(call, {&pixels, 1}, [=](Encoding& job) {
    add_image(job, grid.height(), grid.width(), shape.channels,
              encode_png(draw(read_levels(job, options.normalize), shape, grid)));
  });
}

bool record_images(const Call& call, const ArrayView& pixels, const ImageOptions& options) {
  const PixelShape shape = check_pixels(call, pixels, options.channels, Leading::batch);
  if (shape.batch > max_files) {
    refuse(call, "at most " + std::to_string(max_files) + " images", pixels);
  }
  PixelShape one = shape;
  one.batch = 1;
  const Grid cell = check_grid(call, one, options, max_png_side);
  if (pixels.size() == 0) {
    return record_no_image(call, shape);
  }
  return enqueue_payload(call, {&pixels, 1}, [=, series = call.series](Encoding& job) {
    const Levels levels = read_levels(job, options.normalize);
    wire::Tensor& list = add_image_list(job, *series, shape, shape.batch);
    for (std::size_t item = 0; item < shape.batch; ++item) {
      list.add_strings(encode_png(draw(levels, shape, cell, 0, item)));
    }
  });
}

bool record_encoded_image(const Call& call, Bytes image) {
  const auto size = read_image_size(image.view());
  if (!size) {
    refuse(call, "expected the bytes of a PNG, JPEG, GIF or BMP file");
  }
  const ArrayView bytes = byte_array(image.view());
  return enqueue_payload(call, {&bytes, 1}, [size = *size](Encoding& job) {
    add_image(job, static_cast<std::size_t>(size.height), static_cast<std::size_t>(size.width), 0,
              std::string(bytes_of(job.arrays[0])));
  });
}

bool record_video(const Call& call, const ArrayView& frames, const VideoOptions& options) {
  const PixelShape shape = check_pixels(call, frames, options.frames.channels, Leading::time);
  const Grid grid = check_grid(call, shape, options.frames, max_gif_side);
  if (!(options.fps >= 0.01)) {
    refuse(call, "expected an fps of at least 0.01");
  }
  if (frames.size() == 0) {
    return record_no_image(call, shape);
  }
  return enqueue_payload(call, {&frames, 1}, [=](Encoding& job) {
    const Levels levels = read_levels(job, options.frames.normalize);
    add_image(job, grid.height(), grid.width(), 3,
              encode_gif(shape.frames, options.fps,
                         [&](std::size_t frame) { return draw(levels, shape, grid, frame); }));
  });
}

}  // namespace ringscribe::detail

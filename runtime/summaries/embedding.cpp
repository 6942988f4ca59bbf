// The projector reads no events. It reads `projector_config.pbtxt`, and the files named there.

#include "summaries/embedding.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/escape.hpp"
#include "enqueue/payload.hpp"
#include "event.pb.h"
#include "media/elements.hpp"
#include "media/png.hpp"
#include "ringscribe/detail/record.hpp"
#include "storage/projector_config.hpp"
#include "storage/run_directory.hpp"
#include "storage/side_files.hpp"
#include "summaries/image.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::size_t max_vectors = 10'000'000;

/// Text, because the projector misreads raw floats that happen to be valid UTF-8.
std::string vectors_tsv(Encoding& job) {
  const auto dimensions = static_cast<std::size_t>(job.arrays[0].shape()[1]);
  std::string text;
  std::size_t count = 0;
  for (const float value : converted<float>(job.arrays[0])) {
    job.non_finite += std::isfinite(value) ? 0U : 1U;
    std::array<char, 32> digits{};
    text.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), std::isfinite(value) ? value : 0).ptr);
    text += ++count % dimensions == 0 ? '\n' : '\t';
  }
  return text;
}

std::string labels_tsv(const std::vector<LabelColumn>& columns) {
  std::string text;
  const auto add_row = [&](auto cell_of) {
    for (const LabelColumn& column : columns) {
      text += escape_tsv(cell_of(column));
      text += &column == &columns.back() ? '\n' : '\t';
    }
  };
  // The projector takes the first row for a header only if it has several cells.
  if (columns.size() > 1) {
    add_row([](const LabelColumn& column) { return column.name; });
  }
  for (std::size_t row = 0; row < columns.front().labels.size(); ++row) {
    add_row([row](const LabelColumn& column) { return column.labels[row]; });
  }
  return text;
}

/// The projector needs a square picture of square cells.
Grid sprite_grid(const PixelShape& shape) {
  const auto side =
      static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(shape.batch))));
  const std::size_t cell = std::max(shape.height, shape.width);
  return {side, side, cell, cell};
}

void write_embedding(Encoding& job, const std::vector<LabelColumn>& columns,
                     const std::optional<PixelShape>& sprite, ProjectorLayout layout) {
  const std::filesystem::path& run = job.directory.hold().path;
  job.directory.check_room();
  // Padded as torch's are, which sorts them and avoids `:0`, an ending that the projector cuts off.
  std::string step = std::to_string(job.event.step());
  step.insert(step.starts_with('-') ? 1 : 0, 5 - std::min<std::size_t>(step.size(), 5), '0');
  const std::filesystem::path tag = escape_file_name(job.tag);
  const auto folder = layout == ProjectorLayout::by_tag ? "projector" / tag / step : step / tag;
  for (const auto& created : job.files.create_directories(run / folder)) {
    job.changed.push_back(created.parent_path());
  }
  job.changed.push_back(run / folder);
  // The files get their names in the order of the calls, so the later of two at one step wins.
  std::vector<std::pair<std::shared_ptr<Staged>, std::filesystem::path>> renames;
  const auto add_file = [&](const char* name, std::string_view bytes) {
    renames.emplace_back(std::make_shared<Staged>(job.files, run / folder), run / folder / name);
    renames.back().first->write(bytes);
    job.changed.push_back(renames.back().second);
    return quote_pbtxt((folder / name).native());
  };

  std::string fields = " tensor_path: " + add_file("tensors.tsv", vectors_tsv(job));
  for (const std::int64_t size : job.arrays[0].shape()) {
    fields += " tensor_shape: " + std::to_string(size);
  }
  if (!columns.empty()) {
    fields += " metadata_path: " + add_file("metadata.tsv", labels_tsv(columns));
  }
  if (sprite) {
    const Grid grid = sprite_grid(*sprite);
    const Levels levels = to_levels(job.arrays[1], false);
    job.non_finite += levels.non_finite;
    const std::string png = encode_png(draw(levels, *sprite, grid));
    const std::string size = " single_image_dim: " + std::to_string(grid.cell_width);
    fields += " sprite { image_path: " + add_file("sprite.png", png) + size + size + " }";
  }
  job.commit = [&run, renames, name = std::string(job.tag) + ':' + step, fields](Encoding& done) {
    for (const auto& [from, to] : renames) {
      from->publish_or_copy(to);
    }
    done.directory.projector_config().put(run, name, fields);
    done.changed.insert(done.changed.end(), {run / ProjectorConfig::file_name, run});
  };
}

}  // namespace

bool record_embedding(const Call& call, const Embedding& embedding) {
  return record_embedding(call, embedding, ProjectorLayout::by_tag);
}

bool record_embedding(const Call& call, const Embedding& embedding, ProjectorLayout layout) {
  if (embedding.vectors.rank() != 2) {
    refuse(call, "vectors as [count, dimensions]", embedding.vectors);
  }
  const auto count = static_cast<std::size_t>(embedding.vectors.shape()[0]);
  if (count > max_vectors || embedding.vectors.size() > max_payload_bytes / sizeof(float)) {
    refuse(call,
           "at most " + std::to_string(max_vectors) + " vectors, and 1 GiB of them as float32",
           embedding.vectors);
  }
  std::size_t label_bytes = 0;
  for (const LabelColumn& column : embedding.columns) {
    if (column.labels.size() != count) {
      refuse(call, "expected " + std::to_string(count) + " labels in each column, got " +
                       std::to_string(column.labels.size()));
    }
    for (const std::string& label : column.labels) {
      label_bytes += sizeof(std::string) + label.size();
    }
  }
  if (embedding.vectors.size() == 0) {
    // The projector fails for the whole run on an empty tensor, so this call leaves no file.
    return enqueue_payload(call, {}, [](Encoding&) {});
  }
  std::vector arrays{embedding.vectors};
  std::optional<PixelShape> sprite;
  if (embedding.sprite) {
    sprite = check_pixels(call, *embedding.sprite, embedding.sprite_channels, Leading::batch);
    if (sprite->batch != count || embedding.sprite->size() == 0 ||
        sprite_grid(*sprite).width() > 8192) {
      refuse(call, std::to_string(count) + " thumbnails that fit a square of 8192 pixels",
             *embedding.sprite);
    }
    arrays.push_back(*embedding.sprite);
  }
  return enqueue_payload(call, arrays,
                         [columns = embedding.columns, sprite, layout](Encoding& job) {
                           write_embedding(job, columns, sprite, layout);
                         },
                         {.captured_bytes = label_bytes});
}

}  // namespace ringscribe::detail

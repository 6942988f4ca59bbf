#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/media.hpp"
#include "ringscribe/training/metric.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

/// Records several values at once, each under `scope/key`. Each method returns how many it
/// recorded. A figure or a clip that is malformed does not throw: it goes to the writer's error
/// handler and counts as failed, and the rest are written. Thread-safe.
class RINGSCRIBE_API Group {
 public:
  Group(Writer writer, std::string scope) noexcept
      : writer_(std::move(writer)), scope_(std::move(scope)) {}

  std::size_t scalars(const NamedList<Metric>& values, const Step& step = {}) const;
  /// Encoded images, as `Writer::encoded_image` takes them.
  std::size_t figures(const NamedList<Bytes>& files, const Step& step = {}) const;
  std::size_t audios(const NamedList<ArrayView>& clips, const Step& step = {},
                     const AudioOptions& options = {}) const;

 private:
  Writer writer_;
  std::string scope_;
};

/// Records a configuration as preformatted text under `model-config`. Nothing in it is taken for
/// Markdown or HTML.
RINGSCRIBE_API bool log_config(const Writer& writer, std::string_view config, const Step& step = 0);

}  // namespace ringscribe

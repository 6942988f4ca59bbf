#pragma once

// The second half of each kind of recording call. See call.hpp.

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "ringscribe/array_view.hpp"
#include "ringscribe/dashboards.hpp"
#include "ringscribe/detail/call.hpp"
#include "ringscribe/histogram.hpp"
#include "ringscribe/media.hpp"

namespace ringscribe::detail {

RINGSCRIBE_API bool record_histogram(const Call& call, const ArrayView& values,
                                     const HistogramOptions& options);
RINGSCRIBE_API bool record_histogram(const Call& call, const HistogramCounts& counts);
RINGSCRIBE_API bool record_text(const Call& call, std::string_view text);
RINGSCRIBE_API bool record_image(const Call& call, const ArrayView& pixels,
                                 const ImageOptions& options);
RINGSCRIBE_API bool record_images(const Call& call, const ArrayView& pixels,
                                  const ImageOptions& options);
RINGSCRIBE_API bool record_encoded_image(const Call& call, Bytes image);
RINGSCRIBE_API bool record_video(const Call& call, const ArrayView& frames,
                                 const VideoOptions& options);
RINGSCRIBE_API bool record_audio(const Call& call, const ArrayView& samples,
                                 const AudioOptions& options);
RINGSCRIBE_API bool record_pr_curve(const Call& call, const PrCurve& curve);
RINGSCRIBE_API bool record_mesh(const Call& call, const Mesh& mesh);
RINGSCRIBE_API bool record_embedding(const Call& call, const Embedding& embedding);
RINGSCRIBE_API bool record_tensor(const Call& call, const ArrayView& tensor,
                                  const Metadata& metadata);
RINGSCRIBE_API bool record_tensor(const Call& call, const StringTensor& tensor,
                                  const Metadata& metadata);
RINGSCRIBE_API bool record_raw(Call call, Bytes summary);

/// The kind of a tag that holds tensors for `plugin`.
RINGSCRIBE_API Kind tensor_kind(std::string_view plugin) noexcept;

}  // namespace ringscribe::detail

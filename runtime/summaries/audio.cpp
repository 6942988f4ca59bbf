#include "summaries/audio.hpp"

#include <string>

#include "enqueue/payload.hpp"
#include "enqueue/series_table.hpp"
#include "format/captions.hpp"
#include "format/events.hpp"
#include "format/kinds.hpp"
#include "media/elements.hpp"
#include "media/wav.hpp"
#include "plugins.pb.h"
#include "ringscribe/detail/record.hpp"
#include "summaries/clipping.hpp"

namespace ringscribe::detail {
namespace {

ClipShape check_clip(const Call& call, const ArrayView& samples, Channels channels) {
  if (!is_floating(samples.dtype()) && samples.dtype() != DType::int16) {
    refuse(call, "int16 or floating-point samples", samples);
  }
  if (samples.rank() == 1) {
    return {samples.size()};
  }
  for (const Channels where : {Channels::last, Channels::first}) {
    const bool first = where == Channels::first;
    const auto count = static_cast<std::size_t>(samples.shape()[first ? 0 : 1]);
    if (samples.rank() == 2 && (channels == where || channels == Channels::automatic) &&
        (count == 1 || count == 2)) {
      return {samples.size() / count, count, first};
    }
  }
  refuse(call, "[time], [time, channels] or [channels, time] with 1 or 2 channels", samples);
}

std::uint32_t check_sample_rate(const Call& call, std::int64_t rate) {
  if (rate < 1 || rate > 100'000'000) {
    refuse(call, "expected a sample rate from 1 to 100000000, got " + std::to_string(rate));
  }
  return static_cast<std::uint32_t>(rate);
}

wire::Value& add_wav_value(Encoding& job, const Series& series) {
  wire::Value& value = add_value(job.event, job.tag);
  // The default loader takes the content type from here, and only with the data class set.
  wire::AudioContent content;
  content.set_encoding(11);
  set_plugin(value, plugin_of(Kind::audio), content.SerializeAsString());
  value.mutable_metadata()->set_data_class(static_cast<int>(DataClass::blob_sequence));
  set_caption(value, series.caption, plugin_of(Kind::audio), DataClass::blob_sequence);
  return value;
}

std::string wav_of(Encoding& job, Series& series, const ArrayView& samples, const ClipShape& shape,
                   std::uint32_t rate) {
  ClipFlaws flaws;
  std::string file = encode_wav(samples, shape, rate, flaws);
  job.non_finite += flaws.non_finite;
  if (flaws.clipped != 0) {
    warn_of_clipping(job, series, "audio samples outside -1 to 1");
  }
  return file;
}

}  // namespace

bool record_audio(const Call& call, const ArrayView& samples, const AudioOptions& options) {
  const ClipShape shape = check_clip(call, samples, options.channels);
  const std::uint32_t rate = check_sample_rate(call, options.sample_rate);
  return enqueue_payload(call, {&samples, 1}, [shape, rate, series = call.series](Encoding& job) {
    wire::Audio& audio = *add_wav_value(job, *series).mutable_audio();
    audio.set_sample_rate(static_cast<float>(rate));
    audio.set_channels(static_cast<std::int64_t>(shape.channels));
    audio.set_frames(static_cast<std::int64_t>(shape.frames));
    audio.set_file(wav_of(job, *series, job.arrays[0], shape, rate));
    audio.set_content_type("audio/wav");
  });
}

bool record_clips(const Call& call, const ArrayView& samples, std::int64_t sample_rate) {
  if (samples.rank() != 3) {
    refuse(call, "[count, time, channels]", samples);
  }
  const auto count = static_cast<std::size_t>(samples.shape()[0]);
  if (count > max_files) {
    refuse(call, "at most " + std::to_string(max_files) + " clips", samples);
  }
  const Dims clip(samples.shape()[1], samples.shape()[2]);
  // Only the dtype and the shape are looked at, and a batch of none has no data to point to.
  const ClipShape shape = check_clip(call, {&count, samples.dtype(), clip}, Channels::last);
  const std::uint32_t rate = check_sample_rate(call, sample_rate);
  return enqueue_payload(call, {&samples, 1}, [=, series = call.series](Encoding& job) {
    wire::Value& value = add_wav_value(job, *series);
    // Given a data class, the Python loader would take each label for a clip.
    value.mutable_metadata()->clear_data_class();
    wire::Tensor& rows = set_tensor(value, wire::Tensor::TYPE_STRING, {count, 2});
    const std::string_view bytes = bytes_of(job.arrays[0]);
    for (std::size_t i = 0; i < count; ++i) {
      const ArrayView one(bytes.data() + (i * (bytes.size() / count)), job.arrays[0].dtype(), clip);
      rows.add_strings(wav_of(job, *series, one, shape, rate));
      rows.add_strings("");  // A label, which no dashboard shows.
    }
  });
}

}  // namespace ringscribe::detail

#include <string>

#include "encode/elements.hpp"
#include "encode/events.hpp"
#include "encode/wav.hpp"
#include "enqueue/payload.hpp"
#include "plugins.pb.h"
#include "ringscribe/detail/record.hpp"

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

}  // namespace

bool record_audio(const Call& call, const ArrayView& samples, const AudioOptions& options) {
  const ClipShape shape = check_clip(call, samples, options.channels);
  if (options.sample_rate < 1 || options.sample_rate > 100'000'000) {
    refuse(call, "expected a sample rate from 1 to 100000000, got " +
                     std::to_string(options.sample_rate));
  }
  const auto rate = static_cast<std::uint32_t>(options.sample_rate);
  return enqueue_payload(call, {&samples, 1}, [shape, rate](Encoding& job) {
    wire::Value& value = add_value(job.event, job.tag);
    wire::Audio& audio = *value.mutable_audio();
    audio.set_sample_rate(static_cast<float>(rate));
    audio.set_channels(static_cast<std::int64_t>(shape.channels));
    audio.set_frames(static_cast<std::int64_t>(shape.frames));
    audio.set_file(encode_wav(job.arrays[0], shape, rate, job.non_finite));
    audio.set_content_type("audio/wav");
    // The default loader takes the content type from here, and only with the data class set.
    wire::AudioContent content;
    content.set_encoding(11);
    set_plugin(value, "audio", content.SerializeAsString());
    value.mutable_metadata()->set_data_class(static_cast<int>(DataClass::blob_sequence));
  });
}

}  // namespace ringscribe::detail

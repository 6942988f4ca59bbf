#include "ringscribe/training/group.hpp"

#include <stdexcept>

#include "base/escape.hpp"
#include "enqueue/payload.hpp"
#include "ringscribe/summary.hpp"
#include "training/record_metric.hpp"

namespace ringscribe {
namespace {

/// Calls `record(call, value)` for each value that is admitted.
template <class T, class Record>
std::size_t record_each(const Writer& writer, std::string_view scope, const NamedList<T>& values,
                        Kind kind, const Step& step, Record record) {
  const NameScope name(scope);
  std::size_t recorded = 0;
  for (const auto& [key, value] : values) {
    const auto call = detail::admit(detail::WriterAccess::head(writer), key, kind, step);
    try {
      recorded += call && record(call, value) ? 1U : 0U;
    } catch (const std::invalid_argument& error) {
      // Failing on an encoder is how a call reaches the handler, the counters and the next flush.
      const std::string_view message = error.what();
      detail::enqueue_payload(
          call, {},
          [cause = std::string(message.substr(message.find(' ') + 1))](detail::Encoding&) {
            throw std::system_error(std::make_error_code(std::errc::invalid_argument), cause);
          });
    }
  }
  return recorded;
}

}  // namespace

std::size_t Group::scalars(const NamedList<Metric>& values, const Step& step) const {
  return record_each(writer_, scope_, values, Kind::scalar, step, detail::record_metric);
}

std::size_t Group::figures(const NamedList<Bytes>& files, const Step& step) const {
  return record_each(writer_, scope_, files, Kind::image, step, detail::record_encoded_image);
}

std::size_t Group::audios(const NamedList<ArrayView>& clips, const Step& step,
                          const AudioOptions& options) const {
  return record_each(writer_, scope_, clips, Kind::audio, step,
                     [&options](const detail::Call& call, const ArrayView& clip) {
                       return detail::record_audio(call, clip, options);
                     });
}

bool log_config(const Writer& writer, std::string_view config, const Step& step) {
  return writer.text(
      "model-config", [config] { return "<pre>" + detail::escape_markup(config, true) + "</pre>"; },
      step);
}

}  // namespace ringscribe

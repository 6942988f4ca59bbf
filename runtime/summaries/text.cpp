#include "base/utf8.hpp"
#include "enqueue/payload.hpp"
#include "format/events.hpp"
#include "format/kinds.hpp"
#include "media/elements.hpp"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {

bool record_text(const Call& call, std::string_view text) {
  const ArrayView bytes = byte_array(text);
  return enqueue_payload(call, {&bytes, 1}, [](Encoding& job) {
    wire::Value& value = add_value(job.event, job.tag);
    set_plugin(value, plugin_of(Kind::text));
    set_string(value, repair_utf8(bytes_of(job.arrays[0])));
  });
}

}  // namespace ringscribe::detail

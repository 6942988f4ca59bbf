#include "summaries/text.hpp"

#include "enqueue/payload.hpp"
#include "enqueue/push_cargo.hpp"
#include "pipeline/small_encoders.hpp"
#include "ringscribe/detail/record.hpp"

namespace ringscribe::detail {

bool record_text(const Call& call, std::string_view text) { return record_text(call, text, false); }

bool record_text(const Call& call, std::string_view text, bool as_list) {
  if (text.size() <= small_cargo_bytes && has_room_for_cargo(call, text.size())) {
    note_user(call);
    return push_cargo(call,
                      {static_cast<std::uint32_t>(text.size()), DType::uint8, Cargo::Of::text,
                       static_cast<std::uint16_t>(as_list)},
                      text.data());
  }
  const ArrayView bytes = byte_array(text);
  return enqueue_payload(call, {&bytes, 1},
                         [as_list](Encoding& job) { encode_text(job, as_list); });
}

}  // namespace ringscribe::detail

#pragma once

// Whole events, as frameworks give them to torch's `FileWriter.add_event`.

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "enqueue/payload.hpp"
#include "event.pb.h"
#include "kinds.hpp"
#include "plugins.pb.h"
#include "ringscribe/writer.hpp"

namespace ringscribe::python {

/// Throws unless the bytes are such a message.
template <class Message>
Message parse_message(std::string_view bytes) {
  Message message;
  if (bytes.size() > detail::max_payload_bytes ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::invalid_argument(
        "ringscribe: expected a serialized Event or Summary of at most 1 GiB, but its bytes do not "
        "parse");
  }
  return message;
}

inline wire::Event parse_event(std::string_view bytes) {
  auto event = parse_message<wire::Event>(bytes);
  if (event.has_graph()) {
    parse_message<wire::Graph>(event.graph());
  }
  return event;
}

inline wire::Event summary_event(std::string_view summary) {
  wire::Event event;
  *event.mutable_summary() = parse_message<wire::Summary>(summary);
  return event;
}

inline wire::Event graph_event(std::string_view graph) {
  parse_message<wire::Graph>(graph);
  wire::Event event;
  event.set_graph(std::string(graph));
  return event;
}

inline wire::Event run_metadata_event(std::string_view statistics) {
  wire::Event event;
  event.mutable_run_metadata()->set_tag("step1");  // The tag that torch's writer gives it.
  event.mutable_run_metadata()->set_content(std::string(statistics));
  return event;
}

/// Copies only the known fields, because a malformed unknown one could stop TensorBoard's loader.
inline wire::Event known_content(wire::Event given) {
  wire::Event event;
  if (given.has_graph()) {
    event.set_graph(std::move(*given.mutable_graph()));
  } else if (given.has_meta_graph()) {
    event.set_meta_graph(std::move(*given.mutable_meta_graph()));
  } else if (given.has_run_metadata()) {
    event.mutable_run_metadata()->set_tag(given.run_metadata().tag());
    event.mutable_run_metadata()->set_content(given.run_metadata().content());
  } else if (given.has_log()) {
    event.mutable_log()->set_level(given.log().level());
    event.mutable_log()->set_text(given.log().text());
  } else if (given.has_session()) {
    event.mutable_session()->set_status(given.session().status());
    event.mutable_session()->set_checkpoint_path(given.session().checkpoint_path());
    event.mutable_session()->set_text(given.session().text());
  }
  return event;
}

/// Records any event except a session's start, which the caller passes to `Writer::resume_from`.
/// A file version event is ignored, because the runtime writes its own.
inline bool record_event(const Writer& writer, wire::Event given, const Step& step) {
  detail::WriterHead* const head = detail::WriterAccess::head(writer);
  if (given.has_summary()) {
    const detail::Call call =
        detail::admit_unscoped(head, detail::raw_summary_tag, Kind::tensor, step);
    return call && record_serialized(call, given.summary().SerializeAsString(), true);
  }
  wire::Event event = known_content(std::move(given));
  if (event.content_case() == wire::Event::CONTENT_NOT_SET) {
    return false;
  }
  const detail::Call call =
      event.has_graph() ? detail::admit_unscoped(head, "__run_graph__", Kind::graph, step)
                        : detail::admit_unscoped(head, detail::raw_event_tag, Kind::log, step);
  const std::size_t bytes = event.ByteSizeLong();
  return call && detail::enqueue_payload(call, {},
                                         [event = std::move(event)](detail::Encoding& job) {
                                           job.event.MergeFrom(event);
                                         },
                                         {.captured_bytes = bytes});
}

}  // namespace ringscribe::python

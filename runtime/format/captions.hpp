#pragma once

#include <string>
#include <string_view>

#include "event.pb.h"
#include "format/caption.hpp"
#include "ringscribe/dashboards.hpp"

namespace ringscribe::detail {

/// Gives a value its series' caption, if that has one. The default loader takes a caption only from
/// metadata that is complete.
inline void set_caption(wire::Value& value, const Caption& caption, std::string_view plugin,
                        DataClass data_class) {
  if (!caption.empty()) {
    wire::Metadata& metadata = *value.mutable_metadata();
    metadata.mutable_plugin()->set_name(std::string(plugin));
    metadata.set_display_name(caption.display_name);
    metadata.set_description(caption.description);
    metadata.set_data_class(static_cast<int>(data_class));
  }
}

}  // namespace ringscribe::detail

#pragma once

#include <optional>
#include <string>

#include "encode/caption.hpp"
#include "order/tag_options.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe::wire {
class Declaration;
}

namespace ringscribe::detail {

/// All that another process must know of a scalar's or a histogram's tag.
struct Declaration {
  std::string tag;
  Kind kind = Kind::scalar;
  TagOptions options = {};
  Caption caption = {};
};

void write_declaration(const Declaration& declared, wire::Declaration& out);
/// Absent if no writer could have made it.
std::optional<Declaration> read_declaration(const wire::Declaration& given);

}  // namespace ringscribe::detail

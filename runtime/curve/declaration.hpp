#pragma once

#include <optional>
#include <string>

#include "curve/tag_options.hpp"
#include "format/caption.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe::wire {
class Declaration;
}

namespace ringscribe::detail {

/// All that another process must know of a tag.
struct Declaration {
  /// Whether it is logged and held as cells, and not as single values.
  [[nodiscard]] bool in_cells() const noexcept {
    return kind == Kind::histogram || options.only_windowed() || options.by_clock();
  }

  bool operator==(const Declaration&) const = default;

  std::string tag;
  /// A scalar or a reduced histogram. Any other kind stands for media, which cannot be folded.
  Kind kind = Kind::scalar;
  TagOptions options = {};
  Caption caption = {};
  // A tag gains these two by its calls.
  /// Whether it has had many values of one step, and shows their extremes and count.
  bool pooled = false;
  /// Whether a worker's value replaces its earlier ones of that step.
  bool keeps_last = false;

  [[nodiscard]] bool is_media() const noexcept {
    return kind != Kind::scalar && kind != Kind::histogram;
  }
};

/// How one worker's declaration stands to the tag's.
enum class Fit : std::uint8_t {
  /// Its values count. They may have given the tag a caption or a trait.
  fits,
  /// They count, and the tag's earlier values of this life must be folded again with its options.
  declares,
  /// It is of a later life, and has other options. The points so far stay as they are.
  replaces,
  /// Its values cannot be mixed with the tag's.
  differs,
};

/// Changes `series`, whose latest values are of `life`, by what a worker of `given_life` says.
Fit reconcile(Declaration& series, double life, const Declaration& given, double given_life);

void write_declaration(const Declaration& declared, wire::Declaration& out);
/// Absent if no writer could have made it.
std::optional<Declaration> read_declaration(const wire::Declaration& given);

}  // namespace ringscribe::detail

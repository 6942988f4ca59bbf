#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "format/tag_map.hpp"
#include "program/commands.hpp"
#include "query/name_filter.hpp"

namespace ringscribe::program {

/// What `--tag`, `--drop` and `--rename` make of each tag.
class TagEdits {
 public:
  /// Throws `BadUsage`.
  TagEdits(const Arguments& arguments, detail::NameFilter& selected);

  /// The tag's name in the copy, unless it is left out. A side series, such as `loss/max`, goes
  /// with the `curve` that it belongs to.
  const std::optional<std::string>& name_of(std::string_view tag, std::string_view curve);
  /// Says which patterns and names were in vain.
  void complain_of_unused();

 private:
  std::string renamed(std::string_view tag);

  detail::NameFilter& selected_;
  detail::NameFilter dropped_;
  std::map<std::string, std::string, std::less<>> renames_;
  detail::NameSet unused_;
  detail::NameSet seen_;
  detail::TagMap<detail::TagMap<std::optional<std::string>>> known_;
};

/// A serialized `Summary.Value` under another tag. Fields that we do not know stay.
std::string with_tag(std::string_view value, const std::string& tag);

}  // namespace ringscribe::program

// The part of `RunIndex` that passes over what other tools leave beside an event file.

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "read/run_index.hpp"

namespace ringscribe::detail {
namespace {

/// Whether `name` is `original` with an ending, such as `.bak`, `~` or `:Zone.Identifier`.
bool extends(std::string_view name, std::string_view original) {
  return name.size() > original.size() && name.starts_with(original) &&
         std::isalnum(static_cast<unsigned char>(name[original.size()])) == 0;
}

/// File managers put ` copy` or ` (1)` before the last dot.
std::string without_remark(const std::string& name) {
  const std::size_t space = name.find(' ');
  const std::size_t dot = name.rfind('.');
  return space < dot && dot != std::string::npos ? name.substr(0, space) + name.substr(dot) : "";
}

}  // namespace

void RunIndex::drop_stray_files() {
  std::vector<std::string> strays;
  // The earlier names that the present one starts with.
  std::vector<const std::string*> stems;
  for (const auto& [name, segment] : segments_) {
    while (!stems.empty() && !name.starts_with(*stems.back())) {
      stems.pop_back();
    }
    if (segment.file && (!segment.section || segment.section->file == name) &&
        segment.archive.empty()) {
      std::vector<const std::string*> originals = stems;
      std::erase_if(originals, [&](const std::string* stem) { return !extends(name, *stem); });
      if (const auto found = segments_.find(without_remark(name)); found != segments_.end()) {
        originals.push_back(&found->first);
      }
      for (const std::string* const original : originals) {
        strays.push_back(stray_of(*original, name));
      }
    }
    stems.push_back(&name);
  }
  for (const std::string& name : strays) {
    segments_.erase(name);
  }
}

std::string RunIndex::stray_of(const std::string& original, const std::string& name) {
  const Segment& segment = segments_.at(name);
  if (const auto known = copies_.find(name);
      known != copies_.end() && known->second == segment.file) {
    return name;
  }
  try {
    auto second = open_file(name);
    if (!second) {
      return {};
    }
    if (second->head.form == Form::unknown) {
      // Writers number their files, and damage at the start of such a file must be told.
      const bool numbered =
          name.starts_with(original) &&
          name.find_first_not_of(".0123456789", original.size()) == std::string::npos;
      return numbered ? "" : name;
    }
    auto first = second->head.form == Form::preview ? open_file(original) : try_open(original);
    if (!first || first->head.form == Form::unknown) {
      return {};
    }
    const Likeness likeness = likeness_of(std::move(first->scanner).take_source(),
                                          std::move(second->scanner).take_source());
    if (likeness == Likeness::first_has_all) {
      copies_[name] = segment.file;
      return name;
    }
    // Its first record alone does not make a file the start of another.
    const Segment& own = segments_.at(original);
    const bool begun = own.file && own.file->size > own.head.end && own.has_original();
    return likeness == Likeness::second_has_more && begun && own.archive.empty() ? original : "";
  } catch (const std::system_error&) {
    return {};  // Whoever opens it hears of this.
  }
}

}  // namespace ringscribe::detail

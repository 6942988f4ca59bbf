// The part of `RunIndex` that passes over the copies of an event file, and over what other tools
// leave beside it.

#include <algorithm>
#include <bit>
#include <cctype>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "layout/part_files.hpp"
#include "layout/run_index.hpp"

namespace ringscribe::detail {
namespace {

using Segments = std::map<std::string, Segment>;
/// An original, and a name that may be that of its copy.
using Suspects = std::set<std::pair<std::string, std::string>>;

/// Whether `name` is `original` with an ending, such as `.bak`, `~` or `:Zone.Identifier`.
bool extends(std::string_view name, std::string_view original) {
  return name.size() > original.size() && name.starts_with(original) &&
         std::isalnum(static_cast<unsigned char>(name[original.size()])) == 0;
}

/// File managers put `Copy of ` before a name, or ` (1)` before its last dot.
std::string without_remark(const std::string& name) {
  if (const std::size_t start = name.find("events.out.");
      start != 0 && start != std::string::npos) {
    return name.substr(start);
  }
  const std::size_t space = name.find(' ');
  const std::size_t dot = name.rfind('.');
  return space < dot && dot != std::string::npos ? name.substr(0, space) + name.substr(dot) : "";
}

/// Finds side files, which have no first record, and copies of files that are compressed by now.
void suspect_by_name(const Segments& segments, Suspects& suspects) {
  // The earlier names that the present one starts with.
  std::vector<const std::string*> stems;
  for (const auto& [name, segment] : segments) {
    while (!stems.empty() && !name.starts_with(*stems.back())) {
      stems.pop_back();
    }
    if (segment.appended_to.empty() && (!segment.section || segment.section->file == name)) {
      for (const std::string* const stem : stems) {
        if (extends(name, *stem)) {
          suspects.emplace(*stem, name);
        }
      }
      if (std::string plain = without_remark(name); segments.contains(plain)) {
        suspects.emplace(std::move(plain), name);
      }
    }
    stems.push_back(&name);
  }
}

/// The time in a file's first record is its id, under any name.
void suspect_by_id(const Segments& segments, Suspects& suspects) {
  std::map<std::uint64_t, std::vector<std::string_view>> by_id;
  for (const auto& [name, segment] : segments) {
    if (segment.has_original() && segment.head.is_version) {
      by_id[std::bit_cast<std::uint64_t>(segment.head.wall_time)].push_back(name);
    }
  }
  const auto oddness = [](std::string_view name) {
    return std::tuple(!name.starts_with("events.out."), name.size(), name);
  };
  for (const auto& [id, names] : by_id) {
    const std::string_view original = std::ranges::min(names, {}, oddness);
    for (const std::string_view name : names) {
      if (name != original) {
        suspects.emplace(original, name);
      }
    }
  }
}

}  // namespace

void RunIndex::drop_stray_files() {
  if (segments_.size() < 2) {
    return;
  }
  Suspects suspects;
  suspect_by_name(segments_, suspects);
  suspect_by_id(segments_, suspects);
  // Each that has more than its original takes that one's place.
  std::map<std::string, std::string> replaced;
  for (const auto& [first, name] : suspects) {
    const std::string original = replaced.contains(first) ? replaced[first] : first;
    if (original != name && segments_.contains(original) && segments_.contains(name)) {
      const std::string stray = stray_of(original, name);
      segments_.erase(stray);
      if (stray == original) {
        replaced[first] = name;
      }
    }
  }
}

std::string RunIndex::stray_of(const std::string& original, const std::string& name) {
  const Segment& segment = segments_.at(name);
  if (const auto known = copies_.find(name);
      known != copies_.end() && known->second == segment.file) {
    return name;
  }
  try {
    auto second = open_file(segment.archive.empty() ? name : segment.archive);
    if (!second) {
      return {};
    }
    if (second->head.form == Form::unknown) {
      // Writers number their files, and damage at the start of such a file must be told.
      const bool numbered =
          name.starts_with(original) &&
          name.find_first_not_of(".0123456789", original.size()) == std::string::npos;
      return numbered || !segment.archive.empty() ? "" : name;
    }
    auto first = second->head.form == Form::preview ? open_file(original) : try_open(original);
    if (!first || first->head.form == Form::unknown) {
      return {};
    }
    // Its first record alone does not make a file the start of another.
    const Segment& own = segments_.at(original);
    const bool begun = own.file && own.file->size > own.head.end && own.has_original();
    const bool is_empty = !second->scanner.source().may_reach(second->head.end + 1);
    const Likeness likeness = likeness_of(*std::move(first), *std::move(second));
    if (likeness == Likeness::first_has_all) {
      if (!is_empty) {  // It may be a new file of a writer whose times are whole seconds.
        copies_[name] = segment.file;
      }
      return !is_empty || segment.head.place ? name : "";
    }
    return likeness == Likeness::second_has_more && begun && own.archive.empty() ? original : "";
  } catch (const std::system_error&) {
    return {};  // Whoever opens it hears of this.
  }
}

}  // namespace ringscribe::detail

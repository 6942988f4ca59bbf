#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ringscribe::detail {

using NameSet = std::set<std::string, std::less<>>;

/// Whether `name` is `pattern`, or matches it as in a shell.
bool matches(const std::string& pattern, std::string_view name);

/// Says that no `noun` matches `pattern`, and which of `names` come nearest.
std::string no_match_text(std::string_view noun, std::string_view pattern, const NameSet& names);

/// Selects runs or tags by patterns, and can say afterwards which patterns were in vain.
/// Thread-safe.
class NameFilter {
 public:
  /// With no patterns, it selects all.
  NameFilter(const char* noun, std::vector<std::string> patterns);

  bool operator()(std::string_view name);
  [[nodiscard]] bool selects_all() const noexcept { return patterns_.empty(); }
  /// Whether it was given that very name.
  [[nodiscard]] bool names(std::string_view name) const { return names_.contains(name); }
  /// Those with wildcards that could also be names. Nobody calls a tag `*loss` or `train/*`.
  [[nodiscard]] NameSet doubtful_patterns() const;
  /// Has the pattern select only itself. Call this before the filter is shared.
  void take_as_name(const std::string& pattern) { std::erase(with_wildcards_, pattern); }
  /// A message for each pattern that has matched nothing so far.
  std::vector<std::string> complaints();

 private:
  const char* noun_;
  std::vector<std::string> patterns_;
  /// The same, to look a name up in. Only those with wildcards must be tried one by one.
  NameSet names_;
  std::vector<std::string> with_wildcards_;
  std::mutex mutex_;
  NameSet unmatched_;
  /// Gathered only while a pattern is unmatched.
  NameSet seen_;
};

/// The complaints of `runs`, and those of `tags` unless no run was selected to have any.
std::vector<std::string> complaints_of(NameFilter& runs, NameFilter& tags, bool any_run);

}  // namespace ringscribe::detail

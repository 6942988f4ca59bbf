#include "query/name_filter.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <numeric>
#include <tuple>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

/// In lower case, without wildcards, and short enough to compare with every name.
std::string likened(std::string_view name) {
  constexpr std::size_t longest = 100;
  std::string text(name.substr(name.size() - std::min(name.size(), longest)));
  std::erase(text, '*');
  for (char& c : text) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return text;
}

/// The fewest edits that make `wanted` a part of `name`.
std::size_t edits_to_find(std::string_view wanted, std::string_view name) {
  std::vector<std::size_t> edits(wanted.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  std::size_t fewest = edits.back();
  for (const char c : name) {
    std::size_t diagonal = 0;
    for (std::size_t i = 1; i < edits.size(); ++i) {
      const std::size_t replaced = diagonal + (wanted[i - 1] == c ? 0 : 1);
      diagonal = std::exchange(edits[i], std::min({replaced, edits[i] + 1, edits[i - 1] + 1}));
    }
    fewest = std::min(fewest, edits.back());
  }
  return fewest;
}

}  // namespace

bool matches(const std::string& pattern, std::string_view name) {
  return pattern == name || ::fnmatch(pattern.c_str(), std::string(name).c_str(), 0) == 0;
}

std::string no_match_text(std::string_view noun, std::string_view pattern, const NameSet& names) {
  const std::string wanted = likened(pattern);
  std::vector<std::pair<std::size_t, std::string_view>> ranked;
  for (const std::string& name : names) {
    ranked.emplace_back(edits_to_find(wanted, likened(name)), name);
  }
  std::ranges::sort(ranked, {}, [](const auto& one) {
    return std::tuple(one.first, one.second.size(), one.second);
  });
  std::string text = "no " + std::string(noun) + " matches " + quote(pattern);
  if (ranked.empty()) {
    return text + ": there are none";
  }
  const std::size_t fewest = ranked.front().first;
  const bool near = fewest <= wanted.size() / 2;
  if (near) {
    std::erase_if(ranked, [fewest](const auto& one) { return one.first != fewest; });
  }
  const std::size_t shown = std::min<std::size_t>(ranked.size(), 4);
  text += near ? ": did you mean " : ": the names are ";
  for (std::size_t i = 0; i < shown; ++i) {
    const char* const separator = near ? " or " : ", ";
    text += (i != 0 ? separator : "") + quote(ranked[i].second);
  }
  if (near) {
    return text + '?';
  }
  return shown == ranked.size() ? text
                                : text + " and " + std::to_string(ranked.size() - shown) + " more";
}

NameFilter::NameFilter(const char* noun, std::vector<std::string> patterns)
    : noun_(noun),
      patterns_(std::move(patterns)),
      names_(patterns_.begin(), patterns_.end()),
      unmatched_(names_) {
  std::ranges::copy_if(names_, std::back_inserter(with_wildcards_), [](const std::string& pattern) {
    return pattern.find_first_of("*?[\\") != std::string::npos;
  });
}

NameSet NameFilter::doubtful_patterns() const {
  NameSet doubtful(with_wildcards_.begin(), with_wildcards_.end());
  std::erase_if(doubtful, [](const std::string& one) {
    return one.starts_with('*') || one.ends_with("/*") || one.ends_with("-*") ||
           one.ends_with("_*");
  });
  return doubtful;
}

bool NameFilter::operator()(std::string_view name) {
  if (patterns_.empty()) {
    return true;
  }
  std::vector<std::string> fitting;
  if (names_.contains(name)) {
    fitting.emplace_back(name);
  }
  std::ranges::copy_if(with_wildcards_, std::back_inserter(fitting),
                       [name](const std::string& pattern) { return matches(pattern, name); });
  const std::scoped_lock lock(mutex_);
  for (const std::string& pattern : fitting) {
    unmatched_.erase(pattern);
  }
  if (!unmatched_.empty() && !seen_.contains(name)) {
    seen_.emplace(name);
  }
  return !fitting.empty();
}

std::vector<std::string> NameFilter::complaints() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> complaints = patterns_;
  std::erase_if(complaints, [this](const std::string& one) { return !unmatched_.contains(one); });
  for (std::string& text : complaints) {
    text = no_match_text(noun_, text, seen_);
  }
  return complaints;
}

std::vector<std::string> complaints_of(NameFilter& runs, NameFilter& tags, bool any_run) {
  std::vector<std::string> complaints = runs.complaints();
  if (any_run) {
    const std::vector<std::string> of_tags = tags.complaints();
    complaints.insert(complaints.end(), of_tags.begin(), of_tags.end());
  }
  return complaints;
}

}  // namespace ringscribe::detail

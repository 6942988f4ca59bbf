#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "ringscribe/detail/tag_key.hpp"

namespace ringscribe::detail {

struct TagHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view tag) const noexcept { return TagKey(tag).hash(tag); }
};

/// A map that is searched without making a string.
template <class T>
using TagMap = std::unordered_map<std::string, T, TagHash, std::equal_to<>>;

/// The tag's entry, made from `arguments` if it is new.
template <class T, class... Arguments>
T& entry_of(TagMap<T>& map, std::string_view tag, Arguments&&... arguments) {
  const auto found = map.find(tag);
  return found != map.end()
             ? found->second
             : map.try_emplace(std::string(tag), std::forward<Arguments>(arguments)...)
                   .first->second;
}

/// Entries by tag, in the order of their first use, for a loop over events. Loops record their tags
/// in one order, so it first tries the tag that came next the last time.
template <class T>
class TagTable {
 public:
  struct Entry {
    std::string tag;
    T value;
    Entry* successor = nullptr;
  };

  TagTable() = default;
  TagTable(TagTable&&) = default;
  TagTable& operator=(TagTable&&) = default;
  ~TagTable() = default;

  /// `make()` gives the value of a new one.
  template <class Make>
  [[gnu::always_inline]] T& get(std::string_view tag, Make make) {
    Entry* const guess = last_ != nullptr ? last_->successor : nullptr;
    last_ = guess != nullptr && TagKey(tag).matches(tag, guess->tag) ? guess : &look_up(tag, make);
    return last_->value;
  }
  [[gnu::always_inline]] T& operator[](std::string_view tag) {
    return get(tag, [] { return T(); });
  }
  [[nodiscard]] const T* find(std::string_view tag) const {
    const auto found = places_.find(tag);
    return found != places_.end() ? &found->second->value : nullptr;
  }

  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  auto begin() noexcept { return entries_.begin(); }
  auto end() noexcept { return entries_.end(); }
  [[nodiscard]] auto begin() const noexcept { return entries_.begin(); }
  [[nodiscard]] auto end() const noexcept { return entries_.end(); }

 private:
  template <class Make>
  [[gnu::noinline]] Entry& look_up(std::string_view tag, Make make) {
    auto found = places_.find(tag);
    if (found == places_.end()) {
      Entry& added = entries_.emplace_back(Entry{std::string(tag), make()});
      found = places_.emplace(added.tag, &added).first;
    }
    if (last_ != nullptr) {
      last_->successor = found->second;
    }
    return *found->second;
  }

  std::deque<Entry> entries_;
  std::unordered_map<std::string_view, Entry*, TagHash> places_;
  Entry* last_ = nullptr;
};

}  // namespace ringscribe::detail

#pragma once

#include <cstddef>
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

}  // namespace ringscribe::detail

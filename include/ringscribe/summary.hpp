#pragma once

// Recording without passing a writer around, as in `tf.summary`. All of this state is per thread,
// and a new thread inherits none of it.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <utility>

#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/scope_id.hpp"
#include "ringscribe/writer.hpp"

namespace ringscribe {

/// Returns the thread's default writer, or a disabled writer if there is none. The reference is
/// valid until the default changes, so copy the writer if you want to keep it.
RINGSCRIBE_API const Writer& default_writer();

/// Sets the step for this thread's calls that pass no step. `std::nullopt` clears it.
RINGSCRIBE_API void set_step(DefaultStep step);
RINGSCRIBE_API std::optional<std::int64_t> get_step();

/// Names this thread in tags, in place of `thread-<N>`. Call it before the thread records. Throws
/// `std::invalid_argument` unless the name is UTF-8 of at most 256 bytes.
RINGSCRIBE_API void set_thread_name(std::string_view name);

/// Puts `name/` before the tags of this thread's calls, on any writer, while it lives. Scopes nest;
/// an empty name adds nothing. They may end in any order and on any thread.
class RINGSCRIBE_API NameScope {
 public:
  [[nodiscard]] explicit NameScope(std::string_view name);
  ~NameScope();
  NameScope(const NameScope&) = delete;
  NameScope& operator=(const NameScope&) = delete;

 private:
  detail::ScopeId id_;
};

namespace detail {

/// Keeps the default writer alive during a call, in case a callable argument replaces that writer.
class RINGSCRIBE_API DefaultInUse {
 public:
  DefaultInUse();
  ~DefaultInUse();
  DefaultInUse(const DefaultInUse&) = delete;
  DefaultInUse& operator=(const DefaultInUse&) = delete;

  const Writer* operator->() const noexcept { return writer_; }

 private:
  const Writer* writer_;
};

}  // namespace detail

// Each of these calls the method of the same name on the thread's default writer.

template <detail::Provides<double> V>
bool scalar(std::string_view tag, V&& value, const Step& step = {}) {
  return detail::DefaultInUse()->scalar(tag, std::forward<V>(value), step);
}

template <class V = std::initializer_list<NamedScalar>>
bool scalars(V&& values, const Step& step = {}) {
  return detail::DefaultInUse()->scalars(std::forward<V>(values), step);
}

template <class V = std::initializer_list<detail::Nested<ArrayView>>,
          std::convertible_to<ArrayView> S>
bool scalars(V&& columns, S&& steps, const OptionalArray& mask = {}) {
  return detail::DefaultInUse()->scalars(std::forward<V>(columns), std::forward<S>(steps), mask);
}

template <detail::Provides<ArrayView> V = ArrayView>
bool histogram(std::string_view tag, V&& values, const Step& step = {},
               const HistogramOptions& options = {}) {
  return detail::DefaultInUse()->histogram(tag, std::forward<V>(values), step, options);
}

template <detail::Provides<std::string_view> V>
bool text(std::string_view tag, V&& markdown, const Step& step = {}) {
  return detail::DefaultInUse()->text(tag, std::forward<V>(markdown), step);
}

template <detail::Provides<ArrayView> V = ArrayView>
bool image(std::string_view tag, V&& pixels, const Step& step = {},
           const ImageOptions& options = {}) {
  return detail::DefaultInUse()->image(tag, std::forward<V>(pixels), step, options);
}

template <detail::Provides<ArrayView> V = ArrayView>
bool audio(std::string_view tag, V&& samples, const Step& step = {},
           const AudioOptions& options = {}) {
  return detail::DefaultInUse()->audio(tag, std::forward<V>(samples), step, options);
}

template <class V = ArrayView>
  requires detail::Provides<V, ArrayView> || detail::Provides<V, StringTensor>
bool write(std::string_view tag, V&& tensor, const Step& step = {}, const Metadata& metadata = {}) {
  return detail::DefaultInUse()->write(tag, std::forward<V>(tensor), step, metadata);
}

template <detail::Provides<Bytes> V = Bytes>
bool write_raw_pb(V&& summary, const Step& step = {}) {
  return detail::DefaultInUse()->write_raw_pb(std::forward<V>(summary), step);
}

inline bool should_record(const Step& step = {}) {
  return detail::DefaultInUse()->should_record(step);
}

inline Status flush() { return detail::DefaultInUse()->flush(); }

}  // namespace ringscribe

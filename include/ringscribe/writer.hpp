#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/export.hpp"
#include "ringscribe/histogram.hpp"
#include "ringscribe/options.hpp"
#include "ringscribe/runtime.hpp"
#include "ringscribe/series.hpp"
#include "ringscribe/stats.hpp"
#include "ringscribe/status.hpp"
#include "ringscribe/step.hpp"

namespace ringscribe {

class DefaultScope;
namespace detail {
struct WriterAccess;
}

/// One element of `Writer::scalars`. It does not own its tag.
struct NamedScalar {
  template <std::convertible_to<double> V>
  NamedScalar(std::string_view name, const V& number)
      : tag(name), value(static_cast<double>(number)) {}

  std::string_view tag;
  double value;
};

/// One run directory with one live event file. A cheap, copyable, thread-safe handle; the run is
/// closed when the last handle or series is gone, or when the process exits normally.
///
/// A recording call returns whether it recorded: false when a rule kept it off, when it was
/// dropped, and when the writer is closed or disabled. In place of its data it takes a callable,
/// which runs on the calling thread and only if the rules agree. It throws `std::invalid_argument`
/// for a mistake in the program (no step, a tag that is not UTF-8 or has another kind, a bad shape
/// or option), and never for the data's values or for I/O.
class RINGSCRIBE_API Writer {
 public:
  /// A disabled writer. It touches no file, evaluates nothing and records nothing.
  Writer() noexcept = default;
  [[nodiscard]] static Writer disabled() noexcept { return {}; }

  /// Creates the directory and the first event file. Throws `std::invalid_argument` for a bad
  /// option or a URL, and `std::system_error` when the directory cannot be written.
  explicit Writer(const std::filesystem::path& directory, const WriterOptions& options = {});
  Writer(const Runtime& runtime, const std::filesystem::path& directory,
         const WriterOptions& options = {});

  /// Records a number, stored as the float32 that TensorBoard plots.
  template <detail::Provides<double> V>
  bool scalar(std::string_view tag, V&& value, const Step& step = {}) const {
    if constexpr (!detail::Lazy<V>) {
      if (step.plain()) {
        return detail::record_scalar(head_.get(), tag, static_cast<double>(value), step.number_);
      }
    }
    const detail::Call call = detail::admit(head_.get(), tag, Kind::scalar, step);
    return call && detail::record_scalar(
                       call, static_cast<double>(detail::evaluate(std::forward<V>(value))));
  }

  /// Records several scalars as one event, all or nothing. An empty list returns false.
  bool scalars(std::initializer_list<NamedScalar> values, const Step& step = {}) const {
    return scalars<std::initializer_list<NamedScalar>&>(values, step);
  }

  /// The same for any range of (tag, number) pairs, such as a `std::map`.
  template <class V>
    requires std::ranges::input_range<V> || detail::Lazy<V>
  bool scalars(V&& values, const Step& step = {}) const {
    detail::ScalarGroup group(head_.get(), step);
    if (group.admitted() || (detail::StoredRange<V> && enabled())) {
      for (auto&& [tag, value] : detail::evaluate(std::forward<V>(values))) {
        group.add(tag, static_cast<double>(value));
      }
    }
    return group.record();
  }

  /// Records the distribution of an array. NaN and infinities are left out, and counted.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool histogram(std::string_view tag, V&& values, const Step& step = {},
                 const HistogramOptions& options = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::histogram, step);
    return call &&
           detail::record_histogram(call, detail::evaluate(std::forward<V>(values)), options);
  }

  /// Records Markdown. Bytes that are not UTF-8 become U+FFFD.
  template <detail::Provides<std::string_view> V>
  bool text(std::string_view tag, V&& markdown, const Step& step = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::text, step);
    return call && detail::record_text(call, detail::evaluate(std::forward<V>(markdown)));
  }

  /// Resolves a scalar tag, under the name scopes that are open now.
  [[nodiscard]] ScalarSeries scalar_series(std::string_view tag,
                                           const SeriesOptions& options = {}) const;

  /// Whether a call would record now. It asks the scope's rule and the writer's, as a call would.
  [[nodiscard]] bool should_record(const Step& step = {}) const;

  /// Sets the step of calls, on any thread, that give none and whose thread has no default step.
  void set_step(std::int64_t step) const noexcept;
  void set_step(std::floating_point auto step) const = delete;
  [[nodiscard]] std::optional<std::int64_t> step() const noexcept;

  /// Makes this the thread's default writer while the result lives; leaving requests a flush.
  [[nodiscard]] DefaultScope as_default() const;
  /// The same, with a default step that is restored on leaving.
  [[nodiscard]] DefaultScope as_default(DefaultStep step) const;
  /// Makes this the thread's default writer until another replaces it or the thread ends.
  void set_as_default() const;

  /// Allocates now what this thread's first call on this writer would allocate.
  void prepare_thread() const;

  /// Waits until every call that returned before it, on any thread, would survive the process
  /// being killed. Returns the first error since the last `flush`, `sync` or `close`.
  Status flush() const;
  /// As `flush`, and waits until those calls would survive a power loss.
  Status sync() const;
  /// Asks for a flush and returns at once, with no lock or allocation.
  void request_flush() const noexcept;
  /// Flushes, seals the live file and finishes compression. Later recording calls return false.
  Status close() const;

  [[nodiscard]] Stats stats() const;
  /// The tags asked for so far, in order of first use, whether or not they ever recorded. Waits
  /// until the calls made before it are encoded.
  [[nodiscard]] std::vector<SeriesInfo> series() const;
  /// The absolute run directory. Empty for a disabled writer.
  [[nodiscard]] std::filesystem::path directory() const;
  [[nodiscard]] bool enabled() const noexcept { return head_ != nullptr; }

 private:
  friend struct detail::WriterAccess;

  std::shared_ptr<detail::WriterHead> head_;
};

/// For the library's own kinds of summary that are not methods of `Writer`.
struct detail::WriterAccess {
  static Call admit(const Writer& writer, std::string_view tag, Kind kind, const Step& step) {
    return detail::admit(writer.head_.get(), tag, kind, step);
  }
};

/// Made by `Writer::as_default`. It must end on the thread that made it.
class RINGSCRIBE_API DefaultScope {
 public:
  ~DefaultScope();
  DefaultScope(const DefaultScope&) = delete;
  DefaultScope& operator=(const DefaultScope&) = delete;

 private:
  friend class Writer;
  DefaultScope(Writer writer, std::optional<DefaultStep> step);

  Writer writer_;
  Writer outer_writer_;
  std::optional<DefaultStep> outer_step_;
};

}  // namespace ringscribe

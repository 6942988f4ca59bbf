#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ringscribe/array_view.hpp"
#include "ringscribe/dashboards.hpp"
#include "ringscribe/detail/call.hpp"
#include "ringscribe/detail/export.hpp"
#include "ringscribe/detail/many.hpp"
#include "ringscribe/detail/nested.hpp"
#include "ringscribe/detail/record.hpp"
#include "ringscribe/detail/scalar_calls.hpp"
#include "ringscribe/detail/scope_id.hpp"
#include "ringscribe/distribution.hpp"
#include "ringscribe/histogram.hpp"
#include "ringscribe/media.hpp"
#include "ringscribe/options.hpp"
#include "ringscribe/row.hpp"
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
  template <detail::Gives<double> V>
  NamedScalar(std::string_view name, const V& number)
      : tag(name), value(detail::to_number(number)) {}

  std::string_view tag;
  double value;
};

/// One run directory with one live event file. A cheap, copyable, thread-safe handle; the run is
/// closed when the last handle or series is gone, or when the process exits normally.
///
/// In a forked child it writes to the sub-run `fork-<pid>`, which the child's first call creates.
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

  /// Makes this a handle to the writer that the constructor would make, and returns an error where
  /// that would throw. A bad option gives `std::errc::invalid_argument`. After an error the handle
  /// is as it was. Like an assignment, it must not race with other calls on this one handle.
  [[nodiscard]] Status open(const std::filesystem::path& directory,
                            const WriterOptions& options = {});
  [[nodiscard]] Status open(const Runtime& runtime, const std::filesystem::path& directory,
                            const WriterOptions& options = {});

  /// Records a number, stored as the float32 that TensorBoard plots.
  template <detail::Provides<double> V>
  bool scalar(std::string_view tag, V&& value, Step step = {}) const {
    return detail::scalar_by_tag(head_.get(), tag, std::forward<V>(value), step);
  }

  /// Records several scalars as one event, all or nothing. An empty list returns false.
  bool scalars(std::initializer_list<NamedScalar> values, const Step& step = {}) const {
    return scalars<std::initializer_list<NamedScalar>&>(values, step);
  }

  /// The same with groups, as in `{{"train", {{"loss", 0.5}}}}`, which gives `train/loss`.
  template <int = 0>
  bool scalars(std::initializer_list<detail::Nested<double>> values, const Step& step = {}) const {
    return scalars<std::initializer_list<detail::Nested<double>>&>(values, step);
  }

  /// The same for any range of (tag, number) pairs, such as a `std::map`, or of such ranges.
  template <class V>
    requires std::ranges::input_range<V> || detail::Lazy<V>
  bool scalars(V&& values, const Step& step = {}) const {
    detail::ScalarGroup group(head_.get(), step);
    if (group.admitted()) {
      detail::for_each_named(detail::evaluate(std::forward<V>(values)),
                             [&group](std::string_view tag, auto&& value) {
                               group.add(tag, detail::to_number(value));
                             });
    }
    return group.admitted() && group.record();
  }

  /// The same with an array in place of each number, and one event for each of the steps. The rest
  /// is as for `ScalarSeries::record_many`.
  template <class V = std::initializer_list<detail::Nested<ArrayView>>>
    requires std::ranges::input_range<V> || detail::Lazy<V>
  bool scalars(V&& columns, const ArrayView& steps, const OptionalArray& mask,
               std::optional<double> wall_time = {}) const {
    detail::Rows rows(head_.get(), nullptr, nullptr, steps, mask, wall_time);
    if (!rows.admitted()) {
      return false;
    }
    // It may own the arrays, so it lives until they are copied.
    auto&& named = detail::evaluate(std::forward<V>(columns));
    static_assert(detail::StoredRange<decltype(named)>, "the range must hold its arrays");
    detail::for_each_named(
        named, [&rows](std::string_view tag, const auto& values) { rows.add(tag, values); });
    return rows.record();
  }
  // A template of the steps, or `scalars(values, {})` would be ambiguous.
  template <class V = std::initializer_list<detail::Nested<ArrayView>>,
            std::convertible_to<ArrayView> S>
  bool scalars(V&& columns, S&& steps) const {
    return scalars(std::forward<V>(columns), std::forward<S>(steps), std::nullopt);
  }

  /// Records the distribution of an array. NaN and infinities are left out. As for every kind
  /// that leaves out or replaces values, `<tag>/non_finite` then shows how many.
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

  /// Records a histogram that is already binned.
  template <detail::Provides<HistogramCounts> V = HistogramCounts>
  bool histogram_counts(std::string_view tag, V&& counts, const Step& step = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::histogram, step);
    return call && detail::record_histogram(call, detail::evaluate(std::forward<V>(counts)));
  }

  /// Records one image as a PNG. A batch becomes a grid.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool image(std::string_view tag, V&& pixels, const Step& step = {},
             const ImageOptions& options = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::image, step);
    return call && detail::record_image(call, detail::evaluate(std::forward<V>(pixels)), options);
  }

  /// Records a batch as separate images, which TensorBoard shows side by side.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool images(std::string_view tag, V&& pixels, const Step& step = {},
              const ImageOptions& options = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::image, step);
    return call && detail::record_images(call, detail::evaluate(std::forward<V>(pixels)), options);
  }

  /// Records the bytes of a PNG, JPEG, GIF or BMP file, such as a saved figure.
  template <detail::Provides<Bytes> V = Bytes>
  bool encoded_image(std::string_view tag, V&& file, const Step& step = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::image, step);
    return call && detail::record_encoded_image(call, detail::evaluate(std::forward<V>(file)));
  }

  /// Records images along a first axis of time as an animated GIF. A batch becomes a grid.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool video(std::string_view tag, V&& frames, const Step& step = {},
             const VideoOptions& options = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::image, step);
    return call && detail::record_video(call, detail::evaluate(std::forward<V>(frames)), options);
  }

  /// Records a clip as a 16-bit WAV. Samples out of range are clipped, with one warning.
  template <detail::Provides<ArrayView> V = ArrayView>
  bool audio(std::string_view tag, V&& samples, const Step& step = {},
             const AudioOptions& options = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::audio, step);
    return call && detail::record_audio(call, detail::evaluate(std::forward<V>(samples)), options);
  }

  template <detail::Provides<PrCurve> V = PrCurve>
  bool pr_curve(std::string_view tag, V&& curve, const Step& step = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::pr_curve, step);
    return call && detail::record_pr_curve(call, detail::evaluate(std::forward<V>(curve)));
  }

  template <detail::Provides<Mesh> V = Mesh>
  bool mesh(std::string_view tag, V&& mesh, const Step& step = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::mesh, step);
    return call && detail::record_mesh(call, detail::evaluate(std::forward<V>(mesh)));
  }

  /// Writes vectors for the projector, in files beside the events.
  template <detail::Provides<Embedding> V = Embedding>
  bool embedding(std::string_view tag, V&& embedding, const Step& step = {}) const {
    const detail::Call call = detail::admit(head_.get(), tag, Kind::embedding, step);
    return call && detail::record_embedding(call, detail::evaluate(std::forward<V>(embedding)));
  }

  /// Records an `ArrayView` or a `StringTensor` as it is, for any plugin. Like `tf.summary.write`,
  /// it ignores name scopes.
  template <class V = ArrayView>
    requires detail::Provides<V, ArrayView> || detail::Provides<V, StringTensor>
  bool write(std::string_view tag, V&& tensor, const Step& step = {},
             const Metadata& metadata = {}) const {
    const detail::Call call =
        detail::admit_tensor(head_.get(), tag, detail::tensor_kind(metadata.plugin), step);
    return call && detail::record_tensor(call, detail::evaluate(std::forward<V>(tensor)), metadata);
  }

  /// Records a serialized `Summary` as one event. It may be empty. It is parsed at the call, which
  /// throws if TensorBoard could not read it.
  template <detail::Provides<Bytes> V = Bytes>
  bool write_raw_pb(V&& summary, const Step& step = {}) const {
    const detail::Call call =
        detail::admit_unscoped(head_.get(), detail::raw_summary_tag, Kind::tensor, step);
    return call && detail::record_raw(call, detail::evaluate(std::forward<V>(summary)));
  }

  // These describe the run and have no step. Rules see them at step 0, and gates with memory let
  // them pass.

  /// Records the run's hyperparameters, once. Runs with one `group` share a row of the dashboard.
  /// `start_time` is in seconds since the Unix epoch, and by default now.
  bool hparams(const std::vector<Hyperparameter>& values, std::string_view group = {},
               std::optional<double> start_time = {}) const;
  /// Records the layout of the custom scalars dashboard.
  bool custom_scalars(const std::vector<ChartCategory>& layout) const;
  /// Records a serialized `GraphDef`.
  bool graph(Bytes graph_def) const;
  /// Records a Keras model's JSON, as the conceptual graph.
  bool keras_model(std::string_view json, std::string_view tag = "keras") const;
  /// Copies a file or folder to `artifacts/<name>/v<N>/` in the run, and lists it in the text
  /// dashboard. The version is what the source was during the call, which clones or copies it.
  bool artifact(std::string_view name, const std::filesystem::path& source,
                const ArtifactOptions& options = {}) const;

  /// Records what the process, its cgroup, the machine and its GPUs are doing, under `system/`,
  /// until the close. The step is the seconds since the run began. The interval is at least 10 ms.
  void monitor_system(std::chrono::duration<double> interval = std::chrono::seconds(1)) const;
  /// Records what made this life of the run: its command line, commit and machine, with secrets
  /// masked, and `more` names and values. It waits for `git status`.
  bool provenance(const std::vector<std::pair<std::string, std::string>>& more = {}) const;

  /// Starts counting values under a tag, or gives another handle if that has been started with the
  /// same options.
  [[nodiscard]] Distribution distribution(std::string_view tag,
                                          const DistributionOptions& options = {}) const;

  /// Resolves a scalar tag, under the name scopes that are open now.
  [[nodiscard]] ScalarSeries scalar_series(std::string_view tag,
                                           const SeriesOptions& options = {}) const;
  /// The same for a list of tags, which all get the options. Throws `std::invalid_argument` if it
  /// is empty or has a tag twice, and for a `display_name`.
  [[nodiscard]] Row row(const std::vector<std::string>& tags,
                        const SeriesOptions& options = {}) const;
  /// The same for any range of strings. The list keeps `{"a", "b"}` from being two iterators.
  [[nodiscard]] Row row(std::initializer_list<std::string_view> tags,
                        const SeriesOptions& options = {}) const {
    return row(std::vector<std::string>(tags.begin(), tags.end()), options);
  }
  template <std::ranges::input_range R>
    requires std::convertible_to<std::ranges::range_reference_t<R>, std::string_view>
  [[nodiscard]] Row row(const R& tags, const SeriesOptions& options = {}) const {
    std::vector<std::string> all;
    for (const auto& tag : tags) {
      all.emplace_back(std::string_view(tag));
    }
    return row(all, options);
  }
  /// Resolves a histogram's tag. With `Reduce::sum`, those of one step are pooled into one.
  [[nodiscard]] HistogramSeries histogram_series(std::string_view tag,
                                                 const SeriesOptions& options = {},
                                                 const HistogramOptions& buckets = {}) const;

  /// Returns a writer on the same run whose calls count as one contributor, whichever threads make
  /// them. Its prefix and rule add to this writer's, and it has a `set_step` of its own. All else
  /// is the run's: to flush or close it flushes or closes the run. It ends with its last copy or
  /// series. Throws `std::invalid_argument` for a bad name or prefix.
  [[nodiscard]] Writer worker(const WorkerOptions& options = {}) const;

  /// Whether a call would record now. It asks the scope's rule and the writer's, as a call would.
  [[nodiscard]] bool should_record(const Step& step = {}) const;

  /// Sets the step of calls, on any thread, that give none and whose thread has no default step.
  /// A worker's step is for its own calls, and comes before the thread's.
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
  /// The same two, giving up with `std::errc::timed_out`. The work goes on.
  Status flush(std::chrono::duration<double> timeout) const;
  Status sync(std::chrono::duration<double> timeout) const;
  /// Says that training goes on from a checkpoint, so that viewers discard the run's points from
  /// `step` on. It flushes. Call it before the threads record again. On a closed writer it
  /// returns an error.
  Status resume_from(std::int64_t step) const;
  Status resume_from(std::floating_point auto step) const = delete;
  /// Asks for a flush and returns at once, with no lock or allocation. Unlike `flush`, it
  /// writes no drafts.
  void request_flush() const noexcept;
  /// Has the close record that the run has failed. An exception, a signal and a call of `exit` say
  /// so by themselves. The first cause counts, and the run keeps 56 bytes of it.
  void mark_failed(std::string_view why) const;
  /// Flushes, seals the live file and finishes compression. Later recording calls return false.
  /// The last process of a job to close finishes the job's curves.
  Status close() const;
  /// The same within a time: `std::errc::timed_out` if the calls are not flushed by then.
  /// Compression that is left over is no error, and falls to the run's next writer or to
  /// `ringscribe compact`. After a timeout, neither the last handle nor the process's exit waits
  /// for the run.
  Status close(std::chrono::duration<double> timeout) const;

  [[nodiscard]] Stats stats() const;
  /// The tags asked for so far, in order of first use, whether or not they ever recorded. Waits
  /// until the calls made before it are encoded.
  [[nodiscard]] std::vector<SeriesInfo> series() const;
  /// The absolute directory that it writes to. That is a sub-run of the one given if the options
  /// ask for one, or if another live writer has it. Empty for a disabled writer.
  [[nodiscard]] std::filesystem::path directory() const;
  [[nodiscard]] bool enabled() const noexcept { return head_ != nullptr; }

 private:
  friend struct detail::WriterAccess;

  std::shared_ptr<detail::WriterHead> head_;
};

/// For the library's own kinds of summary that are not methods of `Writer`.
struct detail::WriterAccess {
  static WriterHead* head(const Writer& writer) noexcept { return writer.head_.get(); }
  static Writer adopt(std::shared_ptr<WriterHead> head) noexcept {
    Writer writer;
    writer.head_ = std::move(head);
    return writer;
  }
};

/// Made by `Writer::as_default`. Scopes may end in any order and on any thread.
class RINGSCRIBE_API DefaultScope {
 public:
  ~DefaultScope();
  DefaultScope(const DefaultScope&) = delete;
  DefaultScope& operator=(const DefaultScope&) = delete;

 private:
  friend class Writer;
  DefaultScope(Writer writer, std::optional<DefaultStep> step);

  Writer writer_;
  detail::ScopeId id_;
};

}  // namespace ringscribe

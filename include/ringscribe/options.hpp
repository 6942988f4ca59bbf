#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ringscribe/detail/hook.hpp"
#include "ringscribe/record_if.hpp"
#include "ringscribe/status.hpp"
#include "ringscribe/upload.hpp"

// Designated initializers make the order of members public: only ever append.

namespace ringscribe {

namespace detail {
/// The interface that opened a writer, whose lines its warnings recommend.
enum class Dialect : std::uint8_t { cpp, c, python, torch, tensorflow };
}  // namespace detail

/// What a call does when its thread's ring, or the runtime's payload budget, is full.
enum class Overflow : std::uint8_t {
  block,  ///< Wait for room. Nothing is lost.
  drop,   ///< Return false at once, and count the call in `Stats::dropped`.
};

enum class Clock : std::uint8_t {
  precise,  ///< The processor's counter where the kernel trusts it, or else the system clock.
  coarse,   ///< Cheaper. A few milliseconds behind, or more just after the process was paused.
};

enum class Compression : std::uint8_t {
  none,
  gzip,  ///< Each sealed file becomes a `.tfrecord.gz` archive, and a preview for TensorBoard.
};

/// Where the ranks of a launch write. A process that is no rank records as usual.
enum class Ranks : std::uint8_t {
  ignore,      ///< The first to open writes to the directory, and the others to `rank-<N>` in it.
  sub_runs,    ///< Each rank writes to `rank-<N>` in the directory.
  first_only,  ///< Rank 0 writes to the directory, and the others get a disabled writer.
};

/// How the values of one step, from all workers, become one point. `none` is the mean too, but lets
/// a worker start over. `last` takes each worker's last value, and then their mean.
enum class Reduce : std::uint8_t { none, mean, sum, min, max, last };

/// Aggregates a run of steps or seconds into its mean, under the tag, and `<tag>/min`, `/max` and
/// `/count`. Set `steps` or `time`.
struct Window {
  /// Windows start at the multiples of this.
  std::int64_t steps = 0;
  std::chrono::duration<double> time = {};
  /// Adds `<tag>/p50`, `/p99` and `/p99.9`, each within 1%.
  bool percentiles = false;

  bool operator==(const Window&) const = default;
};

/// Something that a disk budget has removed.
struct Shed {
  enum class What : std::uint8_t {
    media,     ///< Those of the archive at `path`, which keeps its numbers and text.
    archive,   ///< The archive at `path`. Its preview remains.
    previews,  ///< Points of the previews in the directory at `path`.
  };

  What what = What::media;
  std::filesystem::path path = {};
  std::uint64_t bytes = 0;
};

/// Where a runtime's threads run. By default they run as the process did when it loaded ringscribe,
/// whatever CPUs and priority the thread that starts them has been given since.
struct ThreadOptions {
  /// The numbers of the CPUs on which they may run. The process must be allowed at least one.
  std::vector<int> cpus = {};
  /// From -20 to 19. A value below the present one needs a privilege.
  std::optional<int> nice = {};
  /// Any callable with no arguments. It is called first on each thread, once it has its name and
  /// its place.
  detail::Hook on_start = {};
};

struct RuntimeOptions {
  /// The size of each producer thread's ring, from 1 KiB to 1 GiB. A scalar takes 32 bytes.
  std::size_t ring_bytes = std::size_t{1} << 20;
  /// The budget for arrays and text that wait to be encoded. A larger array travels alone.
  std::size_t payload_bytes = std::size_t{64} << 20;
  /// Threads that encode everything but scalars, from 1 to 256.
  std::size_t encoder_threads = 2;
  ThreadOptions threads = {};
};

/// The default `flush_interval`. It is about 14 ms while calls keep coming, and 1 s where a flush
/// is costly: on a FUSE mount, and without `keep_file_open`. Any other value is taken as it is.
inline constexpr std::chrono::duration<double> automatic_flush{14.0 / 1024};

struct WriterOptions {
  Overflow overflow = Overflow::block;
  Clock clock = Clock::precise;
  /// How often buffered events go to the operating system, after which they survive a kill.
  std::chrono::duration<double> flush_interval = automatic_flush;
  /// A file is sealed before it would pass this size (one event always fits). 0 is never.
  std::uint64_t rotate_bytes = std::uint64_t{256} << 20;
  Compression compression = Compression::none;
  /// A file is sealed this long after its first event. 0 is never.
  std::chrono::duration<double> rotate_interval = std::chrono::seconds(0);
  /// The writer's standing rule.
  Rule record_if = {};
  /// Receives errors, on a thread of the runtime. The default prints a rate-limited line on stderr.
  std::function<void(const Status&)> on_error = {};
  /// Receives warnings, each once, on the same thread. The default prints them on stderr.
  std::function<void(std::string_view)> on_warning = {};
  /// Keeps each scalar's double too, as a tensor under `__exact__/<tag>` that no dashboard shows.
  bool exact_scalars = false;
  /// How long a tag's first points wait for workers that have not recorded it yet. It decides when
  /// points are shown, and never what they are.
  std::chrono::duration<double> merge_wait = std::chrono::seconds(1);
  /// The memory for values that wait for a slower worker, and as much again for media. Past it,
  /// values wait in a temporary file, and media wait no longer.
  std::size_t merge_bytes = std::size_t{8} << 20;
  /// Puts a thread's scalars of one step into one event, which halves the file.
  bool pack_scalars = false;
  Ranks ranks = Ranks::ignore;
  /// Ends the name of each event file.
  std::string file_suffix = {};
  /// If false, the writer holds no descriptor between flushes, so that thousands can be open. It
  /// then has no lock either: nothing keeps a second writer out of its directory.
  bool keep_file_open = true;
  /// The memory for events that a failed write left, until they can be written. Later ones are
  /// lost.
  std::size_t retry_bytes = std::size_t{16} << 20;
  /// How long a live run leaves a sealed file for viewers to finish, before each step of
  /// compression that changes it.
  std::chrono::duration<double> viewer_grace = std::chrono::seconds(30);
  /// The most bytes for the run's event files and archives, from 64 KiB. 0 is no limit. It turns
  /// compression on, and has files sealed at an eighth of it at most. Files that wait to be
  /// compressed come on top.
  std::uint64_t disk_budget = 0;
  /// Receives each sealed file, or with compression its archive, on the thread that compresses. The
  /// file stays as it is until this returns.
  std::function<void(const std::filesystem::path&)> on_sealed = {};
  /// Hears what the disk budget removes, as `on_warning` would otherwise.
  std::function<void(const Shed&)> on_shed = {};
  /// The run shows the curves of its ranks and children. True adds its named sub-runs, and false
  /// keeps all apart.
  std::optional<bool> combine = {};
  /// Writes to the sub-run of this name, as a worker of the run, and never claims the run itself.
  std::string sub_run = {};
  /// Sends the run to a bucket or another store.
  UploadOptions upload = {};
  /// Only for the interfaces that are built on this one.
  detail::Dialect dialect = detail::Dialect::cpp;
};

struct WorkerOptions {
  /// Names it in tags, in place of `worker-<N>`. UTF-8 of at most 256 bytes.
  std::string name = {};
  /// Goes before the tags of its calls and series, with a slash.
  std::string prefix = {};
  /// Its standing rule. A gate remembers for the worker, and not for the thread.
  Rule record_if = {};
};

/// All but `record_if` belong to the tag: give them before its first use, and they hold for every
/// call on it.
struct SeriesOptions {
  Reduce reduce = Reduce::none;
  /// How many workers of this process record the tag. Its first points then wait no longer than it
  /// takes all of them to come. 0 is unknown.
  std::size_t contributors = 0;
  /// Gives each thread or worker its own curve, `<tag>/<its name>`.
  bool per_thread = false;
  Window window = {};
  /// The standing rule of this handle and its copies.
  Rule record_if = {};
  /// The title of a scalar's chart, in place of the tag, and Markdown to go with it. On a tag that
  /// is already in use they are ignored, as TensorBoard would ignore them.
  std::string display_name = {};
  std::string description = {};
  /// Adds `<tag>/min`, `/max` and `/argmax` to a reduced series. The last is the rank or the number
  /// of the worker that gave the greatest value.
  bool spread = false;
};

struct DistributionOptions {
  /// At least 1 ms.
  std::chrono::duration<double> interval = std::chrono::seconds(1);
  /// At most 100, each from 0 to 1. 0.999 gives `<tag>/p99.9`.
  std::vector<double> quantiles = {0.5, 0.99, 0.999};
  /// If it is positive, the time between requests in the values' own unit. A longer value then also
  /// counts for the requests that it held up, which corrects for coordinated omission.
  double expected_interval = 0;
};

}  // namespace ringscribe

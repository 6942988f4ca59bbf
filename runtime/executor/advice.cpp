#include "executor/advice.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

/// It orders nothing.
constinit std::atomic<bool> in_python{false};

std::string either(const std::string& cpp, const std::string& python) {
  return in_python.load(std::memory_order_relaxed) ? python : cpp;
}

std::string writer_with(const std::string& cpp, const std::string& python) {
  return either("ringscribe::Writer writer(directory, {" + cpp + "});",
                "writer = ringscribe.Writer(directory, " + python + ")");
}

/// The same, with the options that place the writer in its job, so that it can replace the user's
/// line.
std::string writer_with(const WriterOptions& options, std::string cpp, std::string python) {
  if (options.ranks != Ranks::ignore) {
    const std::string ranks = options.ranks == Ranks::sub_runs ? "sub_runs" : "first_only";
    cpp += ", .ranks = ringscribe::Ranks::" + ranks;
    python += ", ranks=\"" + ranks + '"';
  }
  if (options.combine) {
    cpp += ", .combine = true";
    python += ", combine=True";
  }
  if (!options.sub_run.empty()) {
    cpp += ", .sub_run = " + quote(options.sub_run);
    python += ", sub_run=" + quote(options.sub_run);
  }
  return writer_with(cpp, python);
}

}  // namespace

void give_advice_in_python() noexcept { in_python.store(true, std::memory_order_relaxed); }

std::string advice_on_closing(ClosedBy cause, const WriterOptions& options) {
  switch (cause) {
    case ClosedBy::memory: {
      const std::string mib = std::to_string(((options.merge_bytes >> 20U) + 1) * 8);
      return "The points that wait had used up `merge_bytes`. To give them more: " +
             writer_with(options, ".merge_bytes = std::size_t{" + mib + "} << 20",
                         "merge_bytes=" + mib + " << 20");
    }
    case ClosedBy::flush:
      return "A flush had ended its wait. To flush and let points wait on: " +
             either("writer.request_flush();", "writer.request_flush()");
    case ClosedBy::workers:
      return "As many workers as `contributors` says had recorded the step. Set that option to the "
             "true number of workers, or leave it out";
    case ClosedBy::alarm:
      return "A NaN or an infinity had the writer's scalars written at once, in case the job died. "
             "A series with `reduce` keeps its steps open through that";
    case ClosedBy::first_worker:
      return "It was written while the tag had one worker, and only a series with `reduce` waits "
             "for more from the start";
    case ClosedBy::wait:
      break;
  }
  const std::string seconds = std::to_string(
      static_cast<std::int64_t>(std::clamp(std::ceil(5 * options.merge_wait.count()), 5.0, 1e9)));
  return "Its wait was over. To wait longer, raise `merge_wait`: " +
         writer_with(options, ".merge_wait = std::chrono::seconds(" + seconds + ")",
                     "merge_wait=" + seconds);
}

std::string advice_on_reducing(std::string_view tag, Kind kind) {
  if (kind != Kind::scalar && kind != Kind::histogram) {
    return "To keep workers apart, give each a prefix: " +
           either(R"(writer.worker({.prefix = "actor-1"});)", R"(writer.worker(prefix="actor-1"))");
  }
  const std::string call =
      (kind == Kind::scalar ? "writer.scalar_series(" : "writer.histogram_series(") + quote(tag);
  const std::string how = kind == Kind::scalar ? "mean" : "sum";
  return "To combine the values of a step, declare the series with `reduce` before its first "
         "use: " +
         either("auto series = " + call + ", {.reduce = ringscribe::Reduce::" + how + "});",
                "series = " + call + ", reduce=\"" + how + "\")");
}

std::string advice_on_autoreset() {
  return "the rewards that VectorEpisodes gets just after an episode's end do not fit its option "
         "`autoreset`, so its lengths and returns may be wrong. A step that only resets an "
         "environment has no reward. If yours have such steps, as Gymnasium's do by default, set " +
         either(".autoreset = ringscribe::Autoreset::next_step", R"(autoreset="next_step")") +
         ", and otherwise leave the option out";
}

std::string advice_on_sharing_a_run(bool has_rank) {
  return has_rank ? "For the ranks of one job, set the options `ranks` and `combine`: " +
                        writer_with(".ranks = ringscribe::Ranks::sub_runs, .combine = true",
                                    "ranks=\"sub_runs\", combine=True")
                  : "For the processes of one job, give each a place with the option `sub_run`: " +
                        writer_with(".sub_run = \"eval\"", "sub_run=\"eval\"");
}

}  // namespace ringscribe::detail

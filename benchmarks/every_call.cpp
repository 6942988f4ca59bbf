// Every recording call, through C++ and C, on a small and a large input: what it costs its caller,
// what it costs the runtime's threads, and what it adds to the files.

#include <ringscribe/ringscribe.h>

#include <ctime>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <ringscribe/ringscribe.hpp>

#include "c/boundary.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

using Steps = std::int64_t;
constexpr Steps often = 1000;
constexpr Steps seldom = 20;
constexpr Steps rarely = 1;

double seconds_on(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + (static_cast<double>(now.tv_nsec) * 1e-9);
}

double seconds_behind() {
  return seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

/// `prepare(writer)` returns the call, which takes a step. A burst has `calls`, and then a flush,
/// whose work counts as behind. With `records`, the files must show that they recorded.
template <class Prepare>
void add(const std::string& name, Steps calls, const Prepare& prepare, bool records = true) {
  const auto measure = [=] {
    const Scratch scratch;
    const Writer writer(scratch.path());
    const auto call = prepare(writer);
    call(-1);
    writer.flush();
    const std::uintmax_t bytes = scratch.count_bytes();
    const double before = seconds_behind();
    const double caller = burst_mean(call, [&] { writer.flush(); }, calls);
    const double behind = seconds_behind() - before;
    writer.close();
    const Stats stats = writer.stats();
    const auto all = static_cast<double>(bursts * calls);
    expect_count(static_cast<std::int64_t>(stats.written + stats.dropped),
                 static_cast<std::int64_t>(stats.accepted));
    // A gate lets its first call through.
    const bool has_written = scratch.count_bytes() - bytes >= static_cast<std::uintmax_t>(all);
    const bool as_meant = records ? has_written : stats.accepted <= 1;
    expect_count(as_meant ? 1 : 0, 1);
    return Figures{{"caller ns", caller},
                   {"behind ns", behind * 1e9 / all},
                   {"bytes", static_cast<double>(scratch.count_bytes() - bytes) / all}};
  };
  const Measurement added("call/" + name, measure, calls == rarely ? 3 : 0);
}

/// For `call(writer, step)`.
template <class Call>
void add_direct(const std::string& name, Steps calls, const Call& call, bool records = true) {
  add(
      name, calls,
      [call](const Writer& writer) { return [call, &writer](Steps step) { call(writer, step); }; },
      records);
}

/// The same through C.
template <class Call>
void add_from_c(const std::string& name, Steps calls, const Call& call) {
  add(name + ", from C", calls, [call](const Writer& writer) {
    return [call, handle = rs_writer{writer}](Steps step) { call(&handle, step); };
  });
}

std::vector<float> noise(std::size_t count) {
  std::mt19937 random(1);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::generate_canonical<float, 24>(random); });
  return values;
}

rs_array vector_of(const std::vector<float>& values) {
  return rs_vector(values.data(), RS_FLOAT32, values.size());
}

void add_series() {
  const auto with = [](const std::string& name, const SeriesOptions& options, bool records = true) {
    add(
        name, burst,
        [options](const Writer& writer) {
          return [series = writer.scalar_series("loss", options)](Steps step) {
            series.record(0.25, step);
          };
        },
        records);
  };
  with("series", {});
  with("series, mean", {.reduce = Reduce::mean});
  with("series, window", {.window = {.steps = 100}});
  with("series, stride gate", {.record_if = stride_gate(1'000'000)}, false);
  with("series, time gate", {.record_if = time_gate(std::chrono::hours(1))}, false);
  with("series, predicate", {.record_if = [](Steps step) { return step < 0; }}, false);
  add("weighted", burst, [](const Writer& writer) {
    return [series = writer.scalar_series("loss", {.reduce = Reduce::mean})](Steps step) {
      series.record_weighted(0.25, 32, step);
    };
  });
  add("weighted, from C", burst, [](const Writer& writer) {
    return [series = rs_series{writer.scalar_series("loss", {.reduce = Reduce::mean})}](
               Steps step) { rs_series_record_weighted(&series, 0.25, 32, step); };
  });
  add("series, from C", burst, [](const Writer& writer) {
    return [series = rs_series{writer.scalar_series("loss")}](Steps step) {
      rs_series_record(&series, 0.25, step);
    };
  });
}

void add_scalars() {
  add_direct("scalar", burst, [](const Writer& to, Steps step) { to.scalar("loss", 0.25, step); });
  add_from_c("scalar", burst,
             [](rs_writer const* to, Steps step) { rs_scalar(to, "loss", 0.25, step); });
  add_direct("scalar, own time", burst,
             [](const Writer& to, Steps step) { to.scalar("loss", 0.25, Step(step).at(1e9)); });
  add("scalar, in a name scope", burst, [](const Writer& writer) {
    return [&writer, scope = std::make_shared<NameScope>("train")](Steps step) {
      writer.scalar("loss", 0.25, step);
    };
  });
  add_direct("scalar, with its own name scope", burst, [](const Writer& to, Steps step) {
    const NameScope scope("train");
    to.scalar("loss", 0.25, step);
  });
  add("scalar, as default", burst, [](const Writer& writer) {
    return [scope = std::shared_ptr<DefaultScope>(new auto(writer.as_default()))](Steps step) {
      scalar("loss", 0.25, step);
    };
  });
  add_direct("scalar, with its own as_default", often, [](const Writer& to, Steps step) {
    const DefaultScope scope = to.as_default(step);
    scalar("loss", 0.25);
  });
  add_direct("scalar, at the writer's step", burst, [](const Writer& to, Steps step) {
    to.set_step(step);
    to.scalar("loss", 0.25);
  });
  const auto gated = [](const std::string& name, const auto& call) {
    add(
        name, burst,
        [call](const Writer& writer) {
          return [call, &writer, gate = std::make_shared<RecordIf>(stride_gate(1'000'000))](
                     Steps step) { call(writer, step); };
        },
        false);
  };
  gated("scalar, stride gate", [](const Writer& to, Steps step) { to.scalar("loss", 0.25, step); });
  gated("histogram, stride gate",
        [values = noise(16)](const Writer& to, Steps step) { to.histogram("x", values, step); });
  for (const std::size_t size : {3U, 300U}) {
    const std::string name = "scalars " + std::to_string(size);
    std::map<std::string, double> named;
    for (const std::string& tag : numbered_tags(size)) {
      named[tag] = 0.25;
    }
    const auto call = [named](const Writer& to, Steps step) { to.scalars(named, step); };
    add_direct(name, size < 10 ? often : seldom, call);
    gated(name + ", off", call);
  }
  add_from_c("scalars 3", often, [](rs_writer const* to, Steps step) {
    rs_scalars(to, std::array{"a", "b", "c"}.data(), std::array{1.0, 2.0, 3.0}.data(), 3, step);
  });
}

void add_arrays(std::size_t size, Steps calls) {
  const std::string count = ' ' + std::to_string(size);
  const std::vector<float> values = noise(size);
  const auto row_with = [&](const std::string& name, const SeriesOptions& options) {
    add("row" + count + name, calls, [=](const Writer& writer) {
      return [values, row = writer.row(numbered_tags(size), options)](Steps step) {
        row.record(values, step);
      };
    });
  };
  row_with("", {});
  row_with(", mean", {.reduce = Reduce::mean});
  row_with(", window", {.window = {.steps = 100}});
  add("row" + count + ", from C", calls, [=](const Writer& writer) {
    return [values, row = rs_row{writer.row(numbered_tags(size))}](Steps step) {
      const rs_array array = vector_of(values);
      rs_row_record(&row, &array, step);
    };
  });
  add("record_many" + count + " at one step", calls, [=](const Writer& writer) {
    return [values, series = writer.scalar_series("x")](Steps step) {
      series.record_many(values, step);
    };
  });
  add("record_many" + count + " at their steps", calls, [=](const Writer& writer) {
    return [values, series = writer.scalar_series("x"),
            steps = std::make_shared<std::vector<Steps>>(size)](Steps step) {
      std::iota(steps->begin(), steps->end(), step * std::ssize(values));
      series.record_many(values, *steps);
    };
  });
  add(
      "distribution" + count, calls,
      [=](const Writer& writer) {
        return [values, latency = writer.distribution("x")](Steps) { latency.add(values); };
      },
      calls < often);
  add_direct("histogram" + count, calls,
             [values](const Writer& to, Steps step) { to.histogram("x", values, step); });
  add_from_c("histogram" + count, calls, [values](rs_writer const* to, Steps step) {
    const rs_array array = vector_of(values);
    rs_histogram(to, "x", &array, step, 0);
  });
  add_direct("tensor" + count, calls,
             [values](const Writer& to, Steps step) { to.write("x", values, step); });
  add_direct("audio" + count, calls,
             [values](const Writer& to, Steps step) { to.audio("x", values, step); });
  add_direct("pr_curve" + count, calls, [values](const Writer& to, Steps step) {
    to.pr_curve("x", {.labels = values, .predictions = values}, step);
  });
  add_direct("mesh" + count, calls, [values](const Writer& to, Steps step) {
    to.mesh("x", {.vertices = ArrayView(values.data(), {std::ssize(values) / 3, 3})}, step);
  });
}

void add_text(std::size_t size, Steps calls) {
  const std::string name = "text " + std::to_string(size);
  const std::string text(size, 'x');
  add_direct(name, calls, [text](const Writer& to, Steps step) { to.text("x", text, step); });
  add_from_c(name, calls,
             [text](rs_writer const* to, Steps step) { rs_text(to, "x", text.c_str(), step); });
}

void add_pictures(std::int64_t side, Steps calls) {
  const std::string size = ' ' + std::to_string(side) + 'x' + std::to_string(side);
  const std::vector<float> pixels = noise(static_cast<std::size_t>(4 * side * side * 3));
  add_direct("image" + size, calls, [=](const Writer& to, Steps step) {
    to.image("x", ArrayView(pixels.data(), {side, side, 3}), step);
  });
  add_from_c("image" + size, calls, [=](rs_writer const* to, Steps step) {
    const rs_array array{pixels.data(), RS_FLOAT32, 3, {side, side, 3}, nullptr};
    rs_image(to, "x", &array, step, nullptr);
  });
  add_direct("video 4x" + size.substr(1), calls, [=](const Writer& to, Steps step) {
    to.video("x", ArrayView(pixels.data(), {4, side, side, 3}), step);
  });
  add_direct("embedding" + size, rarely, [=](const Writer& to, Steps step) {
    to.embedding("x", {.vectors = ArrayView(pixels.data(), {side, side})}, step);
  });
}

void add_helpers() {
  add("episode of 8 environments", often, [](const Writer& writer) {
    return [episodes = std::make_shared<VectorEpisodes>(
                writer, 8, VectorEpisodesOptions{.autoreset = Autoreset::same_step}),
            rewards = noise(8)](Steps step) {
      std::array<std::uint8_t, 8> dones{};
      dones[static_cast<std::size_t>(step + 1) % dones.size()] = 1;
      episodes->step(rewards, dones, 8 * step);
    };
  });
  add("EpisodeLogger", often, [](const Writer& writer) {
    return [logger = std::make_shared<EpisodeLogger>(writer)](Steps) {
      logger->log({{"return", 1.5}, {"length", 200}});
    };
  });
  const auto weights = std::make_shared<const std::vector<float>>(noise(10'000));
  std::vector<Parameter> model;
  for (const std::string& name : numbered_tags(20)) {
    model.push_back({name, {*weights, weights}, ArrayView(*weights)});
  }
  add("LayerStats 20x10000", seldom, [model](const Writer& writer) {
    return [model, stats = LayerStats(writer, model)](Steps step) { stats.record(model, step); };
  });
  add_direct("log_model_statistics 20x10000", rarely,
             [model](const Writer& to, Steps step) { log_model_statistics(to, model, step); });
}

[[maybe_unused]] const bool all_added = []() noexcept {
  add_series();
  add_scalars();
  add_arrays(16, often);
  add_arrays(5000, seldom);
  add_text(30, often);
  add_text(30'000, seldom);
  add_pictures(8, seldom);
  add_pictures(224, rarely);
  add_helpers();
  return true;
}();

}  // namespace
}  // namespace ringscribe::bench

// Whether ten times the work costs ten times the processor time. Each operation is repeated N times
// on one run and 10 N times on another, from the opening of the writer to its close.

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <functional>
#include <ringscribe/ringscribe.hpp>
#include <semaphore>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "os/process.hpp"
#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

namespace fs = std::filesystem;

/// Does something `count` times. The runtime is new, so no job pays for an earlier one.
using Job = std::function<void(const Runtime& runtime, const fs::path& run, int count)>;
/// Reads back how many times it was done.
using ReadBack = std::function<std::int64_t(const fs::path& run)>;

/// Of all threads, in the kernel too.
double processor_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

double cost_of(const Job& job, const ReadBack& read_back, int count) {
  const Scratch scratch;
  const Runtime runtime;
  runtime.prepare_thread();
  const double began = processor_seconds();
  job(runtime, scratch.path() / "run", count);
  const double seconds = processor_seconds() - began;
  expect_count(read_back(scratch.path() / "run"), count);
  return seconds;
}

Measurement growth(const std::string& name, int count, Job job, ReadBack read_back) {
  return {"growth/" + name,
          [count, job = std::move(job), read_back = std::move(read_back)] {
            detail::allow_all_descriptors();
            const double few = cost_of(job, read_back, count);
            const double many = cost_of(job, read_back, 10 * count);
            return Figures{{"10 N / N", many / few}, {"each of 10 N us", many / count * 1e5}};
          },
          3};
}

WriterOptions quiet(WriterOptions options = {}) {
  options.on_warning = [](std::string_view) {};
  return options;
}

std::string numbered(int number) { return "name_" + std::to_string(number); }

// Reading back.

std::int64_t count_values(const fs::path& run) {
  std::int64_t values = 0;
  Reader reader(run);
  while (const Event* const event = reader.next()) {
    values += std::ssize(event->values);
  }
  return values;
}

ReadBack values_in_groups_of(int size) {
  return [size](const fs::path& run) {
    const std::int64_t values = count_values(run);
    expect_count(values % size, 0);
    return values / size;
  };
}

std::int64_t last_number(const fs::path& run) {
  double last = 0;
  Reader reader(run);
  while (const Event* const event = reader.next()) {
    last = event->values.empty() ? last : event->values[0].number.value_or(0);
  }
  return static_cast<std::int64_t>(last);
}

/// The entries of the projector's config whose vectors exist.
std::int64_t count_embeddings(const fs::path& run) {
  const std::string field = "tensor_path: \"";
  std::int64_t entries = 0;
  std::ifstream config(run / "projector_config.pbtxt");
  for (std::string line; std::getline(config, line);) {
    if (line.starts_with("embeddings {")) {
      line.erase(0, line.find(field) + field.size());
      entries += exists(run / line.substr(0, line.find('"'))) ? 1 : 0;
    }
  }
  return entries;
}

std::int64_t count_artifacts(const fs::path& run) {
  const auto copies = std::ranges::count_if(
      fs::recursive_directory_iterator(run / "artifacts"),
      [](const fs::directory_entry& entry) { return entry.is_regular_file(); });
  expect_count(count_values(run), copies);
  return copies;
}

// Calls on one writer.

using Operation = std::function<void(const Writer& writer, int index)>;

Job calls(Operation operation, WriterOptions options = {}) {
  return [operation = std::move(operation), options = quiet(std::move(options))](
             const Runtime& runtime, const fs::path& run, int count) {
    const Writer writer(runtime, run, options);
    for (int index = 0; index < count; ++index) {
      operation(writer, index);
    }
  };
}

Operation flushed(Operation operation) {
  return [operation = std::move(operation)](const Writer& writer, int index) {
    operation(writer, index);
    writer.flush();
  };
}

void scalar(const Writer& writer, int index) { writer.scalar("loss", index + 1, index); }

void new_tag(const Writer& writer, int index) { writer.scalar(numbered(index), 1, 0); }

void new_reduced_tag(const Writer& writer, int index) {
  writer.scalar_series(numbered(index), {.reduce = Reduce::mean}).record(1, 0);
}

void histogram(const Writer& writer, int index) {
  writer.histogram("weights", std::vector<float>(100, 1), index);
}

void hparams(const Writer& writer, int index) { writer.hparams({{"seed", index}}); }

void synced_scalar(const Writer& writer, int index) {
  scalar(writer, index);
  writer.sync();
}

void resume(const Writer& writer, int index) {
  writer.resume_from(index);
  scalar(writer, index);
}

void embed(const Writer& writer, const std::string& tag, int step, std::size_t rows = 10) {
  writer.embedding(tag, {{std::vector<float>(rows * 4, 1), {rows, 4}}}, step);
}

void embedding(const Writer& writer, int index) { embed(writer, "words", index); }

void embedding_tag(const Writer& writer, int index) { embed(writer, numbered(index), 0); }

/// The second call changes the shape that the config gives.
void embedding_replaced(const Writer& writer, int index) {
  embed(writer, "words", index, 5);
  embed(writer, "words", index);
}

void store(const Writer& writer, const std::string& name, const std::string& alias) {
  static const Scratch sources;
  static const fs::path source = [] {
    std::ofstream(sources.path() / "model.bin") << "weights";
    return sources.path() / "model.bin";
  }();
  writer.artifact(name, source, {.aliases = {alias}});
}

void artifact(const Writer& writer, int /*index*/) { store(writer, "model", "best"); }

void artifact_name(const Writer& writer, int index) { store(writer, numbered(index), "best"); }

void artifact_alias(const Writer& writer, int index) { store(writer, "model", numbered(index)); }

// Files and writers.

constexpr int points_in_a_file = 50;
const WriterOptions with_gzip{.compression = Compression::gzip};
const WriterOptions with_budget{.disk_budget = std::uint64_t{1} << 30};

void fill_a_file(const Writer& writer, int index) {
  for (int step = index * points_in_a_file; step < (index + 1) * points_in_a_file; ++step) {
    scalar(writer, step);
  }
}

/// Each file is dealt with before the next is sealed, as in a run that lasts for days.
Job rotations(WriterOptions options) {
  return [given = std::move(options)](const Runtime& runtime, const fs::path& run, int count) {
    std::counting_semaphore sealed(0);
    WriterOptions rotating = given;
    rotating.rotate_bytes = 100;  // One point.
    rotating.viewer_grace = std::chrono::seconds(0);
    rotating.on_sealed = [&sealed](const fs::path&) { sealed.release(); };
    const Writer writer(runtime, run, rotating);
    scalar(writer, 0);
    for (int index = 1; index < count; ++index) {
      scalar(writer, index);
      writer.flush();
      sealed.acquire();
    }
  };
}

Job reopenings(WriterOptions options) {
  return [options = std::move(options)](const Runtime& runtime, const fs::path& run, int count) {
    for (int index = 0; index < count; ++index) {
      fill_a_file(Writer(runtime, run, options), index);
    }
  };
}

/// All are open at once.
Job writers(std::function<Writer(const Runtime&, const fs::path&, int index)> open) {
  return [open = std::move(open)](const Runtime& runtime, const fs::path& run, int count) {
    std::vector<Writer> all;
    for (int index = 0; index < count; ++index) {
      scalar(all.emplace_back(open(runtime, run, index)), 0);
    }
  };
}

Writer on_one_directory(const Runtime& runtime, const fs::path& run, int /*index*/) {
  return {runtime, run, quiet()};
}

Writer on_its_own_directory(const Runtime& runtime, const fs::path& run, int index) {
  return {runtime, run / numbered(index)};
}

/// What `add_scalars` opens for each of its keys.
Writer with_no_open_file(const Runtime& runtime, const fs::path& run, int index) {
  return {runtime, run / numbered(index), {.keep_file_open = false}};
}

// Threads and workers. Each adds 1 to every step, so the last point says how many there were.

constexpr int steps_of_each = 100;

Job sum_over(std::function<void(const Writer&, int count)> contribute, bool counted = false) {
  return [contribute = std::move(contribute), counted](const Runtime& runtime, const fs::path& run,
                                                       int count) {
    const Writer writer(runtime, run, {.merge_wait = std::chrono::hours(1)});
    const ScalarSeries series = writer.scalar_series(
        "sum", {.reduce = Reduce::sum,
                .contributors = counted ? static_cast<std::size_t>(count) : std::size_t{0}});
    contribute(writer, count);
  };
}

void add_ones(const Writer& writer) {
  for (int step = 0; step < steps_of_each; ++step) {
    writer.scalar("sum", 1, step);
  }
}

void threads_in_step(const Writer& writer, int count) {
  std::barrier all(count);
  std::vector<std::jthread> threads(static_cast<std::size_t>(count));
  std::ranges::generate(threads, [&] {
    return std::jthread([&] {
      for (int step = 0; step < steps_of_each; ++step) {
        writer.scalar("sum", 1, step);
        if (step % 10 == 0) {
          all.arrive_and_wait();
        }
      }
    });
  });
}

void threads_in_turn(const Writer& writer, int count) {
  for (int index = 0; index < count; ++index) {
    std::thread(add_ones, writer).join();
  }
}

void workers_at_once(const Writer& writer, int count) {
  std::vector<Writer> workers(static_cast<std::size_t>(count));
  std::ranges::generate(workers, [&] { return writer.worker(); });
  for (int step = 0; step < steps_of_each; ++step) {
    for (const Writer& worker : workers) {
      worker.scalar("sum", 1, step);
    }
  }
}

void workers_in_turn(const Writer& writer, int count) {
  for (int index = 0; index < count; ++index) {
    add_ones(writer.worker());
  }
}

void worker_with_a_curve(const Writer& writer, int index) {
  scalar(writer.worker({.name = numbered(index), .prefix = numbered(index)}), 0);
}

const std::vector<Measurement> growths{
    growth("scalars", 200'000, calls(scalar), count_values),
    growth("histograms", 2000, calls(histogram), count_values),
    growth("hparams", 2000, calls(hparams), count_values),
    growth("tags", 5000, calls(new_tag), count_values),
    growth("tags_flushed", 1000, calls(flushed(new_tag)), count_values),
    growth("reduced_tags", 2000, calls(new_reduced_tag), count_values),
    growth("reduced_tags_flushed", 1000, calls(flushed(new_reduced_tag)), count_values),
    growth("flushes", 1000, calls(flushed(scalar)), count_values),
    growth("syncs", 100, calls(synced_scalar), count_values),
    growth("resumes", 1000, calls(resume), count_values),
    growth("embeddings", 300, calls(embedding), count_embeddings),
    growth("embeddings_flushed", 300, calls(flushed(embedding)), count_embeddings),
    growth("embeddings_replaced", 300, calls(embedding_replaced), count_embeddings),
    growth("embedding_tags", 300, calls(embedding_tag), count_embeddings),
    growth("artifacts", 300, calls(artifact), count_artifacts),
    growth("artifacts_flushed", 300, calls(flushed(artifact)), count_artifacts),
    growth("artifact_names", 300, calls(artifact_name), count_artifacts),
    growth("artifact_aliases", 300, calls(artifact_alias), count_artifacts),
    growth("rotations", 300, rotations({}), count_values),
    growth("rotations_gzip", 100, rotations(with_gzip), count_values),
    growth("rotations_budget", 100, rotations(with_budget), count_values),
    growth("reopenings", 30, reopenings({}), values_in_groups_of(points_in_a_file)),
    growth("reopenings_gzip", 30, reopenings(with_gzip), values_in_groups_of(points_in_a_file)),
    growth("reopenings_budget", 30, reopenings(with_budget), values_in_groups_of(points_in_a_file)),
    growth("writers_one_directory", 100, writers(on_one_directory), count_values),
    growth("writers_own_directories", 100, writers(on_its_own_directory), count_values),
    growth("writers_no_open_file", 100, writers(with_no_open_file), count_values),
    growth("threads_in_step", 100, sum_over(threads_in_step), last_number),
    growth("threads_counted", 100, sum_over(threads_in_step, true), last_number),
    growth("threads_in_turn", 100, sum_over(threads_in_turn), last_number),
    growth("workers_at_once", 1000, sum_over(workers_at_once), last_number),
    growth("workers_counted", 1000, sum_over(workers_at_once, true), last_number),
    growth("workers_in_turn", 1000, sum_over(workers_in_turn), last_number),
    growth("workers_with_curves", 1000, calls(worker_with_a_curve), count_values),
};

}  // namespace
}  // namespace ringscribe::bench

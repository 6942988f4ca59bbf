// Rows, on the caller and to a closed file, and what compression costs.

#include <array>
#include <cstring>
#include <ctime>
#include <numeric>
#include <random>
#include <ringscribe/ringscribe.hpp>

#include "scratch.hpp"

namespace ringscribe::bench {
namespace {

const BurstMeasurement narrow_row("burst/row_30", [] {
  const Scratch scratch;
  const Writer writer(scratch.path());
  std::array<float, 30> values{};
  const auto call = [row = writer.row(numbered_tags(values.size())), &values](std::int64_t step) {
    benchmark::DoNotOptimize(values);
    row.record(values, step);
  };
  const double mean = burst_mean(call, [&] { writer.flush(); }, row_burst);
  writer.close();
  expect_count(scratch.count_values(), bursts * row_burst * std::ssize(values));
  return Figures{{"ns", mean}};
});

/// The copies go round a buffer as large as the ring, since a logger cannot reuse one place.
const Measurement wide_row("row_10000", [] {
  constexpr std::int64_t calls = 10;
  const Scratch scratch;
  const Writer writer(scratch.path());
  const std::vector<float> values(10'000, 0.5F);
  const std::size_t bytes = values.size() * sizeof(float);
  std::vector<char> copies(RuntimeOptions().ring_bytes);
  const Row row = writer.row(numbered_tags(values.size()));
  const auto flush = [&] { writer.flush(); };
  const double ours =
      burst_mean([&](std::int64_t step) { row.record(values, step); }, flush, calls);
  const auto copy_to = [&](std::size_t places) {
    return burst_mean(
        [&](std::int64_t step) {
          std::memcpy(&copies[static_cast<std::size_t>(step) % places * bytes], values.data(),
                      bytes);
          benchmark::ClobberMemory();
        },
        flush, calls);
  };
  const Figures figures{{"call ns", ours},
                        {"memcpy ns", copy_to(copies.size() / bytes)},
                        {"memcpy to one place ns", copy_to(1)}};
  writer.close();
  expect_count(scratch.count_values(), bursts * calls * std::ssize(values));
  return figures;
});

Figures sustained_rows(std::size_t width) {
  constexpr std::int64_t total = 12'000'000;
  std::uintmax_t bytes = 0;
  const auto write = [&](const std::filesystem::path& directory, auto /*produce*/) {
    const Writer writer(directory);
    const Row row = writer.row(numbered_tags(width));
    std::vector<float> values(width);
    std::iota(values.begin(), values.end(), 0.5F);
    for (std::int64_t step = 0; step < total / std::ssize(values); ++step) {
      values[static_cast<std::size_t>(step) % width] += 1;
      row.record(values, step);
    }
    writer.close();
    bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(directory)) {
      bytes += file.file_size();
    }
  };
  Figures figures = sustained(1, total, &Scratch::count_values, write);
  figures.emplace_back("bare write M/s", total / seconds_to_write(bytes) / 1e6);
  return figures;
}

const Measurement narrow_rows("rows/30", [] { return sustained_rows(30); }, 5);
const Measurement wide_rows("rows/10000", [] { return sustained_rows(10'000); }, 5);

/// The processor time that compression adds to a run of noisy scalars, previews included.
Figures compression() {
  constexpr std::int64_t values = 2'000'000;
  const auto cost_of = [](Compression compression) {
    const Scratch scratch;
    std::mt19937 random(1);
    const std::clock_t start = std::clock();
    const Writer writer(scratch.path(), {.compression = compression});
    const std::vector<std::string> tags = numbered_tags(10);
    for (std::int64_t i = 0; i < values; ++i) {
      writer.scalar(tags[static_cast<std::size_t>(i % 10)],
                    std::generate_canonical<float, 24>(random), i / 10);
    }
    writer.close();
    const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    expect_count(scratch.count_values(), values);
    return std::pair(seconds * 1e9 / values, static_cast<double>(scratch.count_bytes()) / values);
  };
  const auto plain = cost_of(Compression::none);
  const auto compressed = cost_of(Compression::gzip);
  return {{"ns", compressed.first - plain.first},
          {"bytes", compressed.second},
          {"plain bytes", plain.second}};
}

const Measurement gzip("gzip", compression, 5);

}  // namespace
}  // namespace ringscribe::bench

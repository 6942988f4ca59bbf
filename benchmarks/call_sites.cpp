// The machine code of one call site. Each function has a section of its own, whose bounds the
// linker gives.

#include <ringscribe/ringscribe.hpp>

#include "scratch.hpp"

// NOLINTBEGIN(*-reserved-identifier,*-identifier-naming)
extern "C" const char __start_series_site, __stop_series_site, __start_tag_site, __stop_tag_site,
    __start_distribution_site, __stop_distribution_site;
// NOLINTEND(*-reserved-identifier,*-identifier-naming)

namespace ringscribe::bench {
namespace {

// Each is flattened, which is the most that any caller could have inlined.

[[gnu::section("series_site"), gnu::noinline, gnu::used, gnu::flatten]] void series_site(
    const ScalarSeries& series, double value, std::int64_t step) {
  series.record(value, step);
}

[[gnu::section("tag_site"), gnu::noinline, gnu::used, gnu::flatten]] void tag_site(
    const Writer& writer, std::string_view tag, double value, std::int64_t step) {
  writer.scalar(tag, value, step);
}

[[gnu::section("distribution_site"), gnu::noinline, gnu::used, gnu::flatten]] void
distribution_site(const Distribution& distribution, double value) {
  distribution.add(value);
}

double bytes_between(const char& start, const char& stop) {
  return static_cast<double>(reinterpret_cast<std::uintptr_t>(&stop) -
                             reinterpret_cast<std::uintptr_t>(&start));
}

const Measurement call_sites(
    "call_site",
    [] {
      const Scratch scratch;
      const Writer writer(scratch.path());
      series_site(writer.scalar_series("series"), 1, 1);
      tag_site(writer, "tag", 1, 1);
      distribution_site(writer.distribution("distribution", {.interval = std::chrono::hours(1)}),
                        1);
      writer.close();
      expect_count(scratch.count_events(), 4);
      return Figures{{"series bytes", bytes_between(__start_series_site, __stop_series_site)},
                     {"by tag bytes", bytes_between(__start_tag_site, __stop_tag_site)},
                     {"distribution bytes",
                      bytes_between(__start_distribution_site, __stop_distribution_site)}};
    },
    1);

}  // namespace
}  // namespace ringscribe::bench

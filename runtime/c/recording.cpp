// The recording calls of writers, series, rows and distributions.

#include <chrono>

#include "c/boundary.hpp"
#include "summaries/scalar.hpp"

namespace c = ringscribe::detail::c;

namespace ringscribe::detail::c {
namespace {

const ScalarSeries& target_of_series(const rs_series* series) {
  return required(series, "the series")->target;
}

OptionalArray mask_of(const rs_array* mask) {
  return mask != nullptr ? array_of(mask, "the mask") : OptionalArray();
}

/// Whether it is sound, and has one axis and no gaps.
bool is_plain_vector(const rs_array* array) noexcept {
  return array->rank == 1 && array->strides == nullptr && array->data != nullptr &&
         array->shape[0] > 0 && array->dtype >= RS_FLOAT16 && array->dtype <= RS_BOOL;
}

SeriesOptions options_of(const rs_series_options* options) {
  const rs_series_options given = read_options(options);
  return {.reduce = enum_of("reduce", given.reduce, Reduce::last),
          .contributors = given.contributors,
          .per_thread = given.per_thread != 0,
          .window = {given.window_steps, std::chrono::duration<double>(given.window_seconds),
                     given.window_percentiles != 0},
          .record_if = rule_of(given.every_n_steps, given.record_if, given.context),
          .display_name = text_of(given.display_name),
          .description = text_of(given.description),
          .spread = given.spread != 0};
}

}  // namespace
}  // namespace ringscribe::detail::c

[[gnu::flatten]] int rs_scalar(const rs_writer* writer, const char* tag, double value,
                               std::int64_t step) {
  return c::attempt(
      [&] { return c::target_of(writer).scalar(c::required(tag, "the tag"), value, step); });
}

int rs_scalars(const rs_writer* writer, const char* const* tags, const double* values,
               std::size_t count, std::int64_t step) {
  return c::attempt([&] {
    ringscribe::detail::check_scalar_count(count);
    ringscribe::detail::ScalarGroup group(
        ringscribe::detail::WriterAccess::head(c::target_of(writer)), step);
    for (std::size_t i = 0; i < count && group.admitted(); ++i) {
      group.add(c::required(c::required(tags, "tags")[i], "a tag"),
                c::required(values, "values")[i]);
    }
    return group.record();
  });
}

int rs_histogram(const rs_writer* writer, const char* tag, const rs_array* values,
                 std::int64_t step, std::int64_t buckets) {
  return c::attempt([&] {
    return c::target_of(writer).histogram(
        c::required(tag, "the tag"), c::array_of(values, "the array"), step, {.buckets = buckets});
  });
}

int rs_text(const rs_writer* writer, const char* tag, const char* markdown, std::int64_t step) {
  return c::attempt([&] {
    return c::target_of(writer).text(c::required(tag, "the tag"), c::required(markdown, "the text"),
                                     step);
  });
}

int rs_image(const rs_writer* writer, const char* tag, const rs_array* pixels, std::int64_t step,
             const rs_image_options* options) {
  return c::attempt([&] {
    const rs_image_options given = c::read_options(options);
    ringscribe::ImageOptions chosen{
        .channels = c::enum_of("channels", given.channels, ringscribe::Channels::none),
        .normalize = given.normalize != 0,
        .padding = given.padding};
    c::set_if_given(chosen.columns, given.columns);
    return c::target_of(writer).image(c::required(tag, "the tag"), c::array_of(pixels, "the array"),
                                      step, chosen);
  });
}

int rs_encoded_image(const rs_writer* writer, const char* tag, const void* bytes, std::size_t size,
                     std::int64_t step) {
  return c::attempt([&] {
    return c::target_of(writer).encoded_image(
        c::required(tag, "the tag"), ringscribe::Bytes(c::required(bytes, "bytes"), size), step);
  });
}

rs_series* rs_writer_series(const rs_writer* writer, const char* tag,
                            const rs_series_options* options) {
  return c::make_handle([&] {
    return rs_series{
        c::target_of(writer).scalar_series(c::required(tag, "the tag"), c::options_of(options))};
  });
}

void rs_series_free(rs_series* series) { delete series; }

[[gnu::flatten]] int rs_series_record(const rs_series* series, double value, std::int64_t step) {
  return c::attempt([&] { return c::target_of_series(series).record(value, step); });
}

int rs_series_record_weighted(const rs_series* series, double value, double weight,
                              std::int64_t step) {
  return c::attempt(
      [&] { return c::target_of_series(series).record_weighted(value, weight, step); });
}

int rs_series_record_many(const rs_series* series, const rs_array* values, const rs_array* steps,
                          const rs_array* mask) {
  return c::attempt([&] {
    return c::target_of_series(series).record_many(c::array_of(values, "the array of values"),
                                                   c::array_of(steps, "the array of steps"),
                                                   c::mask_of(mask));
  });
}

int rs_series_record_many_at(const rs_series* series, const rs_array* values, std::int64_t step,
                             const rs_array* mask) {
  return c::attempt([&] {
    return c::target_of_series(series).record_many(c::array_of(values, "the array"), step,
                                                   c::mask_of(mask));
  });
}

rs_row* rs_writer_row(const rs_writer* writer, const char* const* tags, std::size_t count,
                      const rs_series_options* options) {
  return c::make_handle([&] {
    ringscribe::detail::check_scalar_count(count);
    std::vector<std::string> all;
    for (const char* const tag : c::list_of(tags, count, "tags")) {
      all.emplace_back(c::required(tag, "a tag"));
    }
    return rs_row{c::target_of(writer).row(all, c::options_of(options))};
  });
}

void rs_row_free(rs_row* row) { delete row; }

int rs_row_record(const rs_row* row, const rs_array* values, std::int64_t step) {
  return c::attempt([&] {
    const ringscribe::Row& target = c::required(row, "the row")->target;
    if (c::is_plain_vector(c::required(values, "the array"))) [[likely]] {
      return ringscribe::detail::record_row(
          ringscribe::detail::SeriesAccess::target(target), values->data,
          static_cast<ringscribe::DType>(values->dtype - RS_FLOAT16),
          static_cast<std::size_t>(values->shape[0]), step);
    }
    return target.record(c::array_of(values, "the array"), step);
  });
}

rs_distribution* rs_writer_distribution(const rs_writer* writer, const char* tag,
                                        const rs_distribution_options* options) {
  return c::make_handle([&] {
    const rs_distribution_options given = c::read_options(options);
    ringscribe::DistributionOptions chosen;
    c::set_if_given(chosen.interval, given.interval);
    chosen.expected_interval = given.expected_interval;
    if (const std::span quantiles = c::list_of(given.quantiles, given.quantile_count, "quantiles");
        !quantiles.empty()) {
      chosen.quantiles.assign(quantiles.begin(), quantiles.end());
    }
    return rs_distribution{c::target_of(writer).distribution(c::required(tag, "the tag"), chosen)};
  });
}

void rs_distribution_free(rs_distribution* distribution) { delete distribution; }

[[gnu::flatten]] int rs_distribution_add(const rs_distribution* distribution, double value) {
  return c::attempt(
      [&] { return c::required(distribution, "the distribution")->target.add(value); });
}

int rs_distribution_add_count(const rs_distribution* distribution, double value, uint64_t count) {
  return c::attempt(
      [&] { return c::required(distribution, "the distribution")->target.add(value, count); });
}

int rs_distribution_add_many(const rs_distribution* distribution, const rs_array* values) {
  return c::attempt([&] {
    return c::required(distribution, "the distribution")
        ->target.add(c::array_of(values, "the array"));
  });
}

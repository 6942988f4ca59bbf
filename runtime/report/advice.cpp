#include "report/advice.hpp"

#include <array>
#include <cstddef>

#include "base/utf8.hpp"
#include "enqueue/writer_state.hpp"

namespace ringscribe::detail {
namespace {

/// One interface's lines, with `@` for a quoted text. Empty where it has no such call.
struct Lines {
  std::string_view mean_series = {};
  std::string_view histogram_series = {};
  std::string_view named_worker = {};
  std::string_view prefixed_worker = {};
  std::string_view sub_run = {};
  std::string_view list_series = {};
};

constexpr Lines cpp_lines{
    .mean_series = "auto series = writer.scalar_series(@, {.reduce = ringscribe::Reduce::mean});",
    .histogram_series =
        "auto series = writer.histogram_series(@, {.reduce = ringscribe::Reduce::sum});",
    .named_worker = "auto worker = writer.worker({.name = @});",
    .prefixed_worker = "auto worker = writer.worker({.prefix = @});",
    .sub_run = "ringscribe::Writer writer(directory, {.sub_run = @});",
    .list_series = "auto tags = writer.series();"};

constexpr Lines c_lines{.mean_series =
                            "rs_series* series = rs_writer_series(writer, @, &(rs_series_options){"
                            ".struct_size = sizeof(rs_series_options), .reduce = RS_REDUCE_MEAN});",
                        .named_worker =
                            "rs_writer* worker = rs_writer_worker(writer, &(rs_worker_options){"
                            ".struct_size = sizeof(rs_worker_options), .name = @});",
                        .prefixed_worker =
                            "rs_writer* worker = rs_writer_worker(writer, &(rs_worker_options){"
                            ".struct_size = sizeof(rs_worker_options), .prefix = @});",
                        .sub_run =
                            "rs_writer* writer = rs_writer_open(directory, &(rs_writer_options){"
                            ".struct_size = sizeof(rs_writer_options), .sub_run = @});"};

constexpr Lines python_lines{
    .mean_series = R"(series = writer.scalar_series(@, reduce="mean"))",
    .histogram_series = R"(series = writer.histogram_series(@, reduce="sum"))",
    .named_worker = "worker = writer.worker(@)",
    .prefixed_worker = "worker = writer.worker(prefix=@)",
    .sub_run = "writer = ringscribe.Writer(directory, sub_run=@)",
    .list_series = "tags = writer.series()"};

constexpr Lines torch_lines{.mean_series = python_lines.mean_series,
                            .histogram_series = python_lines.histogram_series,
                            .named_worker = python_lines.named_worker,
                            .prefixed_worker = python_lines.prefixed_worker,
                            .sub_run = "writer = ringscribe.SummaryWriter(directory, sub_run=@)",
                            .list_series = "tags = writer.writer.series()"};

/// Its histograms have equal buckets, which cannot be pooled.
constexpr Lines tensorflow_lines{
    .mean_series = R"(series = writer.writer.scalar_series(@, reduce="mean"))",
    .named_worker = "writer.writer.worker(@).set_as_default()",
    .prefixed_worker = "writer.writer.worker(prefix=@).set_as_default()",
    .sub_run = "writer = ringscribe.summary.create_file_writer(directory, sub_run=@)",
    .list_series = torch_lines.list_series};

Lines lines_for(const WriterState& writer) {
  constexpr std::array all{cpp_lines, c_lines, python_lines, torch_lines, tensorflow_lines};
  Lines lines = all.at(static_cast<std::size_t>(writer.options.dialect));
  if (!writer.place.part.empty()) {  // The program cannot reach the series of `add_scalars`.
    lines.mean_series = lines.list_series = {};
  }
  return lines;
}

std::string filled(std::string_view line, std::string_view text) {
  return std::string(line).replace(line.find('@'), 1, quote(text));
}

}  // namespace

std::string advice_on_reducing(const WriterState& writer, std::string_view tag) {
  const std::string_view line = lines_for(writer).mean_series;
  if (line.empty()) {
    return "To show something else, record one value for each step";
  }
  return "To choose that, or their sum or the last, declare the series with `reduce` before its "
         "first use: " +
         filled(line, tag);
}

std::string advice_on_several_tasks(const WriterState& writer) {
  return "If it carries several tasks, give each its own worker: " +
         filled(lines_for(writer).named_worker, "task-1");
}

std::string advice_on_sharing_media(const WriterState& writer, std::string_view tag, Kind kind) {
  const Lines lines = lines_for(writer);
  if (kind == Kind::histogram && !lines.histogram_series.empty()) {
    return "To pool the histograms of a step, declare the series with `reduce` before its first "
           "use: " +
           filled(lines.histogram_series, tag);
  }
  return "To keep workers apart, give each a prefix: " + filled(lines.prefixed_worker, "actor-1");
}

std::string advice_on_sharing_a_run(const WriterState& writer) {
  return "For the processes of one job, give each a place with the option `sub_run`: " +
         filled(lines_for(writer).sub_run, "eval");
}

std::string advice_on_counting_non_finite(const WriterState& writer) {
  const std::string_view line = lines_for(writer).list_series;
  return line.empty() ? "To get that curve, rename the program's tag"
                      : "The list of tags has their count: " + std::string(line);
}

}  // namespace ringscribe::detail

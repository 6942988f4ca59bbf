#include "curve/value_log.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <stdexcept>

#include "base/bytes.hpp"
#include "event.pb.h"
#include "ringscribe/detail/load.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

std::int64_t distance(const Value& from, const Value& to) noexcept {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(to.position) -
                                   static_cast<std::uint64_t>(from.position));
}

template <class T, class Read>
void write_column(std::span<const Value> values, Read read, std::string& out) {
  out.resize(values.size() * sizeof(T));
  char* at = out.data();
  for (const Value& value : values) {
    at = store(at, static_cast<T>(read(value)));
  }
}

/// As floats, if that loses nothing.
void write_numbers(std::span<const Value> values, double Value::* member, std::string& out) {
  const auto read = [member](const Value& value) { return value.*member; };
  const bool narrow = std::ranges::all_of(
      values, [](double number) { return static_cast<float>(number) == number; }, read);
  narrow ? write_column<float>(values, read, out) : write_column<double>(values, read, out);
}

void write_columns(std::span<const Value> values, wire::Values& out) {
  const Value& first = values.front();
  const std::int64_t stride = values.size() > 1 ? distance(first, values[1]) : 0;
  bool even = true;
  bool weighted = first.weight != 1;
  bool timed = false;
  bool far_apart = false;
  for (std::size_t i = 1; i < values.size(); ++i) {
    even &= distance(values[i - 1], values[i]) == stride;
    weighted |= values[i].weight != 1;
    timed |= values[i].time != first.time;
    far_apart |= std::abs(values[i].time - first.time) > 1;
  }
  out.set_count(values.size());
  out.set_first_step(first.position);
  const std::size_t strides = std::min(values.size() - 1, even ? 1 : values.size());
  out.mutable_strides()->Reserve(static_cast<int>(strides));
  for (std::size_t i = 0; i < strides; ++i) {
    out.mutable_strides()->AddAlreadyReserved(distance(values[i], values[i + 1]));
  }
  out.set_first_time(first.time);
  if (far_apart) {
    write_column<double>(values, [](const Value& one) { return one.time; }, *out.mutable_times());
  } else if (timed) {
    // Within a second, a float is as fine as a double is since the Unix epoch.
    write_column<float>(
        values, [&](const Value& one) { return one.time - first.time; }, *out.mutable_times());
  }
  write_numbers(values, &Value::number, *out.mutable_numbers());
  if (weighted) {
    write_numbers(values, &Value::weight, *out.mutable_weights());
  }
}

/// Floats count from `base`. An empty column changes nothing.
bool read_column(const std::string& column, double base, double Value::* member,
                 std::span<Value> values) {
  const bool narrow = column.size() == values.size() * sizeof(float);
  if (!narrow && column.size() != values.size() * sizeof(double)) {
    return column.empty();
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i].*member = narrow ? base + load<float>(&column[i * sizeof(float)])
                               : load<double>(&column[i * sizeof(double)]);
  }
  return true;
}

bool read_columns(const wire::Values& given, std::vector<Value>& values) {
  const std::uint64_t count = given.count();
  const auto strides = static_cast<std::uint64_t>(given.strides_size());
  if (count > given.numbers().size() || (count > 1 && strides != 1 && strides != count - 1)) {
    return false;
  }
  values.resize(count);
  auto step = static_cast<std::uint64_t>(given.first_step());
  for (std::size_t i = 0; i < count; ++i) {
    step +=
        i == 0
            ? 0
            : static_cast<std::uint64_t>(given.strides(strides == 1 ? 0 : static_cast<int>(i - 1)));
    values[i] = {static_cast<std::int64_t>(step), given.first_time(), 0, 1};
  }
  return read_column(given.times(), given.first_time(), &Value::time, values) &&
         read_column(given.numbers(), -0.0, &Value::number, values) &&
         read_column(given.weights(), -0.0, &Value::weight, values) &&
         std::ranges::all_of(values, [](const Value& one) { return std::isfinite(one.time); });
}

void write_cells(const Block& block, wire::Values& out) {
  for (std::size_t i = 0; i < block.cells.size(); ++i) {
    write_cell(block.values[i].position, block.cells[i], *out.add_cells());
  }
}

bool read_cells(const wire::Values& given, Block& block) {
  return std::ranges::all_of(given.cells(), [&block](const wire::Part& part) {
    auto cell = read_cell(part);
    if (!cell) {
      return false;
    }
    block.push_back(part.position(), *std::move(cell));
    return true;
  });
}

}  // namespace

void write_cell(std::int64_t position, const Cell& cell, wire::Part& out) {
  out.set_position(position);
  out.set_step(cell.step);
  out.set_last_step(cell.last_step);
  out.set_wall_time(cell.time);
  out.set_count(cell.count);
  out.set_weight(cell.weight);
  out.set_sum(cell.sum);
  out.set_min(cell.min);
  out.set_max(cell.max);
  out.set_sum_squares(cell.sum_squares);
  out.set_began(cell.began != never ? cell.began : 0);
  out.set_non_finite(cell.non_finite);
  out.set_omitted(cell.omitted);
  out.set_silent(cell.silent);
  if (cell.max_step != highest_step) {
    out.set_max_step(cell.max_step);
  }
  if (cell.last_value != -never) {
    out.set_first_value(cell.first_value);
    out.set_last_value(cell.last_value);
  }
  cell.buckets.for_each_cell([&out](std::uint32_t bucket, std::uint64_t count) {
    out.add_cells(bucket);
    out.add_cell_counts(static_cast<double>(count));
  });
}

std::optional<Cell> read_cell(const wire::Part& part) {
  if (!std::isfinite(part.wall_time()) || part.cells_size() != part.cell_counts_size() ||
      !std::ranges::all_of(part.cell_counts(), [](double n) { return n >= 0 && n < 0x1p63; })) {
    return std::nullopt;
  }
  Cell cell;
  cell.step = part.step();
  // A rate's report is shown at its step only in the slot where it ends.
  cell.last_step = part.silent() ? part.last_step() : std::max(part.step(), part.last_step());
  cell.time = part.wall_time();
  cell.count = part.count();
  cell.weight = part.weight();
  cell.sum = part.sum();
  cell.min = part.min();
  cell.max = part.max();
  cell.sum_squares = part.sum_squares();
  cell.began = part.began() != 0 ? part.began() : never;
  cell.non_finite = part.non_finite();
  cell.omitted = part.omitted();
  cell.silent = part.silent();
  cell.max_step = part.has_max_step() ? part.max_step() : highest_step;
  if (cell.count != 0 && cell.began != never) {
    cell.first_value = part.last_value() != 0 ? part.first_value() : cell.began;
    cell.last_value = part.last_value() != 0 ? part.last_value() : cell.time;
  }
  for (int i = 0; i < part.cells_size(); ++i) {
    cell.buckets.add_cell(part.cells(i), static_cast<std::uint64_t>(part.cell_counts(i)));
  }
  return cell;
}

void log_values(EventSink& sink, const std::string& series, const Batch& batch,
                std::uint64_t calls) {
  wire::WorkerFields fields;
  wire::Values& out = *fields.mutable_values();
  out.set_series(series);
  out.set_worker(batch.worker);
  out.set_number(batch.number);
  out.set_ends(batch.ends);
  out.set_unordered(batch.unordered);
  if (batch.open_from != lowest_step) {
    out.set_open_from(batch.open_from);
  }
  if (!batch.cells.empty()) {
    write_cells(batch, out);
  } else if (!batch.values.empty()) {
    write_columns(batch.values, out);
  }
  wire::Event head;
  head.set_wall_time(batch.values.empty() ? unix_seconds() : batch.values.back().time);
  sink.write_messages(calls, head, fields);
}

bool read_values(std::string_view bytes, std::string& series, Batch& batch) {
  wire::Values given;
  if (!given.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return false;
  }
  series.swap(*given.mutable_series());
  batch.values.clear();
  batch.cells.clear();
  batch.worker = given.worker();
  batch.number = given.number();
  batch.open_from = given.has_open_from() ? given.open_from() : lowest_step;
  batch.ends = given.ends();
  batch.unordered = given.unordered();
  return given.cells().empty() ? read_columns(given, batch.values) : read_cells(given, batch);
}

std::string pack_block(const Block& block) {
  if (block.cells.empty()) {
    const auto bytes = std::as_bytes(std::span(block.values));
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()) + 'v';
  }
  wire::Values out;
  write_cells(block, out);
  return out.SerializeAsString() + 'c';
}

Block unpack_block(std::string_view bytes) {
  Block block;
  const std::size_t size = bytes.size() - 1;
  if (bytes.back() == 'v') {
    block.values.resize(size / sizeof(Value));
    std::memcpy(block.values.data(), bytes.data(), size);
  } else if (wire::Values given; !given.ParseFromArray(bytes.data(), static_cast<int>(size)) ||
                                 !read_cells(given, block)) {
    throw std::runtime_error("values that were put aside on the disk have been damaged");
  }
  return block;
}

}  // namespace ringscribe::detail

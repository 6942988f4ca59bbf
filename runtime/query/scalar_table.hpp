#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "format/tag_map.hpp"
#include "os/huge_pages.hpp"
#include "query/parallel_jobs.hpp"
#include "query/tree_events.hpp"

namespace ringscribe::detail {

/// Gathers scalars as rows, in the order in which they are read.
class ScalarTable {
 public:
  struct Curve {
    std::string run;
    std::string tag;
    std::size_t index = 0;
    bool selected = false;
    /// The number that the table has now.
    std::size_t rows = 0;
    std::int64_t last_step = 0;
  };

  struct Row {
    std::size_t curve;
    std::int64_t step;
    double wall_time;
    double value;
  };
  /// Rows are kept in blocks, so that none is moved as the table grows.
  using Block = std::vector<Row, HugePageAllocator<Row>>;

  /// It keeps the tags for which `selects` returns true.
  explicit ScalarTable(std::function<bool(std::string_view)> selects)
      : selects_(std::move(selects)) {}
  ScalarTable(const ScalarTable&) = delete;
  ScalarTable& operator=(const ScalarTable&) = delete;
  ~ScalarTable() = default;

  /// Reads about `bytes_between_reports`. Returns false at the end. If `events` throws, the table
  /// has all the rows before that.
  bool gather(TreeEvents& events);
  /// The same for all of one run. It reads the run only once, unless that has a step that does not
  /// rise.
  void gather_run(TreeEvents& events, const ReportHandler& report);
  bool selects(std::string_view run, std::string_view tag);

  [[nodiscard]] const std::deque<Curve>& curves() const noexcept { return curves_; }
  /// The number of rows.
  [[nodiscard]] std::size_t size() const noexcept;
  /// The indexes of the rows that are drafts. Take them before the rows.
  std::vector<std::size_t> take_drafts() noexcept { return std::exchange(drafts_, {}); }
  /// The curves stay.
  std::vector<Block> take_rows() noexcept;

 private:
  void enter_run(std::string_view run);
  Curve& curve_of(std::string_view tag);
  void add(std::string_view tag, std::int64_t step, double wall_time, double value);
  void add_block();

  std::function<bool(std::string_view)> selects_;
  std::deque<Curve> curves_;
  /// By run, and then by tag.
  TagMap<TagTable<Curve*>> places_;
  std::string run_;
  TagTable<Curve*>* places_in_run_ = nullptr;
  std::vector<Block> blocks_;
  std::vector<std::size_t> drafts_;
  bool went_back_ = false;
};

}  // namespace ringscribe::detail

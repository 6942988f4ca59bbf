#pragma once

#include <algorithm>
#include <boost/container/deque.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "curve/shelf.hpp"
#include "curve/values.hpp"

namespace ringscribe::detail {

/// Values in the order of their positions, and of their arrival within one. They lie in pages, and
/// those between the first and the last go to the shelf when memory is short.
class Track {
 public:
  explicit Track(Shelf& shelf) : shelf_(&shelf) {}

  [[nodiscard]] bool empty() const noexcept { return pages_.empty(); }
  // These four are for a track that is not empty.
  [[nodiscard]] std::int64_t first() const noexcept { return pages_.front()->first; }
  [[nodiscard]] std::int64_t last() const noexcept { return pages_.back()->last; }
  [[nodiscard]] const Value& front() {
    return pages_.front()->load().values[pages_.front()->begin];
  }
  void pop_front();

  /// The positions must rise, from `last()` on. `cells` is empty, or has one for each value.
  void append(std::span<const Value> values, std::span<const Cell> cells = {});
  /// Takes all values of a track whose values came later.
  void merge(Track& later);
  bool contains(std::int64_t position);
  /// Removes the values from `position` on that `chosen` accepts, or all of them.
  using Choice = std::function<bool(const Value&, const Cell*)>;
  void cut(std::int64_t position, const Choice& chosen = {});

  /// Calls `take(values, cells)` for the values from `from` through `through`, a page at a time.
  template <class Take>
  void visit(std::int64_t from, std::int64_t through, Take take) {
    for (auto at = page_of(from); at != pages_.end() && (*at)->first <= through; ++at) {
      const bool shelved = (*at)->spot.has_value();
      const Block& block = (*at)->load();
      const std::size_t begin = (*at)->index_of(from);
      const std::size_t count = (*at)->index_after(through) - begin;
      take(std::span(block.values).subspan(begin, count),
           block.cells.empty() ? std::span<const Cell>()
                               : std::span(block.cells).subspan(begin, count));
      if (shelved && (*at)->last <= through) {
        (*at)->unload();
      }
    }
  }
  void drop_through(std::int64_t position);
  /// The positions of the first value from `from` on, and of the last in its page.
  std::optional<std::pair<std::int64_t, std::int64_t>> next_page(std::int64_t from);

 private:
  struct Page {
    explicit Page(Shelf& on) : shelf(on) {}
    ~Page();
    Page(const Page&) = delete;
    Page& operator=(const Page&) = delete;

    Block& load();
    /// Frees the memory, if the shelf has the values or takes them.
    void unload();
    /// Call it after each change to a page that is loaded and not empty.
    void changed();
    [[nodiscard]] std::size_t index_of(std::int64_t position) const noexcept;
    [[nodiscard]] std::size_t index_after(std::int64_t position) const noexcept;

    Shelf& shelf;
    Block block;
    /// The values before this one have been dropped.
    std::size_t begin = 0;
    std::int64_t first = 0;
    std::int64_t last = 0;
    std::size_t bytes = 0;
    std::optional<Shelf::Spot> spot;
  };
  /// Unlike a standard one, it takes no memory until it is used.
  using Pages =
      boost::container::deque<std::unique_ptr<Page>, void,
                              boost::container::deque_options_t<boost::container::block_size<8>>>;

  /// The first that reaches the position.
  Pages::iterator page_of(std::int64_t position) {
    return std::ranges::partition_point(
        pages_, [position](const auto& page) { return page->last < position; });
  }
  void insert(const Value& value, const Cell* cell);
  void relieve(Page& page);

  Shelf* shelf_;
  Pages pages_;
};

}  // namespace ringscribe::detail

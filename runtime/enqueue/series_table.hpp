#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "curve/tag_options.hpp"
#include "enqueue/rate_count.hpp"
#include "enqueue/row_members.hpp"
#include "format/caption.hpp"
#include "format/kinds.hpp"
#include "ringscribe/detail/hot_path.hpp"
#include "ringscribe/stats.hpp"

namespace ringscribe::detail {

struct DistributionState;

/// A tag as a worker's call gives it: the id of the worker's prefix, and the rest.
struct TagParts {
  std::uint32_t prefix;
  TagKey key;
  std::string_view rest;
};

/// One tag of one writer.
struct Series : SeriesHead {
  Series(std::string_view name, Kind what, const SlotHeader& of_scalars, const TagOptions& given,
         Caption words, std::unique_ptr<const RowMembers> members = {})
      : SeriesHead(name, of_scalars),
        kind(what),
        row(std::move(members)),
        options(given.plain() ? nullptr : std::make_unique<const TagOptions>(given)),
        caption(std::move(words)) {}
  ~Series() {
    delete parts.load();
    delete rate_count.load();
  }
  Series(const Series&) = delete;
  Series& operator=(const Series&) = delete;

  [[nodiscard]] TagOptions options_or_plain() const { return options ? *options : TagOptions(); }
  [[nodiscard]] bool reduced() const noexcept { return options && options->reduce != Reduce::none; }

  /// Owning, and set once. The release in `Worker::note_tag` pairs with the acquire in `makes_tag`.
  std::atomic<const TagParts*> parts{nullptr};
  const Kind kind;
  /// Null unless it stands for a row.
  const std::unique_ptr<const RowMembers> row;
  /// Null for a plain tag.
  const std::unique_ptr<const TagOptions> options;
  const Caption caption;

  /// A number that the checks of the series' kind may keep from call to call. It orders nothing.
  std::atomic<std::int64_t> memo{-1};
  /// That of the rate meters that add up on this series, in seconds, or -1 if there never was one.
  /// It is set before their first slot is pushed. Relaxed.
  std::atomic<double> rate_interval{-1};
  /// Whether a worker's value replaces its earlier ones of that step. It is set before the slot of
  /// such a value is pushed. Relaxed.
  std::atomic<bool> keeps_last{false};
  /// What those meters share. Owning, and set once.
  std::atomic<RateCount*> rate_count{nullptr};
  /// Set once. The release in `WatchList` pairs with the acquire of whoever adds values.
  std::atomic<DistributionState*> distribution{nullptr};
  /// When a value was last not finite, in seconds since the Unix epoch. It orders nothing.
  std::atomic<double> latest_non_finite{-never};

  // The executor writes these, so they stay off the line that producers read.
  alignas(cache_line) Counter recorded;
  Counter non_finite;
};

/// A writer's tags. Finding a known tag takes no lock and allocates nothing, on any thread. A
/// series never moves, and lives as long as the table.
class SeriesTable {
 public:
  static constexpr std::size_t max_tag_bytes = std::size_t{16} << 10;
  static constexpr std::size_t max_series = 1'000'000;
  static_assert(max_series >> SlotHeader::id_bits == 0);

  SeriesTable();

  /// The header of the writer's scalars, less the series. Set it before the first tag.
  SlotHeader header{};

  /// Finds or adds the tag. Throws if it is invalid, has another kind, or is one too many.
  [[gnu::always_inline]] Series& resolve(std::string_view tag, Kind kind) {
    Series* const series = find(tag);  // NOLINT(misc-const-correctness): it is returned
    return series != nullptr && series->kind == kind ? *series : declare_plain(tag, kind);
  }

  /// The same, with the tag's options. Throws if they are not plain and the tag has others.
  Series& declare(std::string_view tag, Kind kind, const TagOptions& options,
                  const Caption& caption = {});
  /// Finds or adds the row of these series, which are of this table.
  Series& declare_row(const std::vector<Series*>& members);
  /// The same for the tags of a row that a forked child has inherited.
  Series& inherit_row(const Series& row);
  /// The tags that have options or a caption. It takes no lock, so a forked child may ask.
  [[nodiscard]] std::vector<const Series*> declared() const;

  /// Null for a new tag.
  [[nodiscard, gnu::always_inline]] Series* find(std::string_view tag) const noexcept {
    const Index& index = *index_.load(std::memory_order_acquire);
    for (std::size_t at = TagKey(tag).hash(tag);; ++at) {
      Series* const series = index.cells[index.wrap(at)].load(std::memory_order_acquire);
      if (series == nullptr || series->has_tag(tag)) {
        return series;
      }
    }
  }

  [[nodiscard]] std::size_t size() const;
  Series& at(std::size_t id);

 private:
  Series& declare_plain(std::string_view tag, Kind kind);
  /// Under the mutex.
  Series& add(std::string_view tag, Kind kind, const TagOptions& options, const Caption& caption,
              std::unique_ptr<const RowMembers> row = {});

  /// Open addressing, at most a quarter full, since a miss is also a mispredicted branch.
  struct Index {
    explicit Index(std::size_t size) : cells(size) {}
    void insert(Series& series);
    [[nodiscard]] std::size_t wrap(std::size_t at) const { return at & (cells.size() - 1); }

    /// The release in `insert` pairs with the acquire in `find`.
    std::vector<std::atomic<Series*>> cells;
  };

  /// The release in `declare` pairs with the acquire in `find`.
  std::atomic<const Index*> index_;
  alignas(cache_line) mutable std::mutex mutex_;
  std::deque<Series> series_;
  /// By their members, so that making a row again and again costs no more memory.
  std::map<std::vector<Series*>, Series*> rows_;
  /// Outgrown ones stay, since a reader may be in them. Together they are smaller than the last.
  std::deque<Index> indexes_;
};

}  // namespace ringscribe::detail

#include "enqueue/series_table.hpp"

#include <stdexcept>

#include "base/utf8.hpp"
#include "os/process.hpp"
#include "ringscribe/detail/call.hpp"

namespace ringscribe::detail {
namespace {

std::string about(std::string_view tag) { return "ringscribe: the tag " + quote(tag); }

}  // namespace

void SeriesTable::Index::insert(Series& series) {
  std::size_t at = series.key.hash(series.tag);
  while (cells[wrap(at)].load(std::memory_order_relaxed) != nullptr) {
    ++at;
  }
  cells[wrap(at)].store(&series, std::memory_order_release);
}

SeriesTable::SeriesTable() { index_.store(&indexes_.emplace_back(16)); }

Series& SeriesTable::declare(std::string_view tag, Kind kind, const TagOptions& options,
                             const Caption& caption) {
  if (tag.size() > max_tag_bytes) {
    throw std::invalid_argument(about(tag) + " is longer than " + std::to_string(max_tag_bytes) +
                                " bytes");
  }
  if (!is_utf8(tag)) {
    throw std::invalid_argument(about(tag) + " is not valid UTF-8");
  }
  const UninterruptedLock lock(mutex_);
  if (Series* const known = find(tag)) {
    if (known->kind != kind) {
      throw std::invalid_argument(about(tag) + " holds " + std::string(kind_name(known->kind)) +
                                  " summaries and cannot take " + std::string(kind_name(kind)) +
                                  " summaries too");
    }
    if (!options.plain() && (!known->options || *known->options != options)) {
      throw std::invalid_argument(about(tag) +
                                  " is already in use with other options: make its series before "
                                  "its first call, and with the same options everywhere");
    }
    return *known;
  }
  return add(tag, kind, options, caption);
}

Series& SeriesTable::declare_row(const std::vector<Series*>& members) {
  // One count for the process, so that a forked child's own rows and those that it inherits differ.
  static constinit std::atomic<std::uint64_t> rows_made{0};
  const UninterruptedLock lock(mutex_);
  Series*& known = rows_[members];
  while (known == nullptr) {
    if (const std::string tag = std::string(row_tag) + std::to_string(rows_made++);
        find(tag) == nullptr) {
      known = &add(tag, Kind::tensor, {}, {}, std::make_unique<const RowMembers>(members));
    }
  }
  return *known;
}

[[gnu::noinline]] Series& SeriesTable::inherit_row(const Series& row) {
  if (Series* const known = find(row.tag); known != nullptr && known->row) {
    return *known;
  }
  std::vector<Series*> members;
  for (const Series* const member : row.row->series) {
    members.push_back(&resolve(member->tag, Kind::scalar));
  }
  const UninterruptedLock lock(mutex_);
  if (Series* const known = find(row.tag); known != nullptr && known->row) {
    return *known;
  }
  return add(row.tag, Kind::tensor, {}, {}, std::make_unique<const RowMembers>(members));
}

Series& SeriesTable::add(std::string_view tag, Kind kind, const TagOptions& options,
                         const Caption& caption, std::unique_ptr<const RowMembers> row) {
  if (series_.size() == max_series) {
    throw std::invalid_argument(about(tag) + " is one too many: a writer takes " +
                                std::to_string(max_series) + " tags");
  }
  if (const std::size_t size = indexes_.back().cells.size(); series_.size() * 4 >= size) {
    Index& grown = indexes_.emplace_back(size * 2);
    for (Series& series : series_) {
      grown.insert(series);
    }
    index_.store(&grown, std::memory_order_release);
  }
  SlotHeader own = header;
  own.set_series(series_.size());
  Series& series = series_.emplace_back(tag, kind, own, options, caption, std::move(row));
  indexes_.back().insert(series);
  return series;
}

[[gnu::noinline]] Series& SeriesTable::declare_plain(std::string_view tag, Kind kind) {
  return declare(tag, kind, {});
}

std::vector<const Series*> SeriesTable::declared() const {
  std::vector<const Series*> found;
  for (const auto& cell : index_.load(std::memory_order_acquire)->cells) {
    const Series* const series = cell.load(std::memory_order_acquire);
    if (series != nullptr && (series->options || !series->caption.empty())) {
      found.push_back(series);
    }
  }
  return found;
}

std::size_t SeriesTable::size() const {
  const UninterruptedLock lock(mutex_);
  return series_.size();
}

Series& SeriesTable::at(std::size_t id) {
  const UninterruptedLock lock(mutex_);
  return series_.at(id);
}

}  // namespace ringscribe::detail

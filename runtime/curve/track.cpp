#include "curve/track.hpp"

#include <iterator>
#include <utility>

#include "curve/value_log.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::size_t page_values = 1024;
constexpr std::size_t page_cells = 16;

template <class T>
auto at_index(std::vector<T>& all, std::size_t index) {
  return all.begin() + static_cast<std::ptrdiff_t>(index);
}

}  // namespace

Track::Page::~Page() {
  shelf.count(bytes, 0);
  if (spot) {
    shelf.drop(*spot);
  }
}

Block& Track::Page::load() {
  if (block.values.empty() && spot) {
    block = unpack_block(shelf.get(*spot));
  }
  return block;
}

void Track::Page::unload() {
  spot = spot ? spot : shelf.put(pack_block(block));
  if (spot) {
    block = {};
    shelf.count(std::exchange(bytes, 0), 0);
  }
}

void Track::Page::changed() {
  if (const auto old = std::exchange(spot, std::nullopt)) {
    shelf.drop(*old);
  }
  first = block.values[begin].position;
  last = block.values.back().position;
  std::size_t now = block.values.capacity() * sizeof(Value);
  for (const Cell& cell : block.cells) {
    now += sizeof(Cell) + cell.buckets.bytes();
  }
  if (now != bytes) {
    shelf.count(std::exchange(bytes, now), now);
  }
}

std::size_t Track::Page::index_of(std::int64_t position) const noexcept {
  return position <= first ? begin : index_after(position - 1);
}

std::size_t Track::Page::index_after(std::int64_t position) const noexcept {
  if (position >= last) {
    return block.values.size();
  }
  const auto rest = std::span(block.values).subspan(begin);
  return begin + static_cast<std::size_t>(
                     std::ranges::upper_bound(rest, position, {}, &Value::position) - rest.begin());
}

void Track::relieve(Page& page) {
  if (shelf_->crowded() && &page != pages_.front().get()) {
    page.unload();
  }
}

void Track::append(std::span<const Value> values, std::span<const Cell> cells) {
  const std::size_t most = cells.empty() ? page_values : page_cells;
  while (!values.empty()) {
    if (pages_.empty() || pages_.back()->load().values.size() >= most) {
      if (!pages_.empty()) {
        relieve(*pages_.back());
      }
      pages_.push_back(std::make_unique<Page>(*shelf_));
    }
    Block& block = pages_.back()->block;
    const std::size_t count = std::min(values.size(), most - block.values.size());
    block.values.insert(block.values.end(), values.data(), values.data() + count);
    values = values.subspan(count);
    if (!cells.empty()) {
      block.cells.insert(block.cells.end(), cells.data(), cells.data() + count);
      cells = cells.subspan(count);
    }
    pages_.back()->changed();
  }
}

void Track::insert(const Value& value, const Cell* cell) {
  const auto at = page_of(value.position + 1);
  Page& page = **at;
  Block& block = page.load();
  const std::size_t index = page.index_after(value.position);
  block.values.insert(at_index(block.values, index), value);
  if (cell != nullptr) {
    block.cells.insert(at_index(block.cells, index), *cell);
  }
  const std::size_t most = cell != nullptr ? page_cells : page_values;
  if (const std::size_t keep = page.begin + most; block.values.size() >= keep + most) {
    Page& rest = **pages_.insert(std::next(at), std::make_unique<Page>(*shelf_));
    rest.block.values.assign(at_index(block.values, keep), block.values.end());
    block.values.resize(keep);
    if (cell != nullptr) {
      rest.block.cells.assign(at_index(block.cells, keep), block.cells.end());
      block.cells.resize(keep);
    }
    rest.changed();
    page.changed();
    relieve(page);
  } else {
    page.changed();
  }
}

void Track::merge(Track& later) {
  if (empty()) {
    std::swap(pages_, later.pages_);
  }
  for (; !later.empty(); later.pages_.pop_front()) {
    Page& page = *later.pages_.front();
    const Block& block = page.load();
    std::size_t i = page.begin;
    for (; i < block.values.size() && block.values[i].position < last(); ++i) {
      insert(block.values[i], block.cells.empty() ? nullptr : &block.cells[i]);
    }
    append(std::span(block.values).subspan(i),
           std::span(block.cells).subspan(block.cells.empty() ? 0 : i));
  }
}

bool Track::contains(std::int64_t position) {
  const auto next = next_page(position);
  return next && next->first == position;
}

std::optional<std::pair<std::int64_t, std::int64_t>> Track::next_page(std::int64_t from) {
  const auto at = page_of(from);
  if (at == pages_.end()) {
    return std::nullopt;
  }
  Page& page = **at;
  return std::pair(
      from <= page.first ? page.first : page.load().values[page.index_of(from)].position,
      page.last);
}

void Track::cut(std::int64_t position, const Choice& chosen) {
  while (!chosen && !empty() && pages_.back()->first >= position) {
    pages_.pop_back();
  }
  for (auto at = page_of(position); at != pages_.end();) {
    Page& page = **at;
    Block& block = page.load();
    std::size_t kept = page.index_of(position);
    for (std::size_t i = kept; chosen && i < block.values.size(); ++i) {
      const Cell* const cell = block.cells.empty() ? nullptr : &block.cells[i];
      if (!chosen(block.values[i], cell)) {
        block.values[kept] = block.values[i];
        if (cell != nullptr) {
          std::swap(block.cells[kept], block.cells[i]);
        }
        ++kept;
      }
    }
    if (kept == page.begin) {
      at = pages_.erase(at);
      continue;
    }
    block.values.resize(kept);
    block.cells.resize(std::min(kept, block.cells.size()));
    page.changed();
    relieve(page);
    ++at;
  }
}

void Track::drop_through(std::int64_t position) {
  while (!empty() && pages_.front()->last <= position) {
    pages_.pop_front();
  }
  if (!empty() && first() <= position) {
    Page& page = *pages_.front();
    page.load();
    page.begin = page.index_after(position);
    page.first = page.block.values[page.begin].position;
    // A page that is emptied as fast as it is filled stays small.
    if (Block& block = page.block; 2 * page.begin >= block.values.size()) {
      block.values = {at_index(block.values, page.begin), block.values.end()};
      block.cells.erase(block.cells.begin(),
                        at_index(block.cells, std::min(page.begin, block.cells.size())));
      page.begin = 0;
      page.changed();
    }
  }
}

void Track::pop_front() {
  Page& page = *pages_.front();
  if (page.begin + 1 == page.load().values.size()) {
    pages_.pop_front();
  } else {
    page.first = page.block.values[++page.begin].position;
  }
}

}  // namespace ringscribe::detail

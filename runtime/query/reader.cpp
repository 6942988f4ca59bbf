#include "ringscribe/reader.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "query/tree_events.hpp"

namespace ringscribe {

class Reader::Walk : public detail::TreeEvents {
 public:
  using TreeEvents::TreeEvents;
};

Reader::Reader(const std::filesystem::path& path, ReadOptions options)
    : walk_(std::make_unique<Walk>(std::span(&path, 1), std::move(options))) {}

Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

const Event* Reader::next() { return walk_->next(); }

std::vector<std::string> Reader::runs() const {
  std::vector<std::string> names(walk_->runs().size());
  std::ranges::transform(walk_->runs(), names.begin(), &detail::FoundRun::name);
  return names;
}

std::uint64_t Reader::bytes_read() const noexcept { return walk_->bytes_read(); }

}  // namespace ringscribe

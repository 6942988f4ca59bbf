#include "job/follower.hpp"

#include <algorithm>

namespace ringscribe::detail {
namespace {

bool counts(const JobLogs::Source& source) {
  return std::ranges::any_of(source.log.files(), &Session::counts, &Log::File::session);
}

}  // namespace

void Follower::note_writers() {
  writing_.clear();
  for (auto& [name, source] : logs_.workers()) {
    // One that has just written is asked only when it has stopped.
    if (counts(source) && (source.grew || source.log.writing() != Alive::no)) {
      writing_.insert(&source);
    }
  }
}

void Follower::tell_of_writers(Followed& news) {
  std::set<const Session*> live;
  for (const JobLogs::Source* const source : writing_) {
    live.insert(source->log.files().back().session);
  }
  for (const Session* const session : live) {
    news.live.push_back(session->author.session);
  }
  for (auto& [name, source] : logs_.workers()) {
    for (const Log::File& file : source.log.files()) {
      if (live.contains(file.session)) {
        source.ended.erase(file.session);
      } else if (!news.more && source.ended.insert(file.session).second) {
        news.ended.push_back(file.session->author.session);
      }
    }
  }
}

Followed Follower::read_on() {
  constexpr std::uint64_t most_bytes = std::uint64_t{4} << 20;
  news_.upset = logs_.look();
  note_writers();
  const std::uint64_t share =
      std::max<std::uint64_t>(most_bytes / std::max<std::size_t>(writing_.size(), 1), 16'384);
  for (auto& [name, source] : logs_.workers()) {
    const bool done = !writing_.contains(&source) && !source.log.files().empty() &&
                      source.ended.contains(source.log.files().back().session) &&
                      source.cursor.file == source.log.files().back().name;
    if (done || news_.bytes >= 4 * most_bytes) {
      news_.more = news_.more || !done;
      continue;
    }
    const std::uint64_t before = source.log.bytes_read;
    entries_.begin(false);
    news_.more = source.log.read(source.cursor, nullptr, share,
                                 [this](const Log::File& file, const EventParser& parsed) {
                                   entries_.take(file, parsed, *this);
                                 }) ||
                 news_.more;
    source.grew = source.log.bytes_read != before;
    news_.bytes += source.log.bytes_read - before;
  }
  tell_of_writers(news_);
  items_before_ += news_.items.size();
  return std::exchange(news_, {});
}

void Follower::on_values(const Session& session, std::size_t number, const Declaration& series,
                         Batch& batch, bool /*shown*/) {
  tags_.resize(std::max(tags_.size(), number + 1));
  Tag& tag = tags_[number];
  if (!tag.series || *tag.series != series) {
    tag.series = std::make_shared<Declaration>(series);
  }
  // Plain events come one value at a time.
  if (tag.item >= items_before_) {
    Followed::Item& last = news_.items[tag.item - items_before_];
    if (last.series == tag.series && last.author.session == session.author.session &&
        last.batch.worker == batch.worker && !series.in_cells() && !batch.ends &&
        !last.batch.ends) {
      last.batch.values.insert(last.batch.values.end(), batch.values.begin(), batch.values.end());
      return;
    }
  }
  tag.item = items_before_ + news_.items.size();
  news_.items.push_back({tag.series, session.author, batch});
}

void Follower::on_restart(const Restart& restart) {
  // Each rank of a launch begins with the same restart, which need be applied only once.
  const Author& author = restart.session->author;
  const bool applied =
      restart.at_start && std::ranges::any_of(logs_.restarts, [&](const auto& made) {
        const auto other = logs_.sessions().find(made.first);
        return other != logs_.sessions().end() && other->second.author.life == author.life &&
               other->second.author.family != author.family &&
               made.second.front() == restart.step &&
               std::ranges::none_of(logs_.sessions(), [&](const auto& one) {
                 return one.second.author.family == author.family &&
                        one.second.author.born < author.born;
               });
      });
  logs_.restarts[author.session].push_back(restart.step);
  news_.upset = news_.upset || !applied;
}

}  // namespace ringscribe::detail

#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "job/bookmark.hpp"
#include "job/entries.hpp"

namespace ringscribe::detail {

/// What a job's workers have logged since the last look.
struct Followed {
  struct Item {
    std::shared_ptr<const Declaration> series;
    Author author;
    Batch batch;
  };

  std::vector<Item> items = {};
  /// The sessions that will give no more.
  std::vector<std::uint64_t> ended = {};
  /// Those that are still writing, or may be.
  std::vector<std::uint64_t> live = {};
  std::uint64_t bytes = 0;
  /// Whether all curves must be folded again, as after a worker's restart.
  bool upset = false;
  /// Whether more could be read at once.
  bool more = false;
};

/// Reads a job's workers as they write. One thread at a time.
class Follower final : Entries::Listener {
 public:
  explicit Follower(JobLogs& logs) : logs_(logs) {}

  /// Reads on from the cursors, a few megabytes at most.
  Followed read_on();
  // For a reading of the logs by other means. Call the first before it, and the second after.
  void note_writers();
  void tell_of_writers(Followed& news);

 private:
  void on_values(const Session& session, std::size_t number, const Declaration& series,
                 Batch& batch, bool shown) override;
  void on_restart(const Restart& restart) override;

  struct Tag {
    std::shared_ptr<const Declaration> series;
    /// Its latest item, counted over all looks.
    std::size_t item = 0;
  };

  JobLogs& logs_;
  Entries entries_{{}};
  std::vector<Tag> tags_;
  Followed news_;
  /// The number of items before those of `news_`, from 1.
  std::size_t items_before_ = 1;
  std::set<const JobLogs::Source*> writing_;
};

}  // namespace ringscribe::detail

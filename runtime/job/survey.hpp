#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "job/bookmark.hpp"
#include "job/entries.hpp"

namespace ringscribe::detail {

/// Reads the logs from a bookmark on, the workers' first. With `extends` it reads to their ends,
/// and moves their cursors there. Otherwise it stops at the cursors, as it always does in the run's
/// own log if `own_end` is set.
void read_logs(JobLogs& logs, const Bookmark& from, bool extends, bool own_end, Entries& entries,
               Entries::Listener& listener);

/// A first pass over the logs, which finds what must be folded again and decides each restart.
class Survey final : public Entries::Listener {
 public:
  struct Tag {
    /// Its `open` is from where it must be folded again.
    Standing standing = {};
    /// The part of that which no bookmark has settled.
    Opening needed = {};
    /// As the bookmark has it, if it does.
    std::optional<Standing> before = {};
    /// The points of the lives up to this one are final, since they had other options.
    double final_until = -never;
    bool known = false;
    bool has_values = false;
    /// Whether any of them are in no plain event of the run.
    bool has_logged = false;
    bool went_back = false;
    Trace trace = {};
    /// Whose values the run's own log last had.
    const Session* session = nullptr;
  };

  /// With `raw`, all single values of a tag fit each other. It leaves out the lives from `until`
  /// on.
  Survey(const Bookmark& from, Entries& entries, bool raw, double until);

  /// Call it after the pass. Unless it began at the `newest` bookmark, it has read values that are
  /// folded already, and only the restarts after `folded_until` say what is needed.
  void finish(bool newest, double folded_until);
  /// Whether a worker's values count for the tag, once it has its final options.
  [[nodiscard]] bool takes(const Tag& tag, const Session& session, const Declaration& series) const;
  [[nodiscard]] bool leaves_out(const Session& session) const noexcept {
    return session.author.line == 0 && session.author.life >= until_;
  }

  void on_values(const Session& session, std::size_t number, const Declaration& series,
                 Batch& batch, bool shown) override;
  void on_restart(const Restart& restart) override;
  void on_shown(const Session& session, const Entries::Tag& named, const Shown& point) override;
  void on_total(const Entries::Tag& tag, std::uint64_t digest) override;

  /// By the numbers that `Entries` gives.
  std::deque<Tag> tags;
  /// By time.
  std::vector<Restart> restarts;
  /// By session, the steps of all its restarts.
  std::map<std::uint64_t, std::vector<std::int64_t>> steps_of_restarts;

 private:
  Tag& tag_at(std::size_t number);
  bool declare(Tag& tag, const Session& session, const Declaration& series) const;
  /// For a value that is a plain event of the run itself.
  static void take_plain(Tag& tag, const Session& session, const Declaration& series,
                         std::int64_t step, bool in_later_life);
  void trace(Tag& tag, const Session& session, std::int64_t step, double time) const;
  void judge_until(double time, double life);
  void judge(Restart& restart);

  bool raw_;
  double until_;
  double time_;
  /// The workers' restarts that have no verdict yet, the earliest last.
  std::vector<Restart> unjudged_;
  /// The ranks of a life make one restart together.
  std::map<std::tuple<double, std::int64_t, std::size_t>, std::shared_ptr<const Verdict>> verdicts_;
};

/// Whether the bookmark precedes all that the survey wants folded.
bool suffices(const Bookmark& bookmark, const Survey& survey, Entries& entries);
/// How a curve stood at a bookmark, in the positions that it has now.
Standing in_terms_of(Standing before, double time, const Declaration& series);

}  // namespace ringscribe::detail

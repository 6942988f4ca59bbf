#pragma once

#include <cstdint>
#include <set>
#include <utility>

#include "combine/job.hpp"

namespace ringscribe::detail {

/// The second pass over a job's files, which goes on as they grow. It gives each value that has not
/// been abandoned to its tag's curve. One reading of all that is new is called a look.
class Feed final : Source::Listener {
 public:
  /// What has made the survey out of date.
  enum class Outdated : std::uint8_t { no, by_read_error, by_rewind, by_restart };

  explicit Feed(Job& job) : job_(job) {}

  [[nodiscard]] bool in_look() const noexcept { return !queue_.empty(); }
  void begin_look();
  /// Works until the steady time `until`, or the end of the look.
  void advance(double until);
  /// Releases the lowest steps while more than the memory limit is held. Before the end of a look,
  /// it releases only those that no worker has more of.
  void limit_memory();
  /// For when the job is over. Until then, a rank may only be behind.
  void warn_of_missed_restarts();

  [[nodiscard]] Outdated outdated() const noexcept { return outdated_; }

 private:
  void enter(JobWorker& worker);
  void spoil(JobTag& tag, Outdated cause);
  void spoil_all();
  void review_options(JobTag& tag);
  void check_new(Stream& stream, const Contributed& value, std::uint64_t position);
  bool is_abandoned(Stream& stream, const Contributed& value, std::uint64_t position);
  void feed(Stream& stream, const Contributed& value);

  void on_declaration(const Declaration& series) override;
  void on_value(const Contributed& value) override;
  void on_restart(const Event& event) override;
  void on_shown(const EventParser& /*parsed*/) override {}
  void on_notice(const ReadNotice& notice) override;

  Job& job_;
  /// The ids of the workers that have more in this look, by the time that each has been read up to.
  /// They are read in that order, so that few points wait.
  std::set<std::pair<double, std::uint32_t>> queue_;
  /// The worker that holds up the fullest tag while too much waits. It is read next.
  JobWorker* laggard_ = nullptr;
  JobWorker* worker_ = nullptr;
  std::uint64_t looks_ = 0;
  std::size_t unchecked_events_ = 0;
  Outdated outdated_ = Outdated::no;
};

}  // namespace ringscribe::detail

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "combine/job.hpp"

namespace ringscribe::detail {

/// Computes a job's curves from its workers' files, a piece at a time, and gives the events that
/// the run lacks. Files are all that it knows, so nothing that a worker does can make it wait.
///
/// When a worker goes back on values that have been combined, it starts again from the first file.
/// So a resume, a dead owner and gathered sub-runs are all one case. For one thread at a time.
class Combiner {
 public:
  enum class Aim : std::uint8_t {
    /// To write the steps that are over.
    follow,
    /// The same, and all the others if no worker is left to add to them.
    flush,
    /// To write everything.
    finish,
  };

  Combiner(FileSystem& files, CombineOptions options);
  ~Combiner();
  Combiner(const Combiner&) = delete;
  Combiner& operator=(const Combiner&) = delete;

  /// Works for about a tenth of a second at most. Its events must be in the run's files before the
  /// next call. Throws if the run cannot be listed.
  Combined work(Aim aim);
  /// Says that the run's files have changed behind its back, as by a restart.
  void start_again();

  struct Findings {
    /// The lowest step from which the run had some curve wrong.
    std::optional<std::int64_t> rewritten_from;
    /// Whether the run was combined from values that are no longer there.
    bool lacks_values = false;
    std::size_t workers = 0;
    /// Those that are known to be running still.
    std::size_t alive = 0;
    std::set<std::string> shared_tags;
    /// The sub-runs that are no workers.
    std::set<std::string> passed_by;
  };
  /// For a combiner that has finished.
  [[nodiscard]] Findings findings() const;

 private:
  struct Round;

  void advance(Aim aim);
  void end_look(Aim aim);
  [[nodiscard]] bool should_start_again(Aim aim, double now);

  FileSystem& files_;
  CombineOptions options_;
  Combined out_;
  std::unique_ptr<Round> round_;
  Lessons lessons_;
  /// The earliest steady time for a round that only a tag's rewind or a read error asks for.
  double next_round_ = 0;
  bool last_round_ = false;
};

}  // namespace ringscribe::detail

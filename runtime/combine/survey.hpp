#pragma once

#include <cstddef>

#include "combine/job.hpp"

namespace ringscribe::detail {

/// The first pass over a job's files. It finds the workers, where each went back, the options of
/// the tags, and the points that the run has already.
class Survey final : Source::Listener {
 public:
  explicit Survey(Job& job) : job_(job) {}

  /// Works until the steady time `until`. Returns whether the survey is complete.
  bool advance(double until);

 private:
  void conclude();
  void discard_earlier_from(std::int64_t step);

  void on_declaration(const Declaration& series) override;
  void on_value(const Contributed& value) override;
  void on_restart(const Event& event) override;
  void on_shown(const EventParser& parsed) override;
  void on_notice(const ReadNotice& /*notice*/) override {}  // The feed will meet it too.

  Job& job_;
  /// The run itself comes last, when it is known which of its tags are shared.
  std::size_t next_ = 1;
  JobWorker* worker_ = nullptr;
};

}  // namespace ringscribe::detail

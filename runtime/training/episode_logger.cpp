#include "ringscribe/training/episode_logger.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include "enqueue/admit.hpp"
#include "executor/executor.hpp"
#include "handles/fork_succession.hpp"
#include "job/finish.hpp"
#include "os/process.hpp"
#include "os/shared_counter.hpp"
#include "storage/run_directory.hpp"
#include "training/record_metric.hpp"

namespace ringscribe {

EpisodeLogger::EpisodeLogger(Writer writer, std::optional<std::int64_t> first_episode) noexcept
    : writer_(std::move(writer)),
      chooses_(!first_episode && writer_.enabled()),
      unshared_(first_episode.value_or(0)),
      episode_(detail::new_shared_counter(unshared_)) {
  if (episode_ == nullptr) {
    episode_ = &unshared_;
  }
}

bool EpisodeLogger::is_stale() const noexcept {
  // In a forked child this is the parent's, which does not resume there.
  return chooses_ && std::cmp_not_equal(resumes_.load(std::memory_order_acquire),
                                        detail::state_of(*detail::WriterAccess::head(writer_))
                                            .resumes.load(std::memory_order_acquire));
}

std::int64_t EpisodeLogger::episode() const noexcept {
  const std::int64_t episode = episode_->load(std::memory_order_relaxed);
  if (!is_stale()) {
    return episode;
  }
  const detail::WriterState& writer = detail::state_of(*detail::WriterAccess::head(writer_));
  return writer.resumes.load(std::memory_order_acquire) != 0
             ? writer.resumed_from.load(std::memory_order_relaxed)
             : episode;
}

void EpisodeLogger::catch_up(const std::vector<std::string>& tags) {
  // After a fork, the id is that of a thread which the child does not have.
  for (const int own = detail::process_id();
       catching_up_.exchange(own, std::memory_order_acquire) == own;) {
    std::this_thread::yield();
  }
  const std::unique_ptr<std::atomic<int>, void (*)(std::atomic<int>*)> done(
      &catching_up_, [](std::atomic<int>* holder) { holder->store(0, std::memory_order_release); });
  if (!is_stale()) {
    return;
  }
  detail::WriterHead* const head = detail::WriterAccess::head(writer_);
  const detail::WriterState& writer = detail::state_of(*head);
  const std::uint64_t resumes = writer.resumes.load(std::memory_order_acquire);
  std::int64_t first = writer.resumed_from.load(std::memory_order_relaxed);
  // Episodes that outnumber the steps are on an axis of their own, which a restart spares. Another
  // rank may have begun already, and must not be gone on from.
  if (resumes == 0 || !writer.place.has_rank()) {
    std::vector<std::string> scoped;
    scoped.reserve(tags.size());
    for (const std::string& tag : tags) {
      scoped.emplace_back(detail::ThreadState::scoped(head, tag));
    }
    try {
      detail::FileSystem& files = *writer.executor->files;
      const auto last =
          detail::highest_step_before(files, detail::job_of(files, writer.directory->path()),
                                      writer.place, resumes != 0, scoped);
      if (last) {
        first =
            resumes != 0 ? std::max(first, detail::step_after(*last)) : detail::step_after(*last);
      }
    } catch (const std::runtime_error& error) {  // No recording call throws for I/O.
      detail::print_diagnostic(
          "cannot read how far the run's episodes had got, so they count from " +
          std::to_string(first) + ": " + error.what());
    }
  }
  // Other processes that share the count may have got further already.
  std::int64_t known = episode_->load(std::memory_order_relaxed);
  const bool went_back = resumes != 0 && writer.succession == nullptr &&
                         (resumes_.load(std::memory_order_relaxed) >= 0 || first < 0);
  while ((went_back || known < first) &&
         !episode_->compare_exchange_weak(known, first, std::memory_order_relaxed)) {
  }
  resumes_.store(static_cast<std::int64_t>(resumes), std::memory_order_release);
}

std::int64_t EpisodeLogger::log(const NamedList<Metric>& scalars,
                                const NamedList<ArrayView>& histograms) {
  return log<NamedList<Metric>, NamedList<ArrayView>>(scalars, histograms);
}

void EpisodeLogger::log_scalar(std::string_view tag, const Metric& metric,
                               std::int64_t episode) const {
  detail::WriterHead* const head = detail::WriterAccess::head(writer_);
  if (const detail::Call call = detail::admit(head, tag, Kind::scalar, episode)) {
    detail::record_metric(call, metric);
  }
}

}  // namespace ringscribe

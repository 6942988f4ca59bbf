#include "route/sampler.hpp"

#include <exception>
#include <system_error>
#include <thread>

#include "os/process.hpp"
#include "os/thread_placement.hpp"

namespace ringscribe::detail {

Sampler::Sampler(Source source, std::function<void()> on_sample) {
  try {
    const SignalsBlocked blocked;
    std::thread([shared = shared_, source = std::move(source), on_sample = std::move(on_sample)] {
      begin_helper_thread("rs-system");
      try {
        serve(*shared, source, on_sample);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the source is left out
      }
    }).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): likewise
  }
}

void Sampler::serve(Shared& shared, const Source& source, const std::function<void()>& on_sample) {
  for (Readings readings;;) {
    {
      std::unique_lock lock(shared.mutex);
      shared.changed.wait(lock,
                          [&] { return std::exchange(shared.asked, false) || shared.stopped; });
      if (shared.stopped) {
        return;
      }
    }
    if (!source(readings)) {
      return;
    }
    {
      const std::scoped_lock lock(shared.mutex);
      shared.samples.push_back({sample_clocks(), readings.take()});
    }
    on_sample();
  }
}

void Sampler::ask() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->asked = true;
  shared_->changed.notify_one();
}

std::vector<Sampler::Sample> Sampler::take() {
  const std::scoped_lock lock(shared_->mutex);
  return std::exchange(shared_->samples, {});
}

void Sampler::stop() {
  const std::scoped_lock lock(shared_->mutex);
  shared_->stopped = true;
  shared_->changed.notify_one();
}

}  // namespace ringscribe::detail

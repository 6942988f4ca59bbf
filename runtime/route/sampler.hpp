#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "machine/readings.hpp"
#include "os/clock.hpp"

namespace ringscribe::detail {

/// Reads one source on a thread of its own, for which nobody ever waits. So a source that hangs
/// delays neither a writer nor the other sources, nor the end of the process.
class Sampler {
 public:
  /// It is only ever called and destroyed on that thread. It returns false if it will never have
  /// anything to read.
  using Source = std::function<bool(Readings&)>;
  struct Sample {
    ClockSample when;
    std::vector<std::pair<std::string, double>> values;
  };

  /// The thread calls `on_sample` after each reading. If it cannot be started, there are none.
  Sampler(Source source, std::function<void()> on_sample);
  ~Sampler() { stop(); }
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;

  void ask();
  std::vector<Sample> take();
  void stop();

 private:
  struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    bool asked = false;
    bool stopped = false;
    std::vector<Sample> samples;
  };

  static void serve(Shared& shared, const Source& source, const std::function<void()>& on_sample);

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace ringscribe::detail

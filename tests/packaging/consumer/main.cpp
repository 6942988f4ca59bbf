#include <chrono>
#include <ringscribe/ringscribe.hpp>
#include <span>
#include <vector>

namespace rs = ringscribe;

int main() {
  const int step = 100;
  const std::vector<float> weights{1, 2, 3};
  const rs::Writer writer("runs/a");
  writer.scalar("loss", 0.25, step);
  writer.scalars({{"accuracy", 0.25}, {"lr", 1e-3}}, step);
  writer.histogram("w", std::span<const float>(weights), step);
  writer.text("note", "**hello**", step);
  writer.scalar_series("train/loss", {.reduce = rs::Reduce::mean}).record(0.25, step);
  {
    const rs::RecordIf gate(rs::every_n_steps(100));
    writer.scalar("grad_norm", [&] { return weights[0]; }, step);
  }
  {
    const auto scope = writer.as_default();
    rs::set_step(step + 1);
    rs::scalar("loss", 0.25);
  }

  const rs::Runtime runtime({.ring_bytes = 1 << 20});
  rs::WriterOptions options;
  options.overflow = rs::Overflow::drop;
  options.clock = rs::Clock::coarse;
  options.flush_interval = std::chrono::seconds(1);
  options.rotate_bytes = 64 << 20;
  options.compression = rs::Compression::gzip;
  const rs::Writer actor(runtime, "runs/b", options);
  const rs::ScalarSeries reward = actor.scalar_series("reward");
  reward.record(1, 0);
  reward.record(1, 1);

  const bool closed = writer.close().ok() && actor.close().ok();
  return closed && writer.stats().written == 7 && actor.stats().written == 2 ? 0 : 1;
}

// Synchronous data-parallel training: each worker thread computes the gradient of its own batch and
// logs its own loss, and the last one to reach the barrier applies the mean gradient.

#include <barrier>
#include <cmath>
#include <cstdio>
#include <exception>
#include <iostream>
#include <numeric>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>

#include "spirals.hpp"

namespace {

namespace rs = ringscribe;
using spirals::Network;

constexpr std::size_t workers = 4;
constexpr std::size_t batch_size = 16;
constexpr int steps = 1500;
constexpr float peak_learning_rate = 0.1F;

class Trainer {
 public:
  explicit Trainer(rs::Writer writer) : writer_(std::move(writer)) {}

  [[nodiscard]] spirals::Score validate() const { return network_.evaluate(validation_); }

  void train() {
    writer_.text("about", "Two spirals, **" + std::to_string(workers) + " workers**, SGD.", 0);
    std::barrier all_reduce(workers, [this]() noexcept { update(); });
    std::array<std::jthread, workers> threads;
    for (std::size_t worker = 0; worker < workers; ++worker) {
      threads[worker] = std::jthread([&, worker] {
        const rs::ScalarSeries loss =
            writer_.scalar_series("train/loss/worker-" + std::to_string(worker));
        std::mt19937 random(worker + 1);
        for (int step = 0; step < steps; ++step) {
          const auto batch = spirals::draw(batch_size, random);
          loss.record(network_.backpropagate(batch, gradients_[worker]).loss, step);
          all_reduce.arrive_and_wait();
        }
      });
    }
  }

 private:
  void update() {
    Network::Parameters mean{};
    for (const auto& gradient : gradients_) {
      std::ranges::transform(mean, gradient, mean.begin(),
                             [](float sum, float part) { return sum + (part / workers); });
    }
    const float learning_rate = peak_learning_rate * (1 - (static_cast<float>(step_) / steps));
    network_.descend(mean, learning_rate);

    writer_.set_step(step_++);
    writer_.scalar("train/learning_rate", learning_rate);
    const rs::RecordIf sometimes(rs::every_n_steps(50));
    writer_.scalar("train/gradient_norm", [&] {
      return std::sqrt(std::inner_product(mean.begin(), mean.end(), mean.begin(), 0.0));
    });
    writer_.scalars([this] {
      const spirals::Score score = validate();
      return std::array<rs::NamedScalar, 2>{
          {{"validation/loss", score.loss}, {"validation/accuracy", score.accuracy}}};
    });
    writer_.histogram("weights/hidden", Network::hidden_layer(network_.weights()));
    writer_.histogram("weights/output", Network::output_layer(network_.weights()));
  }

  rs::Writer writer_;
  std::mt19937 random_{0};
  Network network_{random_};
  std::vector<spirals::Sample> validation_ = spirals::draw(500, random_);
  std::array<Network::Parameters, workers> gradients_{};
  int step_ = 0;
};

bool run(const char* directory) {
  const rs::Writer writer(directory);
  Trainer trainer(writer);
  const spirals::Score before = trainer.validate();
  trainer.train();
  const spirals::Score after = trainer.validate();
  const rs::Status status = writer.close();

  std::printf("%zu workers, %d steps: validation loss %.3f -> %.3f, accuracy %.1f%%\n", workers,
              steps, before.loss, after.loss, 100 * after.accuracy);
  const rs::Stats stats = writer.stats();
  std::cout << "Wrote " << stats.written << " summaries to " << writer.directory() << " ("
            << stats.dropped << " dropped, " << stats.failed << " failed):\n";
  for (const rs::SeriesInfo& series : writer.series()) {
    std::printf("  %6ju  %s\n", std::uintmax_t{series.recorded}, series.tag.c_str());
  }
  return status.ok() && after.loss < before.loss / 4;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc > 1 ? argv[1] : "runs/demo") ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

// Synchronous data-parallel training: each worker thread computes the gradient of its own batch and
// logs its own loss, and the last one to reach the barrier applies the mean gradient. The workers'
// losses make one curve: their mean.

#include <barrier>
#include <cmath>
#include <numeric>
#include <ringscribe/ringscribe.hpp>
#include <string>
#include <thread>

#include "example.hpp"
#include "spirals.hpp"
#include "spirals_gallery.hpp"

namespace {

namespace rs = ringscribe;
using spirals::Network;

constexpr std::size_t workers = 4;
constexpr std::size_t batch_size = 16;
constexpr int steps = 1500;
constexpr float peak_learning_rate = 0.1F;
constexpr std::size_t picture_side = 64;

class Trainer {
 public:
  explicit Trainer(rs::Writer writer) : writer_(std::move(writer)) {}

  [[nodiscard]] spirals::Score validate() const { return network_.evaluate(validation_); }

  void train() {
    describe_run();
    const rs::ScalarSeries loss =
        writer_.scalar_series("train/loss", {.reduce = rs::Reduce::mean, .contributors = workers});
    std::barrier all_reduce(workers, [this]() noexcept { update(); });
    std::array<std::jthread, workers> threads;
    for (std::size_t worker = 0; worker < workers; ++worker) {
      threads[worker] = std::jthread([&, worker] {
        std::mt19937 random(worker + 1);
        for (int step = 0; step < steps; ++step) {
          const auto batch = spirals::draw(batch_size, random);
          loss.record(network_.backpropagate(batch, gradients_[worker]).loss, step);
          all_reduce.arrive_and_wait();
        }
      });
    }
  }

  void show_result() {
    const rs::Dims film_shape{validation_losses_.size(), picture_side, picture_side, 3};
    writer_.video("boundary/over_time", {std::move(film_), film_shape});
    writer_.mesh("landscape", spirals::landscape(network_, 40));
    writer_.embedding("hidden", spirals::hidden_space(network_, validation_));
    writer_.audio("validation/loss_as_pitch", spirals::sonify(validation_losses_, 8000), {},
                  {.sample_rate = 8000});
  }

 private:
  void describe_run() const {
    writer_.text("about", "Two spirals, **" + std::to_string(workers) + " workers**, SGD.", 0);
    writer_.hparams({{"workers", workers}, {"batch_size", batch_size}, {"optimizer", "sgd"}});
    writer_.graph(spirals::graph_def());
    writer_.keras_model(spirals::keras_json);
    writer_.custom_scalars(
        {{"Losses", {rs::LineChart{"Train and validation", {"train/loss", "validation/loss"}}}}});
  }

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
    writer_.histogram("weights/hidden", Network::hidden_layer(network_.weights()));
    writer_.histogram("weights/output", Network::output_layer(network_.weights()));
    if (writer_.should_record()) {
      log_validation();
    }
  }

  void log_validation() {
    const spirals::Score score = validate();
    validation_losses_.push_back(score.loss);
    writer_.scalars({{"validation/loss", score.loss}, {"validation/accuracy", score.accuracy}});
    writer_.pr_curve("validation/pr", spirals::precision_and_recall(network_, validation_));
    const std::vector<float> pixels = spirals::paint(network_, picture_side);
    writer_.image("boundary/now", {pixels, {picture_side, picture_side, 3}});
    film_.insert(film_.end(), pixels.begin(), pixels.end());
  }

  rs::Writer writer_;
  std::mt19937 random_{0};
  Network network_{random_};
  std::vector<spirals::Sample> validation_ = spirals::draw(500, random_);
  std::array<Network::Parameters, workers> gradients_{};
  int step_ = 0;
  std::vector<double> validation_losses_;
  std::vector<float> film_;
};

bool run(const char* directory) {
  const rs::Writer writer(directory);
  Trainer trainer(writer);
  const spirals::Score before = trainer.validate();
  trainer.train();
  trainer.show_result();
  const spirals::Score after = trainer.validate();
  std::printf("%zu workers, %d steps: validation loss %.3f -> %.3f, accuracy %.1f%%\n", workers,
              steps, before.loss, after.loss, 100 * after.accuracy);
  return example::close_and_report(writer) && after.loss < before.loss / 4;
}

}  // namespace

int main(int argc, char** argv) { return example::main(argc, argv, "runs/demo", run); }

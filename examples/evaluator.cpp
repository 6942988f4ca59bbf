// Training never waits for evaluation. The trainer saves checkpoints, and an evaluator thread logs
// their metrics into a second run, at the step of each checkpoint.

#include <filesystem>
#include <future>
#include <ringscribe/ringscribe.hpp>

#include "example.hpp"
#include "spirals.hpp"
#include "spirals_gallery.hpp"

namespace {

namespace rs = ringscribe;
using spirals::Network;

constexpr std::size_t epochs = 8;
constexpr int batches_per_epoch = 150;

struct Checkpoint {
  std::int64_t step;
  Network network;
};

/// One for each epoch. If the trainer throws, they break, which ends the evaluator too.
using Mailboxes = std::array<std::promise<Checkpoint>, epochs>;

void train(const rs::Writer& writer, Mailboxes mailboxes) {
  std::mt19937 random(0);
  Network network(random);
  Network::Parameters gradient{};
  rs::StageLogger stages(writer);
  rs::LossMonitor monitor(writer, {.every_n_steps = batches_per_epoch, .file = "loss.txt"});
  rs::RateMeter throughput(writer.scalar_series("samples_per_second"),
                           std::chrono::milliseconds(5));
  stages.begin(rs::Stage::train);
  for (auto& mailbox : mailboxes) {
    monitor.begin_epoch();
    for (int batch = 0; batch < batches_per_epoch; ++batch) {
      stages.begin_batch();
      const auto samples = spirals::draw(64, random);
      const spirals::Score score = network.backpropagate(samples, gradient);
      network.descend(gradient, 0.08F);
      monitor.step(score.loss);
      stages.end_batch({{"loss", score.loss}, {"accuracy", score.accuracy}});
      throughput.add(samples.size(), stages.step());
    }
    const auto& weights = network.weights();
    rs::log_model_statistics(
        writer,
        {{"hidden", Network::hidden_layer(weights), Network::hidden_layer(gradient)},
         {"output", Network::output_layer(weights), Network::output_layer(gradient)}},
        stages.step());
    mailbox.set_value({stages.step(), network});
  }
  stages.end();
}

/// Returns the last checkpoint's accuracy.
double evaluate(const rs::Writer& writer, std::vector<std::future<Checkpoint>> checkpoints) {
  std::mt19937 random(1);
  const auto held_out = spirals::draw(2000, random);
  const rs::ScalarSeries seconds = writer.scalar_series("evaluation_seconds");
  spirals::Score score;
  for (auto& next : checkpoints) {
    const auto [step, network] = next.get();
    const rs::ScopedTimer timer(seconds, step);
    score = network.evaluate(held_out);
    // The trainer's tags, so that TensorBoard draws both runs in one chart.
    writer.scalars({{"loss", score.loss}, {"accuracy", score.accuracy}}, step);
    writer.pr_curve("pr", spirals::precision_and_recall(network, held_out), step);
  }
  return score.accuracy;
}

bool run(const std::filesystem::path& directory) {
  const rs::Writer train_run(directory / "train");
  const rs::Writer eval_run(directory / "eval");
  Mailboxes mailboxes;
  std::vector<std::future<Checkpoint>> checkpoints;
  for (auto& mailbox : mailboxes) {
    checkpoints.push_back(mailbox.get_future());
  }
  auto evaluator = std::async(std::launch::async, evaluate, eval_run, std::move(checkpoints));
  train(train_run, std::move(mailboxes));
  const double accuracy = evaluator.get();
  const bool written = example::close_and_report(train_run) && example::close_and_report(eval_run);
  std::printf("Held-out accuracy: %.1f%%\n", 100 * accuracy);
  return written && accuracy > 0.95;
}

}  // namespace

int main(int argc, char** argv) { return example::main(argc, argv, "runs/evaluator", run); }

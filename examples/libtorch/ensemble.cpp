// Four threads each train a copy of a small network with libtorch, and log tensors as they are.
// The chart of the loss is the mean of the four, and each has the statistics of its own layers.
//
// Usage: ensemble [DIRECTORY]

#include <torch/torch.h>

#include <iostream>
#include <ringscribe/torch.hpp>
#include <string>
#include <thread>
#include <vector>

namespace rs = ringscribe;

namespace {

constexpr int members = 4;
constexpr int steps = 300;

/// Returns the last loss.
double train(const rs::Writer& run, int member, torch::nn::Sequential network,
             const torch::Tensor& inputs, const torch::Tensor& targets) {
  const rs::ScalarSeries losses =
      run.scalar_series("loss", {.reduce = rs::Reduce::mean, .contributors = members});
  const rs::Writer details = run.worker(
      {.prefix = "member-" + std::to_string(member), .record_if = rs::every_n_steps(50)});
  torch::optim::Adam optimizer(network->parameters(), 0.02);
  torch::Tensor loss;
  for (int step = 0; step < steps; ++step) {
    optimizer.zero_grad();
    const torch::Tensor outputs = network->forward(inputs);
    loss = torch::mse_loss(outputs, targets);
    loss.backward();
    losses.record(loss, step);
    details.histogram("errors", [&] { return outputs - targets; }, step);
    rs::log_model_statistics(details, network, step);
    optimizer.step();
  }
  return loss.item<double>();
}

}  // namespace

int main(int argc, char** argv) {
  rs::Writer writer;
  if (const rs::Status status = writer.open(argc > 1 ? argv[1] : "runs/ensemble"); !status.ok()) {
    std::cerr << status.message() << '\n';
    return 1;
  }
  torch::manual_seed(0);
  torch::set_num_threads(1);
  const torch::Tensor inputs = torch::randn({256, 2});
  const torch::Tensor targets = inputs.prod(1, true).tanh();

  std::vector<double> last(members);
  {
    std::vector<std::jthread> threads;
    for (int member = 0; member < members; ++member) {
      const torch::nn::Sequential network(torch::nn::Linear(2, 16), torch::nn::Tanh(),
                                          torch::nn::Linear(16, 1));
      threads.emplace_back([&, member, network] {
        last[static_cast<std::size_t>(member)] = train(writer, member, network, inputs, targets);
      });
    }
  }
  const double mean = torch::tensor(last, torch::kDouble).mean().item<double>();
  std::cout << "The last loss is " << mean << '\n';
  return writer.close().ok() && mean < 0.05 ? 0 : 1;
}

// Jobs with random lags, deaths and resumes, against a model that keeps every value.

#include <deque>
#include <map>
#include <random>
#include <thread>

#include "job/job_test.hpp"

namespace ringscribe::test {
namespace {

class JobModel : public JobTest, public testing::WithParamInterface<unsigned> {
 protected:
  struct Value {
    double number;
    double weight;
  };
  struct Process {
    MortalRuntime mortal;
    Writer writer;
    ScalarSeries loss;
    int step = 0;
    int last = 0;
    bool killed = false;
  };

  int below(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }

  /// Ranks have directories that last. Children get new ones in each attempt.
  void start(Process& process, int index, int count, int attempt) {
    WriterOptions options = patient();
    options.rotate_bytes = 3000;
    if (by_ranks_) {
      options.ranks = Ranks::sub_runs;
      process.writer = open_rank(index, count, run, options, process.mortal.runtime());
    } else {
      options.sub_run = index == 0 ? "" : std::to_string(attempt) + "-" + std::to_string(index);
      process.writer = Writer(process.mortal.runtime(), run, options);
    }
    process.loss = process.writer.scalar_series("loss", {.reduce = Reduce::mean});
  }

  void resume(std::deque<Process>& processes, int checkpoint) {
    truth_.erase(truth_.lower_bound(checkpoint), truth_.end());
    const bool all = below(2) == 0;
    for (Process& process : processes) {
      if (all || &process == &processes.front()) {
        ASSERT_TRUE(process.writer.resume_from(checkpoint).ok());
      }
      process.step = checkpoint;
    }
  }

  /// Has the processes take turns, each in bursts, until all have reached their last steps.
  void train(std::deque<Process>& processes) {
    const auto unfinished = [](const Process& process) { return process.step < process.last; };
    while (std::ranges::any_of(processes, unfinished)) {
      Process& process =
          processes[static_cast<std::size_t>(below(static_cast<int>(processes.size())))];
      for (int burst = below(9); burst > 0 && unfinished(process); --burst, ++process.step) {
        const Value value =
            truth_[process.step].emplace_back(Value{below(64) * 1.0, 1.0 + below(8)});
        process.loss.record_weighted(value.number, value.weight, process.step);
        process.writer.scalar("plain", value.number, process.step);
        if (process.killed && process.step + 1 == process.last) {
          process.writer.flush();
          process.mortal.kill(process.writer);
        }
      }
      // It varies what the owner has seen by the next action. No result may depend on that.
      std::this_thread::sleep_for(std::chrono::milliseconds(below(8) == 0 ? below(300) : 0));
    }
  }

  [[nodiscard]] Points expected(bool weighted) const {
    Points points;
    for (const auto& [step, values] : truth_) {
      double sum = 0;
      double weights = 0;
      for (const Value& value : values) {
        sum += value.number * (weighted ? value.weight : 1);
        weights += weighted ? value.weight : 1;
      }
      points.emplace_back(step, static_cast<float>(sum / weights));
    }
    return points;
  }

  void run_job() {
    int checkpoint = 0;
    for (int attempt = 0; attempt < 3; ++attempt) {
      std::deque<Process> processes(static_cast<std::size_t>(2 + below(3)));
      for (int index = 0; Process& process : processes) {
        start(process, index++, static_cast<int>(processes.size()), attempt);
      }
      resume(processes, checkpoint);
      if (below(3) == 0) {  // The job goes back to its checkpoint without ending.
        for (Process& process : processes) {
          process.last = checkpoint + below(15);
        }
        train(processes);
        for (const Process& process : processes) {
          process.writer.flush();
        }
        resume(processes, checkpoint);
      }
      for (Process& process : processes) {
        process.last = checkpoint + 20 + below(20);
        process.killed = below(3) == 0;
      }
      train(processes);
      for (; !processes.empty(); processes.pop_back()) {
        owner_died_ = processes.back().killed;
        processes.back().writer.close();
      }
      checkpoint += below(20);
    }
  }

  std::minstd_rand random_{GetParam() * 7919UL};
  bool by_ranks_ = GetParam() % 2 == 0;
  bool owner_died_ = false;
  /// By step, the values that no resume has abandoned.
  std::map<int, std::vector<Value>> truth_;
};

TEST_P(JobModel, TheRunHasOneUnbrokenCurveOfTheValuesThatStand) {
  run_job();
  if (owner_died_) {
    combine();
  }
  EXPECT_EQ(in_default_loader(run, "loss"), expected(true));
  EXPECT_EQ(in_default_loader(run, "plain"), expected(false));
  EXPECT_THAT(complaints, IsEmpty());
  expect_nothing_to_add();
}

INSTANTIATE_TEST_SUITE_P(Seeds, JobModel, testing::Range(1U, sanitized ? 5U : 13U));

}  // namespace
}  // namespace ringscribe::test

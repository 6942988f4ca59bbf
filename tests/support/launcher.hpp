#pragma once

#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>

#include "ringscribe/ringscribe.hpp"

namespace ringscribe::test {

/// Makes these the only variables of a launcher.
inline void launch(const std::map<std::string, std::string>& variables) {
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment
  for (const char* const name :
       {"RANK", "WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMI_RANK",
        "PMI_SIZE", "SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_NUM_TASKS", "LOCAL_RANK",
        "NODE_RANK", "LOCAL_WORLD_SIZE", "SLURM_NNODES", "SLURM_JOB_NUM_NODES",
        "CUDA_VISIBLE_DEVICES"}) {
    variables.contains(name) ? ::setenv(name, variables.at(name).c_str(), 1) : ::unsetenv(name);
  }
  // NOLINTEND(concurrency-mt-unsafe)
}

/// Opens a writer as one rank of a job would.
inline Writer open_rank(int rank, int world_size, const std::filesystem::path& run,
                        const WriterOptions& options, const Runtime& runtime = default_runtime()) {
  launch({{"RANK", std::to_string(rank)}, {"WORLD_SIZE", std::to_string(world_size)}});
  Writer writer(runtime, run, options);
  launch({});
  return writer;
}

}  // namespace ringscribe::test

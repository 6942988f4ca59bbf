#pragma once

// `root` stands for `/`, so that tests can give files of their own.

#include <filesystem>

#include "machine/readings.hpp"

namespace ringscribe::detail {

/// The limits, throttling and pressure of this process's cgroup, of version 1 or 2.
void read_cgroup(const std::filesystem::path& root, Readings& out);

/// The processors, memory and network that all processes of the machine share.
void read_host(const std::filesystem::path& root, Readings& out);

}  // namespace ringscribe::detail

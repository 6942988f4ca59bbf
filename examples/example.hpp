#pragma once

#include <cstdio>
#include <exception>
#include <iostream>
#include <ringscribe/ringscribe.hpp>

namespace example {

/// Closes the writer, and prints what it wrote.
inline bool close_and_report(const ringscribe::Writer& writer) {
  const ringscribe::Status status = writer.close();
  const ringscribe::Stats stats = writer.stats();
  std::cout << "Wrote " << stats.written << " summaries to " << writer.directory() << " ("
            << stats.dropped << " dropped, " << stats.failed << " failed):\n";
  for (const ringscribe::SeriesInfo& series : writer.series()) {
    std::printf("  %7ju  %s\n", std::uintmax_t{series.recorded}, series.tag.c_str());
  }
  return status.ok();
}

/// Calls `run(directory)` with the program's argument, or else with `usual_directory`.
template <class Run>
int main(int argc, char** argv, const char* usual_directory, Run run) {
  try {
    return run(argc > 1 ? argv[1] : usual_directory) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace example

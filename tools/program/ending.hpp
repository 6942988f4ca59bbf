#pragma once

#include <cstdint>
#include <string>
#include <system_error>

#include "encode/file_names.hpp"
#include "os/file_system.hpp"
#include "read/run_tree.hpp"
#include "storage/side_files.hpp"
#include "storage/writer_markers.hpp"

namespace ringscribe::program {

/// What became of a run's last writer.
enum class Ending : std::uint8_t {
  /// It closed the run, or it is not a writer that says.
  ordinary,
  still_open,
  /// It died, or it is alive where this machine cannot see its lock.
  never_closed,
};

inline Ending ending_of(detail::FileSystem& files, const detail::FoundRun& run) {
  try {
    const std::filesystem::path marker = run.directory / detail::open_marker;
    if (files.info(marker)) {
      if (detail::has_writer(files, run.directory, files.list(run.directory))) {
        return Ending::still_open;
      }
      // A writer that closes removes its marker and then lets go, so this looks again.
      if (files.info(marker)) {
        return Ending::never_closed;
      }
    }
    const std::string state =
        detail::read_if_present(files, run.directory / detail::upload_state_file);
    if (state == detail::upload_open) {
      return Ending::still_open;  // As far as the store knows.
    }
    return state == detail::upload_unclosed ? Ending::never_closed : Ending::ordinary;
  } catch (const std::system_error&) {
    return Ending::ordinary;  // Reading the run says what is wrong.
  }
}

}  // namespace ringscribe::program

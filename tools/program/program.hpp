#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ringscribe::program {

/// The `ringscribe` program. Returns 0, or 1 for bad data, 2 for bad usage, or 3 for a regression.
int run(int argc, char** argv);

/// A command that was given a URL. The commands themselves know only local paths.
struct UrlCommand {
  enum class Use : std::uint8_t {
    read,
    follow,  ///< It reads until it is ended, so its copies must be kept fresh.
    extend,  ///< It adds event files, which must be sent back.
    upload,  ///< The last path is the URL, and one before it is the spool. `run` is not to be
             ///< called.
  };

  Use use;
  std::vector<std::filesystem::path> paths;
  /// Runs it on local stand-ins for `paths`, in any directory and on any thread. Returns the
  /// status.
  std::function<int(std::vector<std::filesystem::path>)> run;
};

/// Without this, a URL is bad usage. `serve` returns the exit status.
void serve_urls_by(int (*serve)(const UrlCommand&)) noexcept;

struct BoardCommand {
  std::vector<std::filesystem::path> paths;
  std::string host;
  std::optional<int> port;
};

/// Without this, `board` is bad usage. `serve` returns only to say what is wrong.
void serve_boards_by(std::string (*serve)(const BoardCommand&)) noexcept;

}  // namespace ringscribe::program

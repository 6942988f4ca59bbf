#include <stdexcept>
#include <string>

#include "program/program.hpp"
#include "program/selection.hpp"

namespace ringscribe::program {
namespace {

std::string (*board_server)(const BoardCommand&) = nullptr;

}  // namespace

void serve_boards_by(std::string (*serve)(const BoardCommand&)) noexcept { board_server = serve; }

bool board(const Arguments& arguments) {
  if (board_server == nullptr) {
    throw BadUsage("only the ringscribe that comes with the Python package has board");
  }
  // A folder may have no runs yet, but a missing one is a slip.
  for (const std::filesystem::path& path : arguments.paths) {
    if (!exists(path)) {
      throw std::runtime_error("there is nothing at " + detail::quote_path(path.native()));
    }
  }
  throw std::runtime_error(board_server({arguments.paths, arguments.host, arguments.port}));
}

}  // namespace ringscribe::program

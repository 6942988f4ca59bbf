#include "ringscribe/upload.hpp"

#include <stdexcept>

#include "program/commands.hpp"

namespace ringscribe::program {

bool upload(const Arguments& arguments) {
  if (arguments.output.empty()) {
    throw BadUsage("DESTINATION is required");
  }
  if (const Status status = finish_upload(arguments.paths.front(), mirror_to(arguments.output));
      !status.ok()) {
    throw std::runtime_error(status.message());
  }
  return true;
}

}  // namespace ringscribe::program

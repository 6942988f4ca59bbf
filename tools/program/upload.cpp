#include "ringscribe/upload.hpp"

#include <stdexcept>

#include "format/file_names.hpp"
#include "program/commands.hpp"

namespace ringscribe::program {

bool upload(const Arguments& arguments) {
  if (detail::is_url(arguments.output.native())) {
    throw BadUsage("only the ringscribe that comes with the Python package takes URLs");
  }
  if (const Status status = finish_upload(arguments.paths.front(), mirror_to(arguments.output));
      !status.ok()) {
    throw std::runtime_error(status.message());
  }
  return true;
}

}  // namespace ringscribe::program

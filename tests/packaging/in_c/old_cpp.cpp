// C++11 with no exceptions, through the C interface.

#include <ringscribe/ringscribe.h>

int main() {
  rs_writer* const writer = rs_writer_open("runs/old_cpp", nullptr);
  const bool recorded = rs_scalar(writer, "x", 1, 0) == RS_OK;
  const bool refused = rs_text(writer, "x", "another kind", 0) == RS_ERROR_ARGUMENT;
  return rs_writer_close(writer) == RS_OK && recorded && refused ? 0 : 1;
}

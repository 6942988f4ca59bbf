// C++20 with no exceptions.

#include <ringscribe/ringscribe.hpp>

int main() {
  ringscribe::Writer writer;
  if (writer.open("/dev/null/run").ok() || !writer.open("runs/no_exceptions").ok()) {
    return 1;
  }
  const ringscribe::RecordIf always(+[] { return true; });
  return writer.scalar("x", 1, 0) && writer.close().ok() ? 0 : 1;
}

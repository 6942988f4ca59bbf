#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "storage/side_files.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"
#include "upload/watched_store.hpp"

namespace ringscribe::test {

class Upload : public RunTest {
 protected:
  using Milliseconds = std::chrono::milliseconds;

  /// A round that a close has given up on outlives its writer, and goes on writing in `root`. It
  /// holds a share of the store until it ends.
  void TearDown() override {
    store->hangs = false;
    store->holds_artifacts = false;
    EXPECT_TRUE(eventually([this] { return store.use_count() == 1; }));
  }

  /// Nothing but a sealed file or a barrier starts an upload, after the first.
  WriterOptions uploading(std::uint64_t rotate_bytes = 0) {
    return messages.collect({.rotate_bytes = rotate_bytes,
                             .upload = {.store = store, .interval = std::chrono::hours(1)}});
  }

  WriterOptions impatient(std::uint64_t rotate_bytes = 0) {
    WriterOptions options = uploading(rotate_bytes);
    options.upload.patience = Milliseconds(30);
    return options;
  }

  static void record(const Writer& writer, int first, int end) {
    for (int step = first; step < end; ++step) {
      writer.scalar("x", step, step);
    }
  }

  std::vector<std::int64_t> stored(const std::string& sub_run = ".") {
    return read_tag(bucket / sub_run, "x").steps;
  }

  std::string text_of(const std::string& object) {
    return detail::read_if_present(files, bucket / object);
  }

  detail::FileSystem files;
  std::filesystem::path bucket = root / "bucket";
  std::shared_ptr<WatchedStore> store = std::make_shared<WatchedStore>(bucket);
  Messages messages;
};

}  // namespace ringscribe::test

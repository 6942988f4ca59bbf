// Uploads that come after newer ones.

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "upload/spool.hpp"
#include "upload/upload_fixture.hpp"

namespace ringscribe::test {
namespace {

namespace fs = std::filesystem;

/// Replaces whole objects, with no regard to what they hold.
struct BluntStore final : Store {
  explicit BluntStore(fs::path directory) : top(std::move(directory)) {}

  [[nodiscard]] std::string location() const override { return top; }
  std::vector<std::string> list(const std::string& folder) override {
    return mirror_to(top)->list(folder);
  }
  std::string get(const std::string& name) override { return mirror_to(top)->get(name); }
  void put(const std::string& name, const fs::path& file, std::uint64_t size,
           std::uint64_t /*unchanged*/) override {
    const std::string bytes = detail::read_if_present(files, file).substr(0, size);
    if (times_out.exchange(false)) {
      late = {top / name, bytes};
      throw std::system_error(std::make_error_code(std::errc::timed_out));
    }
    create_directories((top / name).parent_path());
    write_file(top / name, bytes);
  }

  detail::FileSystem files;
  fs::path top;
  std::atomic<bool> times_out{false};
  /// The put that timed out.
  std::pair<fs::path, std::string> late;
};

class LateUpload : public Upload {
 protected:
  WriterOptions bluntly(std::uint64_t rotate_bytes = 0) {
    WriterOptions options = uploading(rotate_bytes);
    options.upload.store = blunt;
    return options;
  }

  std::shared_ptr<BluntStore> blunt = std::make_shared<BluntStore>(bucket);
};

TEST_F(LateUpload, AnOldCopyOfASpoolShortensAndRepeatsNothing) {
  const Writer writer(run, bluntly());
  record(writer, 0, 10);
  write_file(run / "loss.log", "first");
  ASSERT_TRUE(writer.sync().ok());
  write_file(run / "loss.log", "first, second");
  for (const char* const name : {"journaled", "early"}) {
    fs::copy(run, root / name);
  }
  // As it was before its first upload.
  write_file(root / "early/.ringscribe-spool", "");
  remove(root / "early/loss.log");
  record(writer, 10, 20);
  write_file(run / "loss.log", "first, second, third");
  ASSERT_TRUE(writer.close().ok());
  for (const char* const name : {"journaled", "early"}) {
    ASSERT_TRUE(finish_upload(root / name, blunt).ok());
    EXPECT_EQ(stored(), steps_between(0, 20));
    EXPECT_EQ(text_of("loss.log"), "first, second, third");
    EXPECT_THAT(files.list(bucket), SizeIs(3));
  }
}

TEST_F(LateUpload, APutThatLandsAfterItsFileWasSealedIsMadeGood) {
  const Writer writer(run, bluntly(4096));
  ASSERT_TRUE(writer.sync().ok());
  record(writer, 0, 10);
  blunt->times_out = true;
  ASSERT_TRUE(writer.sync().ok());
  record(writer, 10, 300);
  ASSERT_TRUE(writer.sync().ok());
  write_file(blunt->late.first, blunt->late.second);
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(stored(), steps_between(0, 300));
  EXPECT_EQ(detail::event_bytes(files, run), 0);
}

TEST_F(LateUpload, AMirrorKeepsTheLongerOfTwoCopies) {
  const auto mirror = mirror_to(bucket);
  write_file(root / "file", "0123456789");
  mirror->put("events.out.tfevents.1", root / "file", 10, 0);
  mirror->put("events.out.tfevents.1", root / "file", 4, 0);
  mirror->put("events.out.tfevents.1", root / "file", 6, 4);
  EXPECT_EQ(text_of("events.out.tfevents.1"), "0123456789");
}

}  // namespace
}  // namespace ringscribe::test

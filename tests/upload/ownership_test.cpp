#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <system_error>

#include "upload/upload_fixture.hpp"

namespace ringscribe::test {
namespace {

namespace fs = std::filesystem;

class SpoolOwnership : public Upload {
 protected:
  ~SpoolOwnership() override { ::umask(usual_mask_); }

  /// Leaves ten points that are for `store`.
  void interrupt(const std::string& sub_run = "") {
    WriterOptions options = impatient();
    options.sub_run = sub_run;
    store->down = true;
    {
      const Writer writer(run, options);
      record(writer, 0, 10);
      ASSERT_FALSE(writer.close().ok());
    }
    ASSERT_TRUE(eventually([&] { return store.use_count() == 2; }));
    store->down = false;
  }

  WriterOptions elsewhere() {
    return messages.collect({.upload = {.store = mirror_to(root / "other")}});
  }

  static fs::perms mode_of(const fs::path& path) { return status(path).permissions(); }

 private:
  mode_t usual_mask_ = ::umask(0);
};

TEST_F(SpoolOwnership, FilesThatWaitGoToAnotherStoreOnlyOnRequest) {
  interrupt();
  EXPECT_THAT(refusal([&] { const Writer writer(run, elsewhere()); }),
              AllOf(HasSubstr("holds files for"), HasSubstr(bucket.native())));
  EXPECT_FALSE(exists(root / "other"));
  ASSERT_TRUE(finish_upload(run, mirror_to(root / "other")).ok());
  EXPECT_EQ(read_tag(root / "other", "x").steps, steps_between(0, 10));
}

TEST_F(SpoolOwnership, ASubRunOfAnotherStoreIsLeftWithAWarning) {
  interrupt("eval");
  ASSERT_TRUE(Writer(run, elsewhere()).close().ok());
  EXPECT_FALSE(exists(root / "other/eval"));
  EXPECT_THAT(messages.warnings(), ElementsAre(HasSubstr("holds files for")));
  ASSERT_TRUE(finish_upload(run / "eval", mirror_to(bucket / "eval")).ok());
  EXPECT_EQ(stored("eval"), steps_between(0, 10));
}

TEST_F(SpoolOwnership, ASpoolThatHasBeenEmptiedCanServeAnotherStore) {
  record(Writer(run, uploading()), 0, 10);
  record(Writer(run, elsewhere()), 10, 20);
  EXPECT_EQ(stored(), steps_between(0, 10));
  EXPECT_EQ(read_tag(root / "other", "x").steps, steps_between(10, 20));
}

TEST_F(SpoolOwnership, ASpoolOfTheFirstReleaseIsFinishedAndMadePrivate) {
  interrupt();
  remove(run / ".ringscribe-destination");
  permissions(run, fs::perms(0755));
  ASSERT_TRUE(Writer(run, uploading()).close().ok());
  EXPECT_EQ(stored(), steps_between(0, 10));
  EXPECT_EQ(mode_of(run), fs::perms::owner_all);
}

TEST_F(SpoolOwnership, ItIsPrivateWhateverTheUmaskEvenAfterItWasDeleted) {
  const Writer writer(root / "new/run", uploading());
  for (int time = 0; time < 2; ++time) {
    record(writer, time, time + 1);
    ASSERT_TRUE(eventually([&] { return writer.sync().ok(); }));
    EXPECT_EQ(mode_of(root / "new"), fs::perms::owner_all);
    EXPECT_EQ(mode_of(root / "new/run"), fs::perms::owner_all);
    remove_all(root / "new");
  }
}

TEST_F(SpoolOwnership, OneThatOthersCanWriteIsRefusedAndLeftAsItIs) {
  interrupt();
  for (const int mode : {0770, 0707, 01777}) {
    permissions(run, fs::perms(mode));
    Writer writer;
    for (const Status& status : {writer.open(run, uploading()), finish_upload(run, store)}) {
      EXPECT_EQ(status.code(), std::errc::permission_denied);
      EXPECT_THAT(status.message(), HasSubstr("can be written by other users"));
    }
    EXPECT_EQ(mode_of(run), fs::perms(mode));
  }
  EXPECT_FALSE(exists(bucket));
}

TEST_F(SpoolOwnership, OneOfAnotherUserIsRefused) {
  interrupt();
  if (::chown(run.c_str(), ::geteuid() + 1, ::getegid()) != 0) {
    GTEST_SKIP() << "only root can give a directory away";
  }
  EXPECT_THAT(Writer().open(run, uploading()).message(), HasSubstr("belongs to another user"));
  EXPECT_THAT(finish_upload(run, store).message(), HasSubstr("belongs to another user"));
}

}  // namespace
}  // namespace ringscribe::test

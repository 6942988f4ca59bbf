#include <atomic>
#include <csignal>
#include <stdexcept>
#include <string>

#include "base/utf8.hpp"
#include "job/outcome.hpp"
#include "ringscribe/ringscribe.h"
#include "support/child.hpp"
#include "support/faulty_disk.hpp"
#include "support/fixture.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

class Endings : public RunTest {
 protected:
  std::string ending() {
    detail::FileSystem files;
    detail::RunIndex index(files, run);
    return detail::outcome_of(index).text();
  }
};

TEST_F(Endings, AnExitStatusReachesAStaticWriter) {
  EXPECT_EQ(Child("exits_with", run, 3).wait(), 3);
  EXPECT_EQ(ending(), "failed (exit status 3)");
  EXPECT_EQ(Child("exits_with", run, 0).wait(), 0);
  EXPECT_EQ(ending(), "finished");
}

TEST_F(Endings, ASignalSavesTheOpenWindowWithNoSetUp) {
  for (const auto& [signal, name] : {std::pair(SIGTERM, "SIGTERM"),
                                     {SIGUSR1, "SIGUSR1"},
                                     {SIGUSR2, "SIGUSR2"},
                                     {SIGXCPU, "SIGXCPU"}}) {
    remove_all(run);
    EXPECT_EQ(Child("raises", run, signal).wait(), -signal);
    EXPECT_EQ(ending(), std::string("failed (") + name + ')');
    EXPECT_THAT(read_tag(run, "window/count").numbers, ElementsAre(1));
  }
}

TEST_F(Endings, AProgramCanKeepItsSignals) {
  EXPECT_EQ(Child("opts_out", run, SIGTERM).wait(), -SIGTERM);
  EXPECT_EQ(ending(), "dead");
}

TEST_F(Endings, AnUncaughtExceptionIsNamed) {
  EXPECT_EQ(Child("throws", run).wait(), -SIGABRT);
  EXPECT_EQ(ending(), "failed (std::range_error)");
}

TEST_F(Endings, AWriterThatAnExceptionDestroysHasFailed) {
  const auto train = [this] {
    const Writer writer(run);
    EXPECT_EQ(ending(), "open");
    throw std::range_error("diverged");
  };
  EXPECT_THROW(train(), std::range_error);
  EXPECT_EQ(ending(), "failed (an exception)");
}

TEST_F(Endings, TheFirstCauseThatIsGivenCountsAndStaysText) {
  rs_writer* const writer = rs_writer_open(run.c_str(), nullptr);
  EXPECT_EQ(rs_writer_mark_failed(writer, ("\x1B" + std::string(100, 'x')).c_str()), RS_OK);
  EXPECT_EQ(rs_writer_mark_failed(writer, "second"), RS_OK);
  EXPECT_EQ(rs_writer_close(writer), RS_OK);
  EXPECT_EQ(ending(), "failed (" + detail::printable("\x1B") + std::string(55, 'x') + ')');
}

TEST_F(Endings, ADiskThatFillsUpAtTheEndDamagesNothing) {
  const auto disk = std::make_shared<FaultyDisk>();
  const Runtime runtime = disk->start_runtime();
  for (std::size_t space = 0; space < 400; space += 9) {
    remove_all(run);
    disk->set_space(FaultyDisk::unlimited);
    const Writer writer(runtime, run);
    writer.scalar("x", 1, 0);
    ASSERT_TRUE(writer.flush().ok());
    disk->set_space(space);
    writer.close();
    EXPECT_THAT(read_points(run, "x"), SizeIs(1)) << space;
    EXPECT_EQ(ending() == "finished", space != 0) << space;
  }
}

TEST_F(Endings, ASealedFileThatWasHandedOnStaysAsItIs) {
  std::atomic<int> sealed{0};
  const Writer writer(run, {.rotate_interval = std::chrono::milliseconds(1),
                            .on_sealed = [&sealed](const auto&) { ++sealed; }});
  writer.scalar("x", 1, 0);
  ASSERT_TRUE(eventually([&] { return sealed == 1; }));
  const auto file = files_in(run).front();
  const std::string bytes = read_file(file);
  ASSERT_TRUE(writer.close().ok());
  EXPECT_EQ(read_file(file), bytes);
  EXPECT_EQ(ending(), "finished");
}

}  // namespace
}  // namespace ringscribe::test

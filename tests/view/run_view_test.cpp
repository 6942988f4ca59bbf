#include "view/run_view.hpp"

#include <system_error>

#include "query/tree_events.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

struct UnsteadyDisk final : detail::FileSystem {
  std::unique_ptr<detail::File> open(const Path& path) override {
    if (fails) {
      throw std::system_error(std::make_error_code(std::errc::io_error));
    }
    return FileSystem::open(path);
  }

  bool fails = false;
};

class RunViews : public RunTest {
 protected:
  detail::FoundRun found() {
    return detail::search_runs(disk, std::vector{run}, [](const ReadNotice&) {}).at(0);
  }

  /// The last step of `x` after a refresh.
  std::int64_t last_step(detail::RunView& view) {
    view.refresh(view.run(),
                 [this](const detail::JobReport& report) { notices += report.notice ? 1 : 0; });
    return view.curves().all().find("x")->chosen().back().step;
  }

  UnsteadyDisk disk;
  int notices = 0;
};

TEST_F(RunViews, ALiveFileGoesOnAfterAnErrorOfReading) {
  const Writer writer(run);
  writer.scalar("x", 0, 0);
  writer.flush();
  detail::RunView view(disk, found());
  EXPECT_EQ(last_step(view), 0);
  writer.scalar("x", 0, 1);
  writer.flush();
  disk.fails = true;
  EXPECT_EQ(last_step(view), 0);
  EXPECT_GT(notices, 0);
  disk.fails = false;
  EXPECT_EQ(last_step(view), 1);
  EXPECT_THAT(view.curves().all().find("x")->chosen(), SizeIs(2));
}

}  // namespace
}  // namespace ringscribe::test

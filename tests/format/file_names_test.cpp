#include "format/file_names.hpp"

#include "support/fixture.hpp"
#include "support/property.hpp"

namespace ringscribe::test {
namespace {

using detail::FileNamer;

TEST(FileNames, HaveTheFormThatOtherToolsExpect) {
  FileNamer namer("node7", 42);
  EXPECT_EQ(namer.next(1'700'000'000), "events.out.tfevents.1700000000.node7.000000.42");
  EXPECT_EQ(namer.next(1'700'000'000), "events.out.tfevents.1700000000.node7.000001.42");
  EXPECT_EQ(detail::archive_name(namer.next(1'700'000'001)),
            "events.1700000001.node7.000000.42.tfrecord.gz");
}

TEST(FileNames, RiseAcrossRestartsHostsAndClockJumps) {
  check_property([](const std::vector<std::tuple<std::uint8_t, std::uint8_t, bool>>& starts) {
    std::string last = "events.out.tfevents.0000000001.b.999.0";  // Another writer's.
    for (const auto& [seconds, pid, archived] : starts) {
      FileNamer namer(*rc::gen::element<std::string>("a", "b", "b.c", "z"), pid);
      namer.observe(archived ? detail::archive_name(last) : last);
      for (const unsigned clock : {seconds % 8U, 0U}) {
        const std::string name = namer.next(clock);
        RC_ASSERT(name > last);
        last = name;
      }
    }
  });
}

TEST(FileNames, AnyEventFileIsFoundFromItsArchivesName) {
  check_property([] {
    const auto piece = rc::gen::element<std::string>("tfevents", "events.out.tfevents.", "%", "74",
                                                     "25", "f", ".", "t");
    std::string name;
    for (const std::string& part : *rc::gen::container<std::vector<std::string>>(piece)) {
      name += part;
    }
    name += "tfevents";
    RC_PRE(!name.starts_with(".events.out."));  // That is a side file.
    const std::string archive = detail::archive_name(name);
    RC_ASSERT(archive.find("tfevents") == std::string::npos);
    RC_ASSERT(detail::archived_name(archive).value_or("") == name);
  });
  EXPECT_EQ(detail::archived_name("train.tfrecord.gz"), std::nullopt);
}

TEST(FileNames, AHostNameCannotLeaveTheDirectoryOrMarkAnArchive) {
  const std::string archive = detail::archive_name(FileNamer("../tfevents x", 1).next(5));
  EXPECT_EQ(archive, "events.0000000005..._tf_events_x.000000.1.tfrecord.gz");
}

}  // namespace
}  // namespace ringscribe::test

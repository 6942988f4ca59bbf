#include "storage/projector_config.hpp"

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "support/counting_disk.hpp"
#include "support/disk_test.hpp"

namespace ringscribe::test {
namespace {

class ProjectorConfigs : public DiskTest {
 protected:
  /// Each name's fields.
  using Entries = std::map<std::string, std::string>;

  /// Fails for a line that the projector could not parse. Of a name's entries, the last counts.
  [[nodiscard]] Entries entries() const {
    const std::string start = "embeddings { tensor_name: \"";
    Entries found;
    std::istringstream text(read_file(config_path));
    for (std::string line; std::getline(text, line);) {
      if (!line.starts_with('#') && line.find_first_not_of(' ') != std::string::npos) {
        EXPECT_TRUE(line.starts_with(start) && line.ends_with(" }")) << line;
        const std::size_t end = line.find('"', start.size());
        found[line.substr(start.size(), end - start.size())] =
            line.substr(end + 1, line.size() - end - 3);
      }
    }
    return found;
  }

  [[nodiscard]] int lines_that_count() const {
    int count = 0;
    std::ifstream text(config_path);
    for (std::string line; std::getline(text, line);) {
      count += line.starts_with("embeddings") ? 1 : 0;
    }
    return count;
  }

  static std::string shape(std::size_t rows) { return " tensor_shape: " + std::to_string(rows); }

  std::filesystem::path config_path = root / "projector_config.pbtxt";
};

TEST_F(ProjectorConfigs, AfterAnyByteTheFileParsesAndHasItsEarlierEntries) {
  Entries before;
  Entries after;
  disk->set_longest_write(1);
  disk->before_change = [&] {
    if (exists(config_path)) {
      const Entries now = entries();
      EXPECT_TRUE(now == before || now == after);
    }
  };
  std::mt19937 random(1);
  detail::ProjectorConfig config(*disk);
  for (int round = 0; round < 120; ++round) {
    const std::string name = "e:" + std::to_string(random() % 12);
    after[name] = shape(random() % 3);
    config.put(root, name, after[name]);
    ASSERT_EQ(entries(), after);
    ASSERT_EQ(lines_that_count(), std::ssize(after));
    before = after;
  }
  EXPECT_LT(file_size(config_path), 3 * 12 * 52);
}

TEST_F(ProjectorConfigs, AFullDiskFailsOnlyTheEntryThatDoesNotFit) {
  detail::ProjectorConfig config(*disk);
  Entries expected;
  for (std::size_t space = 0; space < 48; ++space) {
    const std::string name = "fits:" + std::to_string(space);
    disk->set_space(FaultyDisk::unlimited);
    config.put(root, name, expected[name] = shape(1));
    disk->set_space(space);
    EXPECT_THROW(config.put(root, "lost:0", shape(1)), std::system_error);
    ASSERT_EQ(entries(), expected);
  }
}

TEST_F(ProjectorConfigs, AnAppendedEntryLiesWithinOnePage) {
  detail::ProjectorConfig config(*disk);
  for (std::size_t step = 0; step < 400; ++step) {
    config.put(root, "e:" + std::to_string(step), shape(step));
    const std::string text = read_file(config_path);
    ASSERT_EQ(text.rfind("embeddings") / 4096, (text.size() - 1) / 4096);
  }
  config.put(root, std::string(5000, 'x'), shape(1));
  EXPECT_THAT(entries(), SizeIs(401));
}

TEST_F(ProjectorConfigs, WhatOthersDoToTheFileIsNoticed) {
  detail::ProjectorConfig config(*disk);
  detail::ProjectorConfig other(*disk);
  config.put(root, "a", shape(1));
  other.put(root, "b", shape(1));
  config.put(root, "b", shape(2));
  // What a process leaves that is killed while it replaces one entry, and then while it adds one.
  std::ofstream(config_path, std::ios::app)
      << "embeddings { tensor_name: \"a\" tensor_shape: 3 }\n#mbeddings { tensor_name: \"c";
  config.put(root, "d", shape(4));
  EXPECT_EQ(entries(), (Entries{{"a", shape(3)}, {"b", shape(2)}, {"d", shape(4)}}));
  EXPECT_EQ(lines_that_count(), 3);
  remove(config_path);
  config.put(root, "d", shape(4));
  EXPECT_EQ(entries(), (Entries{{"d", shape(4)}}));
}

TEST_F(ProjectorConfigs, TenTimesTheEmbeddingsMoveTenTimesTheBytesThoughEachIsFlushed) {
  const auto bytes_for = [this](int count) {
    const auto counting = std::make_shared<CountingDisk>();
    const Writer writer(counting->start_runtime(), root);
    remove(config_path);
    for (int step = 0; step < count; ++step) {
      for (const std::size_t rows : {1U, 2U}) {
        writer.embedding("e", {{std::vector<float>(rows), {rows, 1}}}, step);
        EXPECT_TRUE(writer.flush().ok());
        EXPECT_EQ(lines_that_count(), step + 1);
      }
    }
    return counting->bytes.load();
  };
  EXPECT_LT(bytes_for(200), 13 * bytes_for(20));
}

}  // namespace
}  // namespace ringscribe::test

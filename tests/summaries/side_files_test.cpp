#include <fstream>

#include "support/counting_disk.hpp"
#include "support/faulty_disk.hpp"
#include "support/fixture.hpp"

namespace ringscribe::test {
namespace {

using SideFiles = RunTest;
namespace fs = std::filesystem;

TEST_F(SideFiles, ArtifactsGetRisingVersionsAcrossRestartsAndAliasesMove) {
  for (const char* const content : {"first", "second"}) {
    std::ofstream(root / "model.bin") << content;
    Writer(run).artifact("model", root / "model.bin", {.aliases = {"latest", content}});
  }
  EXPECT_EQ(read_file(run / "artifacts/model/v0/model.bin"), "first");
  EXPECT_EQ(read_file(run / "artifacts/model/aliases/first/model.bin"), "first");
  EXPECT_EQ(read_file(run / "artifacts/model/aliases/latest/model.bin"), "second");
  EXPECT_THAT(steps_of(read_points(run, "artifacts/model")), ElementsAre(0, 1));
}

TEST_F(SideFiles, AnArtifactsVersionsAreListedOnlyAtFirstAndAfterOthersHaveChangedThem) {
  std::ofstream(root / "model.bin") << "weights";
  const auto disk = std::make_shared<CountingDisk>();
  const Writer writer(disk->start_runtime(), run, {.combine = false});
  const auto store = [&] {
    writer.artifact("model", root / "model.bin", {.aliases = {"best"}});
    EXPECT_TRUE(writer.flush().ok());
    return read_symlink(run / "artifacts/model/aliases/best").filename();
  };
  store();
  disk->names_listed = 0;
  for (int version = 1; version < 20; ++version) {
    EXPECT_EQ(store(), "v" + std::to_string(version));
    remove_all(run / "artifacts/model" / ("v" + std::to_string(version / 2)));
  }
  EXPECT_EQ(disk->names_listed, 0);
  create_directory(run / "artifacts/model/v20");
  create_directory(run / "artifacts/model/v30");
  EXPECT_EQ(store(), "v31");
  remove_all(run / "artifacts");
  EXPECT_EQ(store(), "v0");
}

TEST_F(SideFiles, AFolderThatHoldsTheRunIsCopiedWithoutIt) {
  fs::create_directories(root / "src");
  std::ofstream(root / "src/main.cpp") << "code";
  std::ofstream(root / "src/events.out.tfevents.1") << "another run";
  fs::create_directory_symlink("..", root / "src/loop");
  const Writer writer(run);
  writer.artifact("code", root / "");
  ASSERT_EQ(writer.sync().message(), "");
  const fs::path copy = run / "artifacts/code/v0" / root.filename();
  EXPECT_THAT(files_in(copy, ""), ElementsAre(copy / "src"));
  EXPECT_EQ(read_file(copy / "src/main.cpp"), "code");
  EXPECT_EQ(read_file(copy / "src/events.out.%74fevents.1"), "another run");
  EXPECT_THAT(refusal([&] { writer.artifact("code", run); }), HasSubstr("into itself"));
  EXPECT_THAT(refusal([&] { writer.artifact("code", root / "no"); }), HasSubstr("No such file"));
}

TEST_F(SideFiles, NamesCannotLeaveTheRunOrPassForEventFiles) {
  std::ofstream(root / "file") << "x";
  const Writer writer(run);
  const std::vector<float> vector{1, 2};
  const std::vector<std::string> names{"..",       "../../up", "/abs",
                                       "tfevents", "",         std::string(999, 'x')};
  for (const std::string& name : names) {
    writer.artifact(name, root / "file", {.aliases = {name}});
    writer.embedding(name, {{vector, {1, 2}}}, 0);
  }
  ASSERT_EQ(writer.flush().message(), "");
  EXPECT_THAT(files_in(root, ""), SizeIs(2));
  for (const char* const folder : {"artifacts", "projector"}) {
    EXPECT_THAT(files_in(run / folder, ""), SizeIs(names.size()));
    EXPECT_THAT(files_in(run / folder), IsEmpty());
  }
}

TEST_F(SideFiles, AnEmbeddingWrittenAgainReplacesItsEntryAndOthersEntriesStay) {
  const Writer writer(run);
  std::ofstream(run / "projector_config.pbtxt") << "embeddings {\n  tensor_name: \"theirs\"\n}";
  for (const float value : {1.0F, 2.0F}) {
    writer.embedding("e", {{std::vector{value}, {1, 1}}}, 3);
  }
  writer.flush();
  EXPECT_THAT(read_file(run / "projector_config.pbtxt"),
              testing::MatchesRegex("embeddings .\n[^\n]*theirs\"\n.\n[^\n]*e:00003[^\n]*\n"));
  EXPECT_EQ(read_file(run / "projector/e/00003/tensors.tsv"), "2\n");
}

TEST_F(SideFiles, SyncCoversThemAndAFullDiskFailsOnlyTheirCall) {
  const auto disk = std::make_shared<FaultyDisk>();
  Messages messages;
  const Writer writer(disk->start_runtime(), run, messages.collect());
  const std::vector<float> vector{1, 2};
  writer.embedding("e", {{vector, {1, 2}}}, 0);
  ASSERT_TRUE(writer.sync().ok());
  EXPECT_THAT(disk->take_synced(),
              testing::IsSupersetOf({run / "projector/e/00000/tensors.tsv", run / "projector/e",
                                     run / "projector_config.pbtxt"}));
  disk->set_space(5);  // Enough for the vectors, and not for the labels.
  writer.embedding("e", {{vector, {1, 2}}, {{"", {"a label"}}}}, 1);
  EXPECT_EQ(writer.flush().code(), std::errc::no_space_on_device);
  EXPECT_THAT(writer.stats(), testing::FieldsAre(2, 1, 0, 1, 0, testing::_));
  EXPECT_THAT(files_in(run / "projector/e/00001", ""), IsEmpty());
}

}  // namespace
}  // namespace ringscribe::test

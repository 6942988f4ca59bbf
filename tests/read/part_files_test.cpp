// Copies that have the start of a file from when it was live, beside what became of the whole file.

#include "layout/part_files.hpp"

#include <random>

#include "compaction/compactor.hpp"
#include "format/file_names.hpp"
#include "support/disk_test.hpp"
#include "support/reading.hpp"

namespace ringscribe::test {
namespace {

class PartFiles : public DiskTest {
 protected:
  static constexpr int points = 3000;

  /// Writes a plain run, keeps its second file, and compresses the run.
  void compress(std::uint64_t budget = 0, bool pictures = false) {
    const Writer writer(run, {.rotate_bytes = pictures ? 100'000U : 30'000U});
    std::mt19937 random(1);
    for (int first = 0; first < points; first += 30) {
      record(writer, first, first + 30);
      if (pictures) {
        std::vector<std::uint8_t> noise(4096);
        std::ranges::generate(noise, [&] { return static_cast<std::uint8_t>(random()); });
        writer.image("picture", {std::move(noise), {64, 64}}, first);
        writer.flush();
      }
    }
    writer.close();
    file = files_in(run).at(1);
    archive = run / detail::archive_name(file.filename().native());
    whole = read_file(file);
    detail::Compactor(*disk, run, {.budget = budget}).finish("z");
    ASSERT_FALSE(exists(file));
  }

  detail::Original judgement() {
    detail::RunIndex index(*disk, run);
    index.refresh();
    return judge_original(index, file.filename());
  }

  std::filesystem::path file;
  std::filesystem::path archive;
  std::string whole;
};

TEST_F(PartFiles, OfAnyLengthHideNothingAndCompactionClearsThemAway) {
  compress();
  for (const std::size_t size : {first_record_size(whole), first_record_size(whole) + 6,
                                 whole.size() / 2, whole.size() - 1, whole.size()}) {
    SCOPED_TRACE(size);
    write_file(file, whole.substr(0, size));
    EXPECT_EQ(is_part(judgement()), size != whole.size());
    const Reading reading = read_tag(run, "x");
    EXPECT_EQ(reading.steps, steps_between(0, points));
    EXPECT_THAT(reading.causes, IsEmpty());

    detail::Compactor(*disk, run, {}).finish("z");
    EXPECT_FALSE(exists(file));
    EXPECT_TRUE(gunzip(archive) == whole);
    const auto shown = steps_of(read_points(run, "x"));
    EXPECT_EQ(std::ranges::adjacent_find(shown, std::greater_equal()), shown.end());
  }
}

TEST_F(PartFiles, DoNotHideTheScalarsOfAnArchiveWithoutMedia) {
  compress(200'000, true);
  ASSERT_LT(gunzip(archive).size(), whole.size() / 2);
  write_file(file, whole.substr(0, whole.size() / 2));
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, points));
  detail::Compactor(*disk, run, {}).finish("z");
  EXPECT_EQ(file_size(file), whole.size() / 2);  // It has pictures that nothing else has.

  write_file(file, whole);
  EXPECT_EQ(judgement(), detail::Original::whole);
}

TEST_F(PartFiles, DoNotPassForTheWholeOfAFileWhoseArchiveIsGone) {
  compress();
  remove(archive);
  write_file(file, whole.substr(0, whole.size() / 2));
  EXPECT_THAT(read_tag(run, "x").causes, ElementsAre(ReadNotice::Cause::missing_archive));
  write_file(file, whole);
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, points));
}

TEST_F(PartFiles, AWholeFileIsReadInPlaceOfAPartOfItsArchive) {
  compress();
  write_file(file, whole);
  resize_file(archive, file_size(archive) / 2);
  EXPECT_EQ(read_tag(run, "x").steps, steps_between(0, points));
}

TEST_F(PartFiles, AFileWithOtherBytesIsNoPart) {
  compress();
  write_file(file, whole.substr(0, first_record_size(whole)) + scalar_record("other", 7, 1));
  EXPECT_EQ(judgement(), detail::Original::differs);
  EXPECT_THAT(read_tag(run, "other").steps, ElementsAre(7));
}

}  // namespace
}  // namespace ringscribe::test

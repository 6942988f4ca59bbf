#include "read/file_chain.hpp"

#include <string>
#include <utility>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

ReadNotice cut_short(ReadNotice::Cause cause, const std::filesystem::path& path, std::uint64_t size,
                     std::uint64_t written) {
  return {.cause = cause,
          .file = path,
          .offset = size,
          .message = quote_path(path.native()) + " is cut short: it has " + std::to_string(size) +
                     " of the " + count_text(written, "byte") + " that were written"};
}

}  // namespace

void FileChain::add(const OpenSegment& segment, const NoticeHandler& on_notice) {
  const FileHead& head = segment.head;
  const ByteSource& source = segment.scanner.source();
  const bool told = source.damaged() || source.cut_short() || segment.told_of_loss;
  const bool exact = !told && (head.form == Form::plain || head.form == Form::unknown);
  const std::uint64_t size = segment.scanner.offset();
  Link link{segment.path, 0, exact ? std::optional(size) : std::nullopt};
  const std::optional<Link> nameless = std::exchange(nameless_, std::nullopt);
  if (head.form == Form::unknown || head.form == Form::preview) {
    nameless_ = std::move(link);
    return;
  }
  if (!head.place) {
    return;
  }
  const Place& place = *head.place;
  link.serial = place.serial;
  const Link last = std::exchange(links_[place.session()], std::move(link));
  const bool follows_last = !last.path.empty() && place.serial == last.serial + 1;
  const Link& before = nameless && !follows_last ? *nameless : last;
  const std::string name = quote_path(segment.path.native());
  if (place.serial != 0 && before.path.empty()) {
    // People remove a run's oldest files on purpose.
    on_notice({.cause = ReadNotice::Cause::missing_part,
               .file = segment.path,
               .message = "the run lacks " + count_text(place.serial, "file") + " before " + name});
  } else if (place.serial != 0 && !nameless && place.serial > last.serial + 1) {
    on_notice({.file = segment.path,
               .message = "the run lacks " + count_text(place.serial - last.serial - 1, "file") +
                          " between " + quote_path(last.path.native()) + " and " + name});
  } else if (place.serial != 0 && before.size && *before.size < place.size_before) {
    on_notice(cut_short(ReadNotice::Cause::damage, before.path, *before.size, place.size_before));
  }
  // Like a killed run, it is right as far as it goes.
  if (exact && place.ending && size < place.ending->size) {
    on_notice(cut_short(ReadNotice::Cause::missing_part, segment.path, size, place.ending->size));
  }
}

}  // namespace ringscribe::detail

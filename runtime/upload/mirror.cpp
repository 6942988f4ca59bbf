// The store that is another directory.

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "base/utf8.hpp"
#include "format/file_names.hpp"
#include "os/file_system.hpp"
#include "ringscribe/upload.hpp"
#include "storage/side_files.hpp"

namespace ringscribe {
namespace {

using detail::File;
using Path = std::filesystem::path;

class Mirror final : public Store {
 public:
  explicit Mirror(Path directory) : directory_(std::move(directory)) {}

  [[nodiscard]] std::string location() const override { return directory_; }

  std::vector<std::string> list(const std::string& folder) override {
    return files_.info(directory_ / folder) ? files_.list(directory_ / folder)
                                            : std::vector<std::string>();
  }

  std::string get(const std::string& name) override {
    return detail::read_if_present(files_, directory_ / name);
  }

  void put(const std::string& name, const Path& file, std::uint64_t size,
           std::uint64_t unchanged) override {
    const Path target = directory_ / name;
    if (std::error_code absent; equivalent(file.parent_path(), target.parent_path(), absent)) {
      throw std::invalid_argument("it is the spool itself");
    }
    // An event file is only ever written in place. TensorBoard's default loader keeps it open, and
    // a copy that is late or stale then writes the same bytes again, and cuts nothing off.
    const bool grows = detail::is_event_file_name(target.filename().native());
    if (const auto old = grows ? files_.info(target) : std::nullopt) {
      copy(file, std::min(unchanged, old->size), size, *files_.edit(target));
      if (unchanged == 0) {
        files_.sync(target.parent_path());  // The attempt that made it may have failed before this.
      }
      return;
    }
    std::vector<Path> changed = files_.create_directories(target.parent_path());
    if (grows) {
      copy(file, 0, size, *files_.create(target));
    } else {
      const detail::Staged staged(files_, target.parent_path());
      copy(file, 0, size, *files_.create(staged.path()));
      staged.publish_or_copy(target);
    }
    changed.push_back(target);
    for (const Path& path : changed) {
      files_.sync(path.parent_path());
    }
  }

 private:
  void copy(const Path& file, std::uint64_t begin, std::uint64_t end, File& to) {
    const auto from = files_.open(file);
    from->seek(begin);
    to.seek(begin);
    std::vector<char> buffer(std::min(end - begin, std::uint64_t{1} << 20));
    for (std::uint64_t left = end - begin; left != 0;) {
      const std::size_t count =
          from->read_some({buffer.data(), std::min<std::uint64_t>(buffer.size(), left)});
      if (count == 0) {
        throw std::runtime_error(detail::quote_path(file.native()) + " shrank while it was copied");
      }
      to.write({buffer.data(), count});
      left -= count;
    }
    to.sync();
    to.close();
  }

  detail::FileSystem files_;
  Path directory_;
};

}  // namespace

std::shared_ptr<Store> mirror_to(const std::filesystem::path& directory) {
  if (directory.empty() || detail::is_url(directory.native())) {
    throw std::invalid_argument(
        "ringscribe: a mirror needs a directory, which cannot be empty or a URL");
  }
  const Path path = absolute(directory).lexically_normal();
  return std::make_shared<Mirror>(path.has_filename() ? path : path.parent_path());
}

}  // namespace ringscribe

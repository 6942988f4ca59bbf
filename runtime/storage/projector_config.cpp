#include "storage/projector_config.hpp"

#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "base/escape.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::string_view entry_start = "embeddings { tensor_name: ";
constexpr std::string_view entry_end = " }\n";
/// The unit in which a file grows, and in which it reaches the disk.
constexpr std::uint64_t page_bytes = 4096;

/// Empty unless the line is one of our entries. A name of ours has no quotation mark in it.
std::string_view key_of(std::string_view line) {
  const bool ours = line.starts_with(entry_start) && line.ends_with(entry_end);
  return line.substr(0, ours ? line.find('"', entry_start.size() + 1) + 1 : 0);
}

bool is_disabled_entry(std::string_view line) {
  return line.starts_with('#') && line.substr(1).starts_with(entry_start.substr(1));
}

/// Each with its line break, which the last gets if it has none.
std::vector<std::string_view> lines_of(std::string& text) {
  text += text.empty() || text.back() == '\n' ? "" : "\n";
  std::vector<std::string_view> lines;
  for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(lines.back().size())) {
    lines.push_back(rest.substr(0, rest.find('\n') + 1));
  }
  return lines;
}

void write_at(File& file, std::uint64_t offset, std::string_view bytes) {
  file.seek(offset);
  file.write(bytes);
}

}  // namespace

void ProjectorConfig::put(const std::filesystem::path& run, const std::string& tensor_name,
                          const std::string& fields) {
  const std::string line =
      std::string(entry_start).append(quote_pbtxt(tensor_name) + fields).append(entry_end);
  try {
    if (edit(run / file_name, line)) {
      return;
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): some mounts cannot edit
  }
  replace(run / file_name, line);
}

bool ProjectorConfig::edit(const std::filesystem::path& path, const std::string& line) {
  const std::optional<FileInfo> left = std::exchange(left_, std::nullopt);
  if (!left || replaced_bytes_ > left->size / 2 || line.size() > page_bytes) {
    return false;
  }
  const auto file = files_.edit(path);
  if (file->info() != *left) {
    return false;
  }
  Entry& entry = entries_[std::string(key_of(line))];
  if (entry.line != line) {
    // An entry lies within one page, so that neither a power loss nor a reader who took the file's
    // size a moment ago finds only its start.
    const std::uint64_t room = page_bytes - (left->size % page_bytes);
    const std::string blank = line.size() > room ? std::string(room - 1, ' ') + '\n' : "";
    const Entry old = std::exchange(entry, {left->size + blank.size(), line});
    write_at(*file, left->size, blank + '#' + line.substr(1));
    write_at(*file, entry.offset, line.substr(0, 1));
    if (!old.line.empty()) {
      write_at(*file, old.offset, "#");
      replaced_bytes_ += old.line.size();
    }
  }
  const FileInfo now = file->info();
  file->close();
  left_ = now;
  return true;
}

std::string ProjectorConfig::joined(std::string earlier, const std::string& later) {
  earlier.append(earlier.empty() || earlier.back() == '\n' ? "" : "\n").append(later);
  const std::vector<std::string_view> lines = lines_of(earlier);
  // A name also has two entries if a process was killed while it replaced one.
  std::map<std::string_view, const char*> latest;
  for (const std::string_view one : lines) {
    latest[key_of(one)] = one.data();
  }
  std::string text;
  for (const std::string_view one : lines) {
    const std::string_view key = key_of(one);
    if (key.empty()
            ? !is_disabled_entry(one) && one.find_first_not_of(" \n") != std::string_view::npos
            : latest[key] == one.data()) {
      text += one;
    }
  }
  return text;
}

void ProjectorConfig::replace(const std::filesystem::path& path, const std::string& line) {
  std::string text = joined(read_if_present(files_, path), line);
  entries_.clear();
  replaced_bytes_ = 0;
  for (const std::string_view one : lines_of(text)) {
    if (const std::string_view key = key_of(one); !key.empty()) {
      entries_.emplace(
          key, Entry{static_cast<std::uint64_t>(one.data() - text.data()), std::string(one)});
    }
  }
  const Staged staged(files_, path.parent_path());
  staged.write(text);
  const std::optional<FileInfo> written = files_.info(staged.path());
  staged.publish_or_copy(path);
  left_ = written;
}

}  // namespace ringscribe::detail

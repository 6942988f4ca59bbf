#include "compaction/compactor.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <system_error>
#include <utility>

#include "compaction/archive.hpp"
#include "format/file_names.hpp"
#include "os/waiting.hpp"
#include "ringscribe/detail/stamp.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

/// TensorBoard's default loader holds a descriptor for each event file. So however fast a run
/// rotates, at most this many files wait for their grace period at each stage.
constexpr std::size_t most_waiting = 100;

/// A join lists the run and rewrites the first preview, which names every segment. So in a live run
/// it waits for this many bytes of previews for each segment, and its cost is in proportion to
/// them.
constexpr std::uint64_t joined_bytes_per_segment = 8;

constexpr std::size_t bytes_kept_in_memory = std::size_t{2} << 20;

constexpr const char* lock_name = "ringscribe.lock";

/// Whether the segment's points have moved into an earlier preview, while its own file (the old
/// preview, or an empty file) still exists.
bool is_joined(const std::string& name, const Segment& segment) {
  return segment.section && segment.section->file != name && !segment.appended_at &&
         (segment.head.form == Form::preview || (segment.file && segment.file->size == 0));
}

bool is_own_preview(const std::string& name, const Segment& segment) {
  return !segment.sections.empty() && !segment.appended_at && !is_joined(name, segment);
}

std::uint64_t size_of(const Segment& segment) { return segment.file ? segment.file->size : 0; }

}  // namespace

Compactor::Compactor(FileSystem& files, const std::filesystem::path& directory, Options options)
    : options_(std::move(options)),
      context_{files, RunIndex(files, directory, {}, bytes_kept_in_memory), options_.checkpoint,
               options_.on_notice},
      others_(options_.writer),
      budget_(context_, others_, options_.on_shed) {}

void Compactor::note_sealed(std::span<const std::string> names) {
  others_.exempt(names);
  newly_sealed_.insert(newly_sealed_.end(), names.begin(), names.end());
}

double Compactor::run_due_work(const std::string& bound) {
  context_.checkpoint(0);
  const auto lock = context_.files.try_lock_file(context_.path(lock_name));
  if (!lock) {
    return steady_seconds() + 0.1;
  }
  bound_ = bound;
  next_due_ = never;
  if (std::exchange(following_, false)) {
    for (const std::string& name : std::exchange(newly_sealed_, {})) {
      context_.index.add(name);
    }
    update_memory(false);
  } else {
    rescan();
  }
  const bool more = archive(1);
  swap(false);
  if (is_time_to_join()) {
    rescan();
    attempt([this] { join_due_previews(false); });
  }
  retire_joined(false);
  attempt([this] { keep_to_budget(options_.budget - options_.live_bytes); });
  over_budget_ = over_budget_ || (more && options_.budget != 0 &&
                                  budget_.used() + backlog_bytes() > options_.budget);
  rethrow_failure();
  following_ = true;
  return more ? 0 : next_due_;
}

bool Compactor::finish(const std::string& bound) {
  std::unique_ptr<Lock> lock;
  for (; !lock; sleep_a_millisecond()) {
    context_.checkpoint(0);
    lock = context_.files.try_lock_file(context_.path(lock_name));
  }
  bound_ = bound;
  rescan();
  if (options_.must_shrink && !archive_until_it_pays()) {
    rethrow_failure();
    return false;
  }
  // Alternate archiving and swapping, so that the disk never holds much of a long run twice.
  for (bool more = true; more;) {
    more = archive(1) && !failure_;
    swap(true);
  }
  archive(never);
  swap(true);
  attempt([this] { join_due_previews(true); });
  retire_joined(true);
  attempt([this] { keep_to_budget(options_.budget); });
  rethrow_failure();
  return true;
}

void Compactor::rescan() {
  context_.index.refresh();
  context_.touched.clear();
  newly_sealed_.clear();
  budget_.recount();
  const bool first = !std::exchange(scanned_, true);
  others_.find(context_.files, context_.index);
  update_memory(first);
  if (first && others_.empty()) {
    discard_stale_files(context_.files, context_.index.directory(), context_.index.others(),
                        options_.started);
  }
}

void Compactor::note_changes() {
  if (failure_) {
    rescan();  // Someone else may be changing the run.
  } else if (!context_.touched.empty()) {
    context_.index.update(std::exchange(context_.touched, {}));
    update_memory(false);
  }
}

void Compactor::update_memory(bool first_scan) {
  const double now = steady_seconds();
  decltype(memory_) memory;
  double successor_since = never;
  for (const auto& [key, segment] : context_.index.with_files() | std::views::reverse) {
    // On the first scan, a file's grace period counts from when it was last modified.
    const double modified = segment->file.value_or(FileInfo()).modified;
    const double since = now - (first_scan ? std::max(unix_seconds() - modified, 0.0) : 0);
    if (const std::string name(key); name < bound_ && !others_.may_share(name, *segment)) {
      auto known = memory_.extract(name);
      Memory& one = (known ? memory.insert(memory.begin(), std::move(known))
                           : memory.emplace_hint(memory.begin(), name, Memory{since}))
                        ->second;
      one.segment = segment;
      one.left = std::min(one.left, successor_since);
    }
    successor_since = since;
  }
  memory_ = std::move(memory);
}

std::vector<std::string> Compactor::sealed(
    const std::function<bool(const std::string&, const Memory&)>& accept) const {
  std::vector<std::string> names;
  for (const auto& [name, memory] : memory_) {
    if (accept(name, memory)) {
      names.push_back(name);
    }
  }
  return names;
}

void Compactor::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const Stopped&) {
    failure_ = nullptr;
    throw;
  } catch (const std::exception&) {
    failure_ = failure_ ? failure_ : std::current_exception();
  }
}

void Compactor::rethrow_failure() {
  if (failure_) {
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

bool Compactor::waited_since(double time, double periods) {
  const double due = time + (periods * options_.grace);
  const bool waited = steady_seconds() >= due;
  next_due_ = waited ? next_due_ : std::min(next_due_, due);
  return waited;
}

std::vector<std::string> Compactor::to_archive() const {
  return sealed([this](const std::string&, const Memory& memory) {
    const Segment& segment = *memory.segment;
    const Form form = segment.head.form;
    return (form == Form::plain || (options_.foreign && segment.has_original())) &&
           !segment.gzipped && !memory.part && memory.archived != segment.file;
  });
}

void Compactor::archive_one(const std::string& name) {
  if (!complete_part_file(context_, name)) {
    memory_.at(name).part = true;
    return;
  }
  const FileInfo archived = archive_segment(context_, name);
  context_.files.sync(context_.index.directory());
  memory_.at(name).archived = archived;
  budget_.count_in(archive_name(name));
  context_.touched.push_back(name);  // The user's handler may do anything to it.
  options_.on_archived(context_.path(archive_name(name)));
}

bool Compactor::archive_until_it_pays() {
  const std::vector<std::string> names = to_archive();
  std::uint64_t owed = 0;
  attempt([&] { owed = most_preview_bytes(context_, names); });
  // Of a file that does not compress, gzip makes a little more.
  const auto growth_of = [this](const std::string& name) {
    return 64 + (size_of(*memory_.at(name).segment) / 1000);
  };
  for (const std::string& name : names) {
    owed += growth_of(name);
  }
  std::uint64_t saved = 0;
  std::vector<std::string> made;
  for (auto name = names.begin(); name != names.end() && saved < owed; ++name) {
    attempt([&] {
      const Segment& segment = *memory_.at(*name).segment;
      archive_one(*name);
      saved += size_of(segment) + growth_of(*name);
      if (segment.archive.empty()) {
        made.push_back(*name);
        owed += context_.files.info(context_.path(archive_name(*name))).value_or(FileInfo()).size;
      }
    });
  }
  for (const std::string& name : saved < owed ? made : std::vector<std::string>()) {
    // Another program may have removed the original, now that it has an archive.
    if (context_.files.info(context_.path(name)) == memory_.at(name).archived) {
      context_.files.remove(context_.path(archive_name(name)));
    }
  }
  note_changes();
  return saved >= owed;
}

bool Compactor::archive(double seconds) {
  const double deadline = steady_seconds() + seconds;
  const std::vector<std::string> names = to_archive();
  std::size_t tried = 0;
  for (; tried < names.size() && (tried == 0 || steady_seconds() < deadline); ++tried) {
    attempt([&] { archive_one(names[tried]); });
  }
  note_changes();
  return tried < names.size();
}

void Compactor::swap(bool all) {
  const auto names = sealed([](const std::string&, const Memory& memory) {
    return memory.segment->has_original() && memory.archived == memory.segment->file;
  });
  for (std::size_t done = 0; done < names.size(); ++done) {
    Memory& memory = memory_.at(names[done]);
    if (!all && names.size() - done <= most_waiting && !waited_since(memory.changed)) {
      break;
    }
    attempt([&] {
      swap_for_preview(context_, names[done],
                       std::exchange(memory.archived, {}).value_or(FileInfo()));
      memory.changed = steady_seconds();
    });
  }
  note_changes();
}

Compactor::Groups Compactor::group_previews(
    const std::function<bool(const std::string&)>& joins) const {
  Groups groups;
  bool after_preview = false;
  for (const auto& [key, segment] : context_.index.with_files()) {
    if (const std::string name(key); !is_own_preview(name, *segment) || !memory_.contains(name)) {
      // Joining past another file would change the order of their points.
      after_preview = after_preview && (is_joined(name, *segment) || size_of(*segment) == 0);
    } else if (std::exchange(after_preview, true) && joins(name)) {
      groups.back().push_back(name);
    } else {
      groups.push_back({name});
    }
  }
  return groups;
}

std::vector<std::string> Compactor::followers(
    const std::function<bool(const std::string&)>& joins) const {
  std::vector<std::string> names;
  for (const auto& group : group_previews(joins)) {
    names.insert(names.end(), group.begin() + 1, group.end());
  }
  return names;
}

bool Compactor::is_time_to_join() {
  const auto waiting = followers([](const std::string&) { return true; });
  std::uint64_t bytes = 0;
  for (const std::string& name : waiting) {
    bytes += size_of(*memory_.at(name).segment);
  }
  // The extra half of a period lets several be joined at once.
  return waiting.size() > most_waiting ||
         (bytes > joined_bytes_per_segment * context_.index.segments().size() &&
          waited_since(memory_.at(waiting.front()).changed, 1.5));
}

void Compactor::join_due_previews(bool finishing) {
  // The last event file stays, however old: that is where a viewer waits for more.
  const auto joinable =
      followers([this](const std::string& name) { return memory_.at(name).left != never; });
  const bool crowded = joinable.size() > most_waiting;
  std::set<std::string> due;
  for (const std::string& name : joinable) {
    const Memory& memory = memory_.at(name);
    if ((crowded && joinable.size() - due.size() > most_waiting / 2) ||
        waited_since(finishing ? memory.left : memory.changed)) {
      due.insert(name);
    }
  }
  Groups groups = group_previews([&due](const std::string& name) { return due.contains(name); });
  if (!finishing) {
    std::erase_if(groups, [](const auto& group) { return group.size() == 1; });
  }
  join_previews(context_, groups, {});
  note_changes();
}

void Compactor::retire(const std::string& name, bool finishing) {
  Memory& memory = memory_.at(name);
  const Segment& segment = *memory.segment;
  const bool emptied = segment.head.form != Form::preview;
  if ((emptied || finishing) && waited_since(std::max(memory.changed, memory.left))) {
    remove_joined(name);
  } else if (!emptied) {
    // Empty the file instead of removing it. A viewer that has only just reached it then finds
    // nothing to read, and moves on to the next file.
    context_.make({.name = name, .source = name, .source_as_read = segment.file, .empty = true},
                  [](RecordOutput&) {});
    memory.changed = steady_seconds();
    next_due_ = std::min(next_due_, memory.changed + options_.grace);
  }
}

void Compactor::remove_joined(const std::string& name) {
  context_.touched.push_back(name);
  // Another writer may have appended to it since the scan.
  if (context_.files.info(context_.path(name)) == memory_.at(name).segment->file) {
    context_.files.remove(context_.path(name));
  }
}

void Compactor::retire_joined(bool finishing) {
  const auto joined = sealed([](const std::string& name, const Memory& memory) {
    return is_joined(name, *memory.segment);
  });
  for (std::size_t i = 0; i < joined.size(); ++i) {
    const std::optional<FileInfo>& file = memory_.at(joined[i]).segment->file;
    const bool surplus =
        i + most_waiting < joined.size() || (file && file->type != FileInfo::Type::file);
    attempt([&] {
      context_.checkpoint(0);
      if (finishing && surplus) {
        // A finished run has no links to /dev/null, which tar and zip would refuse or mangle.
        remove_joined(joined[i]);
      } else {
        retire(joined[i], finishing);
      }
    });
  }
  note_changes();
  if (finishing) {
    return;
  }
  // Replace surplus empty files with links to /dev/null. The Python loader reads such a link as an
  // empty file, and the default loader skips it.
  const auto emptied = sealed([](const std::string& name, const Memory& memory) {
    const Segment& segment = *memory.segment;
    return is_joined(name, segment) && segment.file && segment.file->type == FileInfo::Type::file;
  });
  for (std::size_t i = 0; i + most_waiting < emptied.size(); ++i) {
    try {
      context_.touched.push_back(emptied[i]);
      replace_link(context_.files, context_.path(emptied[i]), "/dev/null");
    } catch (const std::system_error&) {
      break;  // A file system with no links keeps the empty files for their time.
    }
  }
  note_changes();
}

std::uint64_t Compactor::backlog_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& [name, segment] : context_.index.with_files()) {
    const bool waits = segment->head.form == Form::plain && segment->archive.empty();
    bytes += waits && !others_.may_own(std::string(name)) ? size_of(*segment) : 0;
  }
  return bytes;
}

void Compactor::thin_previews(const PreviewLimits& limits) {
  join_previews(context_, group_previews([](const std::string&) { return false; }), limits);
  note_changes();
}

void Compactor::keep_to_budget(std::uint64_t limit) {
  over_budget_ = false;
  if (options_.budget == 0 || !budget_.is_over(limit)) {
    return;
  }
  // Nothing may be shed for files that a handler has removed meanwhile.
  rescan();
  if (!budget_.is_over(limit)) {
    return;
  }
  // First take the measures that lose no data.
  swap(true);
  thin_previews({});
  const bool held_back = !budget_.shed_archives(limit, options_.first_needed());
  rescan();
  if (held_back) {
    // They go once they have been folded, so the previews need not pay for them.
    over_budget_ = budget_.used() > 2 * options_.budget;
    return;
  }
  constexpr std::size_t fewest_points = 30;
  for (PreviewLimits limits{.media = false}; budget_.used() > limit; limits.curve /= 2) {
    if (limits.curve < fewest_points) {
      over_budget_ = budget_.used() > options_.budget;
      return;
    }
    const std::uint64_t before = budget_.used();
    thin_previews(limits);
    if (const std::uint64_t after = budget_.used(); after < before) {
      options_.on_shed({Shed::What::previews, context_.index.directory(), before - after});
    }
  }
}

}  // namespace ringscribe::detail

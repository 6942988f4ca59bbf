#include "upload/uploader.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <future>
#include <utility>

#include "base/utf8.hpp"
#include "format/file_names.hpp"
#include "format/record.hpp"
#include "layout/run_index.hpp"
#include "os/process.hpp"
#include "storage/side_files.hpp"
#include "upload/ownership.hpp"
#include "upload/spool.hpp"

namespace ringscribe::detail {
namespace {

// Small objects are cheap to overwrite, but TensorBoard's Python loader needs time that grows with
// the square of their number. So a tail is sealed when it has cost this many times its size, and is
// large enough that a day at 1 kB/s leaves fewer than 100. A slower run that flushes each second
// gets as many, by the count of its uploads.
constexpr std::uint64_t most_uploads_of_a_byte = 15;
constexpr std::uint64_t smallest_sealed_tail = 950'000;
constexpr std::uint64_t most_uploads_of_a_tail = 900;

/// A file beside the events that is this large is sent on another thread, so that they can go on.
constexpr std::uint64_t smallest_put_aside = std::uint64_t{256} << 10;

/// How long a request that has failed is taken to be able to land, in seconds.
constexpr double longest_flight = 600;

constexpr const char* upload_lock = ".ringscribe-uploading";

bool has_ending(FileSystem& files, const std::filesystem::path& directory,
                const std::string& name) {
  const auto file = RunIndex(files, directory).open_file(name);
  return file && file->head.place && file->head.place->has_ended();
}

template <class Names>
double first_time_among(const Names& names) {
  double first = never;
  for (const std::string& name : names) {
    if (const std::uint64_t seconds = seconds_in_name(name).value_or(0); seconds != 0) {
      first = std::min(first, static_cast<double>(seconds));
    }
  }
  return first;
}

/// An event file, with only the time left of its first record.
std::string without_ending(std::string file) {
  constexpr std::size_t through_time = record_header_size + 1 + sizeof(double);
  if (file.size() > through_time) {
    file.erase(through_time, record_size(file.data()) - through_time);
  }
  return file;
}

}  // namespace

SpoolBusy::SpoolBusy(const std::filesystem::path& directory)
    : std::system_error(std::make_error_code(std::errc::device_or_resource_busy),
                        "another upload of " + quote_path(directory.native()) + " is under way") {}

Uploader::Uploader(FileSystem& files, std::shared_ptr<Store> store, const Path& root,
                   Path directory, UploadProgress& progress, std::optional<std::string> first_own,
                   bool is_rank)
    : files_(files),
      directory_(std::move(directory)),
      destination_(std::move(store), root, directory_, progress),
      first_own_(std::move(first_own)),
      is_rank_(is_rank) {}

void Uploader::survey() {
  if (!surveyed_) {
    std::set<std::string> names = destination_.list({});
    if (names.contains("artifacts")) {
      side_files_.learn_versions();
    }
    const double since = std::min(first_time_among(names),
                                  is_rank_ ? first_time_among(destination_.list_above()) : never);
    for (const std::string& name : names) {
      if (const std::string original = archived_name(name).value_or(name);
          original.starts_with("events.out.tfevents.")) {
        last_stored_ = std::max(last_stored_, original);
      }
    }
    objects_ = std::move(names);
    stored_since_.store(since, std::memory_order_relaxed);
    surveyed_ = true;
  }
}

void Uploader::send(const UploadRequest& request, const Overtaking* overtaking) {
  if (!files_.info(directory_)) {
    return;  // Its writer warns of that.
  }
  const auto lock = files_.try_lock_file(directory_ / upload_lock);
  if (!lock) {
    throw SpoolBusy(directory_);
  }
  Journal journal(files_, directory_);
  const SpoolContents contents = list_spool(files_, directory_);
  if (first_own_ && !request.last && !announced_) {
    if (files_.info(directory_ / destination_file)) {
      files_.sync(directory_ / destination_file);  // Here, since opening a writer must not wait.
    }
    send_state(journal, upload_open);
    announced_ = true;
  }
  const std::set<std::string> kept = live_elsewhere(files_, directory_);
  send_event_files(journal, request, contents.events, kept);
  if (!contents.versions.empty() || !contents.aliases.empty()) {
    survey();
  }
  side_files_.send(journal,
                   {.everything = request.everything,
                    .last = request.last && kept.empty(),
                    .superseded = is_superseded(journal)},
                   [&](const Path& object, const Path& file, std::uint64_t size) {
                     overtaking != nullptr
                         ? put_while_overtaken(journal, *overtaking, object, file, size)
                         : destination_.put(object, file, size);
                   });
  if (request.last && (first_own_ || kept.empty()) && !files_.is_locked(directory_)) {
    send_last_state(journal);
  }
}

void Uploader::send_event_files(Journal& journal, const UploadRequest& request,
                                const std::map<std::string, std::uint64_t>& events,
                                const std::set<std::string>& kept) {
  for (const auto& [name, size] : events) {
    if (name >= request.sealed_before) {
      break;
    }
    if (kept.contains(name)) {
      send_and_keep(journal, name, size);
    } else if (!stays_in_doubt(journal, name, size, request.last)) {
      send_and_remove(journal, name, name == events.rbegin()->first);
    }
  }
  // While this round waited for its turn, another uploader may have sent and emptied the file.
  if (const auto tail = events.find(request.sealed_before);
      tail != events.end() && tail->second >= request.tail_size && request.tail_size != 0) {
    send_events(journal, request.sealed_before, request.tail_size);
  }
}

void Uploader::put_while_overtaken(Journal& journal, const Overtaking& overtaking,
                                   const Path& object, const Path& file, std::uint64_t size) {
  const auto task =
      std::make_shared<std::packaged_task<void()>>([&] { destination_.put(object, file, size); });
  std::future<void> done = task->get_future();
  size < smallest_put_aside ? (*task)() : overtaking.start_aside([task] { (*task)(); });
  do {  // At least once, since many small files take long too.
    try {
      if (const auto request = overtaking.take_request()) {
        send_event_files(journal, *request, list_spool(files_, directory_).events,
                         live_elsewhere(files_, directory_));
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next round reports it
    }
  } while (done.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready);
  done.get();
}

bool Uploader::stays_in_doubt(Journal& journal, const std::string& name, std::uint64_t size,
                              bool last) {
  const auto found = doubts_.find(name);
  if (found == doubts_.end()) {
    return false;
  }
  if (Doubt& doubt = found->second; doubt.size < size) {
    if (doubt.check_at == never) {
      send_events(journal, name, size);
      doubt.check_at = steady_seconds() + longest_flight;
    }
    // Only the newest stays, so that a store that often fails does not fill the spool.
    if (!last && steady_seconds() < doubt.check_at && name == doubts_.rbegin()->first) {
      return true;
    }
    const Journal::Entry* const entry = journal.find(name);
    const std::string object = entry != nullptr ? entry->object : name;
    if (!destination_.list({}).contains(object) || destination_.get(object).size() < size) {
      destination_.put(object, directory_ / name, size);
    }
    journal.set(name, {object, std::to_string(size)});
  }
  doubts_.erase(found);
  return false;
}

void Uploader::send_and_keep(Journal& journal, const std::string& name, std::uint64_t size) {
  const Journal::Entry* const entry = journal.find(name);
  if (size != 0 && (entry == nullptr || entry->uploaded != std::to_string(size))) {
    send_events(journal, name, size);
    journal.set(name, {journal.find(name)->object, std::to_string(size)});
  }
}

void Uploader::send_and_remove(Journal& journal, const std::string& name, bool is_last) {
  const auto info = files_.info(directory_ / name);
  const std::uint64_t size = info ? info->size : 0;
  if (size != 0) {
    send_events(journal, name, size);
  }
  if (files_.info(directory_ / name) != info) {
    return;  // A writer that takes no lock still has it.
  }
  if (!is_last) {
    files_.remove(directory_ / name);
  } else if (size != 0) {
    // The last name stays, as an empty file, so that the next writer here chooses a later one.
    const Staged empty(files_, directory_);
    empty.write({});
    empty.publish(directory_ / name);
  }
}

void Uploader::send_last_state(Journal& journal) {
  const std::string_view state =
      files_.info(directory_ / open_marker) ? upload_unclosed : upload_closed;
  const Journal::Entry* const known = journal.find(std::string(Journal::file_name));
  if (!first_own_ && known != nullptr && known->uploaded == state) {
    return;
  }
  survey();
  if (!is_superseded(journal)) {
    send_state(journal, state);
  }
}

bool Uploader::is_superseded(const Journal& journal) const {
  return !first_own_ && last_stored_ > journal.last_event_object();
}

void Uploader::send_state(Journal& journal, std::string_view state) {
  const std::string key(Journal::file_name);
  if (journal.find(key) != nullptr) {
    journal.set(key, {});  // A put that fails may still have worked.
  }
  side_files_.put_text(upload_state_file, std::string(state));
  if (state != upload_open) {
    journal.set(key, {.object = {}, .uploaded = std::string(state)});
  }
}

bool Uploader::wants_sealed(const std::string& live) const noexcept {
  return live == sent_.name && sent_.cost >= most_uploads_of_a_byte * sent_.size &&
         (sent_.size >= smallest_sealed_tail || sent_.uploads >= most_uploads_of_a_tail);
}

void Uploader::send_events(Journal& journal, const std::string& name, std::uint64_t size) {
  if (sent_.name != name) {
    sent_ = {name};
  }
  // It changes the file's first record, and not its size.
  const bool new_ending = !sent_.has_ending && has_ending(files_, directory_, name);
  // Another machine may have sent more of a file that it kept.
  const Journal::Entry* const entry = journal.find(name);
  const std::uint64_t stored = std::max<std::uint64_t>(
      sent_.size, entry != nullptr ? std::strtoull(entry->uploaded.c_str(), nullptr, 10) : 0);
  if (size < stored || (size == stored && !new_ending)) {
    return;
  }
  survey();
  if (entry == nullptr) {
    journal.set_event_file(name, object_for(journal, name));
  }
  const std::string object = journal.find(name)->object;
  // This spool may be an old copy of one that has gone on since.
  if (sent_.size == 0 && objects_.contains(object) && destination_.get(object).size() > size) {
    sent_.size = size;
    return;
  }
  // Or a power loss could shorten the file, and the next upload the object.
  files_.sync(directory_ / name);
  try {
    destination_.put(object, directory_ / name, size, new_ending ? 0 : sent_.size);
  } catch (const std::exception&) {
    doubts_.try_emplace(name, Doubt{size});
    throw;
  }
  sent_.size = size;
  sent_.has_ending = sent_.has_ending || new_ending;
  sent_.cost += size;
  ++sent_.uploads;
}

bool Uploader::was_sent_from_copy(const std::string& name) {
  if (!objects_.contains(name)) {
    return false;
  }
  // A file's first record tells its writer from any other.
  const std::string stored = without_ending(destination_.get(name));
  const std::string here = without_ending(read_if_present(files_, directory_ / name));
  return !stored.empty() && (stored.starts_with(here) || here.starts_with(stored));
}

std::string Uploader::object_for(const Journal& journal, const std::string& name) {
  const std::string last = journal.last_event_object();
  const bool own = first_own_ && name >= *first_own_;
  if (!own && was_sent_from_copy(name)) {
    return name;
  }
  // An earlier writer's file must stay before those of a job that has resumed elsewhere.
  const std::string after = own ? std::max(last, last_stored_) : last;
  FileNamer namer(host_name(), process_id());
  namer.observe(std::max(after, name));
  std::string object = name;
  // This machine's clock may be behind that of an earlier writer, or they opened at once.
  while (object <= after || objects_.contains(object)) {
    object = namer.next(0);
  }
  return object;
}

}  // namespace ringscribe::detail

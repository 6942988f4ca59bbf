#include "format/file_names.hpp"

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>
#include <utility>

#include "base/escape.hpp"

namespace ringscribe::detail {
namespace {

constexpr std::string_view event_prefix = "events.out.tfevents.";
constexpr std::string_view archive_prefix = "events.";
/// The prefix of an archive whose event file has a name that does not begin in the usual way.
constexpr std::string_view odd_archive_prefix = "events-named.";
constexpr std::string_view archive_suffix = ".tfrecord.gz";
constexpr std::size_t seconds_digits = 10;
constexpr std::size_t number_digits = 6;
constexpr std::uint64_t greatest_number = 999'999;

std::string padded(std::uint64_t number, std::size_t digits) {
  const std::string text = std::to_string(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

/// The number in exactly `digits` characters at `position`.
std::optional<std::uint64_t> number_at(std::string_view text, std::size_t position,
                                       std::size_t digits) {
  if (position + digits > text.size()) {
    return std::nullopt;
  }
  const char* const first = text.data() + position;
  std::uint64_t number = 0;
  const bool whole = std::from_chars(first, first + digits, number).ptr == first + digits;
  return whole ? std::optional(number) : std::nullopt;
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

/// Removes a dot and a number from the end of `text`.
template <class Number>
bool take_last_number(std::string_view& text, Number& number) {
  const std::size_t dot = text.rfind('.');
  if (dot == std::string_view::npos) {
    return false;
  }
  const auto [end, error] = std::from_chars(text.begin() + dot + 1, text.end(), number);
  return end == std::exchange(text, text.substr(0, dot)).end() && error == std::errc();
}

}  // namespace

std::string safe_host(std::string_view name) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-.";
  std::string host(name.empty() ? "localhost" : name);
  std::ranges::replace_if(
      host, [plain](char c) { return plain.find(c) == std::string_view::npos; }, '_');
  for (auto at = host.find(event_word); at != std::string::npos; at = host.find(event_word)) {
    host.insert(at + 2, 1, '_');
  }
  return host;
}

FileNamer::FileNamer(std::string_view host, int pid, std::string_view suffix)
    : host_(safe_host(host)), ending_('.' + std::to_string(pid).append(suffix)) {}

std::optional<std::uint64_t> seconds_in_name(std::string_view name) {
  const std::string event_file = archived_name(name).value_or(std::string(name));
  return event_file.starts_with(event_prefix)
             ? number_at(event_file, event_prefix.size(), seconds_digits)
             : std::nullopt;
}

void FileNamer::observe(std::string_view name) {
  if (seconds_in_name(name)) {
    greatest_ = std::max(greatest_, archived_name(name).value_or(std::string(name)));
  }
}

std::string FileNamer::next(std::uint64_t unix_seconds) {
  const auto stem = [this](std::uint64_t seconds) {
    return std::string(event_prefix) + padded(seconds, seconds_digits) + '.' + host_ + '.';
  };
  const auto name = [&](std::uint64_t seconds, std::uint64_t number) {
    return stem(seconds) + padded(number, number_digits) + ending_;
  };
  const std::uint64_t seconds =
      std::max(unix_seconds, number_at(greatest_, event_prefix.size(), seconds_digits).value_or(0));
  std::uint64_t number = 0;
  if (const std::string same = stem(seconds); greatest_.starts_with(same)) {
    number = number_at(greatest_, same.size(), number_digits).value_or(greatest_number) + 1;
  }
  const bool rises = number <= greatest_number && name(seconds, number) > greatest_;
  greatest_ = rises ? name(seconds, number) : name(seconds + 1, 0);
  return greatest_;
}

std::string archive_name(std::string_view event_file_name) {
  const bool usual = event_file_name.starts_with(event_prefix);
  event_file_name.remove_prefix(usual ? event_prefix.size() : 0);
  return std::string(usual ? archive_prefix : odd_archive_prefix)
      .append(hide_from_tensorboard(replaced(event_file_name, "%", "%25")))
      .append(archive_suffix);
}

std::optional<std::string> archived_name(std::string_view name) {
  // That of an archive that has been gunzipped. A data set may be called `events.train.tfrecord`.
  if (name.ends_with(".tfrecord") && !is_event_file_name(name) &&
      (name.starts_with(odd_archive_prefix) || number_at(name, archive_prefix.size(), 1))) {
    return archived_name(std::string(name) + ".gz");
  }
  if (!name.ends_with(".gz")) {
    return std::nullopt;
  }
  if (const auto stem = name.substr(0, name.size() - 3); is_event_file_name(stem)) {
    return std::string(stem);
  }
  if (!name.ends_with(archive_suffix)) {
    return std::nullopt;
  }
  const std::string stem = replaced(
      replaced(name.substr(0, name.size() - archive_suffix.size()), "%74", "t"), "%25", "%");
  std::string event_file;
  if (stem.starts_with(archive_prefix)) {
    event_file = std::string(event_prefix) + stem.substr(archive_prefix.size());
  } else if (stem.starts_with(odd_archive_prefix)) {
    event_file = stem.substr(odd_archive_prefix.size());
  }
  return is_event_file_name(event_file) ? std::optional(event_file) : std::nullopt;
}

bool is_event_file_name(std::string_view name) {
  // macOS keeps attributes under `._`. Hadoop's checksums and rsync's partial files add a dot.
  const bool hidden = name.starts_with("._") || name.starts_with(".events.out.");
  return name.find(event_word) != std::string_view::npos && !hidden && !name.ends_with(".gz") &&
         !name.ends_with(".profile-empty") && name.find('/') == std::string_view::npos &&
         name.find('\0') == std::string_view::npos;
}

std::optional<WriterMarker> WriterMarker::parse(std::string_view name) {
  WriterMarker marker;
  std::string_view rest = name;
  int locked = 0;
  if (!name.starts_with(open_marker) || !take_last_number(rest, locked) ||
      !take_last_number(rest, marker.serial) || !take_last_number(rest, marker.pid_space) ||
      !take_last_number(rest, marker.pid) || rest.size() <= open_marker.size()) {
    return std::nullopt;
  }
  marker.host = safe_host(rest.substr(open_marker.size() + 1));
  marker.locked = locked != 0;
  return marker.name() == name ? std::optional(marker) : std::nullopt;
}

std::string WriterMarker::name() const {
  return std::string(open_marker) + '.' + host + '.' + std::to_string(pid) + '.' +
         std::to_string(pid_space) + '.' + std::to_string(serial) + (locked ? ".1" : ".0");
}

bool WriterMarker::may_have_named(std::string_view event_file_name) const {
  const std::size_t host_at = event_prefix.size() + seconds_digits;
  const std::size_t pid_at = host_at + host.size() + number_digits + 2;
  // A suffix may follow the id at once, and begin with a digit.
  return event_file_name.size() > pid_at &&
         event_file_name.substr(host_at).starts_with('.' + host + '.') &&
         event_file_name.substr(pid_at).starts_with('.' + std::to_string(pid));
}

bool has_our_form(std::string_view event_file_name) {
  const std::string_view name = event_file_name;
  for (std::size_t dot = name.find('.', event_prefix.size() + seconds_digits);
       dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    if (number_at(name, dot + 1, number_digits) &&
        name.substr(dot + 1 + number_digits).starts_with('.')) {
      return true;
    }
  }
  return false;
}

bool is_url(std::string_view path) {
  const std::size_t scheme_end = path.find("://");
  return scheme_end != std::string_view::npos && scheme_end != 0 && path.find('/') > scheme_end;
}

FileOrigin origin_of(std::string_view event_file_name, bool ours, std::string_view host) {
  const std::string before_pid = '.' + (ours ? safe_host(host) : std::string(host));
  const std::size_t host_at = event_prefix.size() + seconds_digits;
  if (!event_file_name.starts_with(event_prefix) || event_file_name.size() < host_at ||
      !event_file_name.substr(host_at).starts_with(before_pid)) {
    return {};
  }
  const std::string_view rest = event_file_name.substr(host_at + before_pid.size());
  FileOrigin origin{.this_host = rest.empty() || rest.front() == '.'};
  if (const std::size_t pid_at = ours ? number_digits + 2 : 1;
      origin.this_host && rest.size() > pid_at) {
    std::from_chars(&rest[pid_at], std::to_address(rest.end()), origin.pid);
  }
  return origin;
}

}  // namespace ringscribe::detail

#include "machine/host.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <system_error>

namespace ringscribe::detail {
namespace {

namespace fs = std::filesystem;

std::vector<std::string_view> lines_in(std::string_view text) {
  std::vector<std::string_view> lines;
  for (; !text.empty(); text.remove_prefix(std::min(lines.back().size() + 1, text.size()))) {
    lines.push_back(text.substr(0, text.find('\n')));
  }
  return lines;
}

/// The folders of the process's group for a controller, and of those above it. Version 2 has the
/// empty name. In a container the path may be the host's, and then only the top is there.
std::vector<fs::path> groups_for(const fs::path& root, std::string_view memberships,
                                 const std::string& controller) {
  for (const std::string_view line : lines_in(memberships)) {
    const std::size_t first = line.find(':') + 1;
    const std::size_t second = line.find(':', first);
    const std::string names = ',' + std::string(line.substr(first, second - first)) + ',';
    if (second < line.size() && names.find(',' + controller + ',') != std::string::npos) {
      std::vector<fs::path> groups{root / "sys/fs/cgroup" / controller};
      for (const fs::path& name : fs::path(line.substr(second + 1)).relative_path()) {
        if (std::error_code ignored; name == ".." || !is_directory(groups[0] / name, ignored)) {
          break;
        }
        groups.insert(groups.begin(), groups[0] / name);
      }
      return groups;
    }
  }
  return {};
}

/// The group with the tightest limit, or else the process's own with none.
template <class LimitOf>
std::pair<fs::path, Number> tightest(std::span<const fs::path> groups, LimitOf limit_of) {
  std::pair<fs::path, Number> found{groups.front(), {}};
  for (const fs::path& group : groups) {
    // Version 1 writes "none" as a negative or a vast number.
    if (const Number limit = limit_of(group);
        limit > 0 && limit < 0x1p62 && (!found.second || limit < found.second)) {
      found = {group, limit};
    }
  }
  return found;
}

Number number_in_file(const fs::path& path) { return number_at(text_in(path)); }

void read_memory_group(std::span<const fs::path> groups, bool is_old, Readings& out) {
  const auto [group, limit] = tightest(groups, [is_old](const fs::path& one) {
    return number_in_file(one / (is_old ? "memory.limit_in_bytes" : "memory.max"));
  });
  out.add("cgroup/memory_limit_bytes", limit);
  out.add("cgroup/memory_bytes",
          number_in_file(group / (is_old ? "memory.usage_in_bytes" : "memory.current")));
  out.add("cgroup/oom_kills",
          number_after(text_in(group / (is_old ? "memory.oom_control" : "memory.events")),
                       "oom_kill "));
}

void read_cpu_group(std::span<const fs::path> groups, bool is_old, Readings& out) {
  const auto [group, limit] = tightest(groups, [is_old](const fs::path& one) -> Number {
    const std::string text =
        is_old ? text_in(one / "cpu.cfs_quota_us") + text_in(one / "cpu.cfs_period_us")
               : text_in(one / "cpu.max");
    const std::vector<std::string_view> words = words_in(text);
    return words.size() == 2 ? times(number_at(words[0]), 100 / number_at(words[1]).value_or(1))
                             : std::nullopt;
  });
  out.add("cgroup/cpu_limit_percent", limit);
  if (limit) {
    const std::string counts = text_in(group / "cpu.stat");
    out.add_share("cgroup/throttled_percent", number_after(counts, "nr_throttled "),
                  number_after(counts, "nr_periods "));
  }
}

void read_network(const fs::path& root, Readings& out) {
  struct Traffic {
    Number received;
    Number sent;
  };
  // Bridges, bonds and tunnels repeat what devices carry. A container has only the former.
  std::array<Traffic, 2> sums{};
  const std::string text = text_in(root / "proc/net/dev");
  for (const std::string_view line : lines_in(text)) {
    const std::size_t colon = line.find(':');
    const std::vector<std::string_view> names = words_in(line.substr(0, colon));
    const std::vector<std::string_view> numbers = words_in(line.substr(colon + 1));
    if (colon >= line.size() || names.empty() || numbers.size() < 9) {
      continue;
    }
    if (names[0] == "lo") {
      out.add_rate("machine/loopback_bytes_per_second", number_at(numbers[0]));
      continue;
    }
    std::error_code ignored;
    Traffic& sum = sums.at(exists(root / "sys/class/net" / names[0] / "device", ignored) ? 0 : 1);
    sum = {sum.received.value_or(0) + number_at(numbers[0]).value_or(0),
           sum.sent.value_or(0) + number_at(numbers[8]).value_or(0)};
  }
  const Traffic& all = sums[0].sent ? sums[0] : sums[1];
  out.add_rate("machine/received_bytes_per_second", all.received);
  out.add_rate("machine/sent_bytes_per_second", all.sent);
}

}  // namespace

void read_cgroup(const fs::path& root, Readings& out) {
  const std::string memberships = text_in(root / "proc/self/cgroup");
  const std::vector<fs::path> unified = groups_for(root, memberships, "");
  for (const auto& [controller, read] :
       {std::pair("memory", &read_memory_group), std::pair("cpu", &read_cpu_group)}) {
    if (const auto old = groups_for(root, memberships, controller);
        !old.empty() || !unified.empty()) {
      read(old.empty() ? unified : old, !old.empty(), out);
    }
  }
  for (const std::string resource : {"cpu", "memory", "io"}) {
    const std::string text = unified.empty() ? "" : text_in(unified[0] / (resource + ".pressure"));
    const std::string_view some = line_after(text, "some ");
    out.add_rate("cgroup/" + resource + "_pressure_percent",
                 number_at(some.substr(some.rfind('=') + 1)), 1e-4);
  }
}

void read_host(const fs::path& root, Readings& out) {
  const std::string text = text_in(root / "proc/stat");
  if (const auto words = words_in(line_after(text, "cpu ")); words.size() >= 8) {
    // User, nice, system, idle, waiting for I/O, two kinds of interrupt, and stolen.
    std::array<double, 8> ticks{};
    double all = 0;
    for (std::size_t i = 0; i < ticks.size(); ++i) {
      all += ticks[i] = number_at(words[i]).value_or(0);
    }
    out.add_share("machine/busy_percent", all - ticks[3] - ticks[4], all);
    out.add_share("machine/steal_percent", ticks[7], all);
  }
  out.add("machine/available_bytes",
          times(number_after(text_in(root / "proc/meminfo"), "MemAvailable:"), 1024));
  read_network(root, out);
}

}  // namespace ringscribe::detail

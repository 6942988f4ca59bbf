#include "machine/family.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <system_error>

#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

/// The numbers in a folder of /proc.
std::vector<int> ids_in(const std::string& folder) {
  std::vector<int> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (const Number id = number_at(entry->path().filename().native())) {
      ids.push_back(static_cast<int>(*id));
    }
  }
  return ids;
}

/// The fields of /proc/N/stat, by their numbers in proc(5). Empty if the process has gone.
std::vector<double> status_of_process(int process) {
  const std::string text = text_in("/proc/" + std::to_string(process) + "/stat");
  std::vector<double> fields(3);
  // The name before that may hold anything.
  for (const std::string_view word : words_in(std::string_view(text).substr(text.rfind(')') + 1))) {
    fields.push_back(number_at(word).value_or(0));
  }
  return fields.size() > 24 ? fields : std::vector<double>();
}

double seconds_in(const rusage& usage) {
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         (static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6);
}

}  // namespace

const std::vector<int>& Family::members() {
  std::map<int, int> earlier = std::exchange(parents_, {});
  std::multimap<int, int> children;
  for (const int process : ids_in("/proc")) {
    if (!parents_.insert(earlier.extract(process)).inserted) {
      const std::vector<double> fields = status_of_process(process);
      if (fields.empty()) {
        continue;
      }
      parents_[process] = static_cast<int>(fields[4]);
    }
    children.emplace(parents_[process], process);
  }
  members_ = {process_id()};
  for (std::size_t next = 0; next < members_.size(); ++next) {
    while (const auto child = children.extract(members_[next])) {
      members_.push_back(child.mapped());
    }
  }
  return members_;
}

bool Family::update(int process, Usage& usage) {
  const std::vector<double> fields = status_of_process(process);
  if (fields.empty()) {
    return false;
  }
  const std::string folder = "/proc/" + std::to_string(process);
  usage.resident_bytes = fields[24] * static_cast<double>(::sysconf(_SC_PAGESIZE));
  usage.minor_faults = fields[10] + fields[11];
  usage.major_faults = fields[12] + fields[13];
  if (const std::string io = text_in(folder + "/io"); !io.empty()) {
    usage.read_bytes = number_after(io, "read_bytes:");
    usage.written_bytes = number_after(io, "write_bytes:");
  }
  usage.seconds = usage.switches = 0;
  if (process == process_id()) {
    for (const int whose : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
      rusage own{};
      ::getrusage(whose, &own);
      usage.seconds += seconds_in(own);
      usage.switches += static_cast<double>(own.ru_nivcsw);
    }
    return true;
  }
  usage.seconds = (fields[14] + fields[15] + fields[16] + fields[17]) /
                  static_cast<double>(::sysconf(_SC_CLK_TCK));
  for (const int thread : ids_in(folder + "/task")) {
    usage.switches += number_after(text_in(folder + "/task/" + std::to_string(thread) + "/status"),
                                   "nonvoluntary_ctxt_switches:")
                          .value_or(0);
  }
  return true;
}

void Family::read(Readings& out) {
  // One that goes meanwhile may be in neither its own numbers nor its parent's, and its whole life
  // would then seem to fall into the next second.
  const auto update_all = [this] {
    std::map<int, Usage> earlier = std::exchange(known_, {});
    bool all_there = true;
    for (const int process : members()) {
      all_there = update(process, known_[process] = earlier[process]) && all_there;
    }
    return all_there;
  };
  for (int tries = 3; !update_all();) {
    if (--tries == 0) {
      return;
    }
  }
  const auto total = [this](auto member) {
    Number sum;
    for (const auto& [process, usage] : known_) {
      if (const Number one = usage.*member) {
        sum = sum.value_or(0) + *one;
      }
    }
    return sum;
  };
  out.add("processes", static_cast<double>(known_.size()));
  out.add("rss_bytes", total(&Usage::resident_bytes));
  out.add_rate("cpu_percent", total(&Usage::seconds), 100);
  out.add_rate("minor_faults_per_second", total(&Usage::minor_faults));
  out.add_rate("major_faults_per_second", total(&Usage::major_faults));
  out.add_rate("involuntary_switches_per_second", total(&Usage::switches));
  out.add_rate("read_bytes_per_second", total(&Usage::read_bytes));
  out.add_rate("write_bytes_per_second", total(&Usage::written_bytes));
}

}  // namespace ringscribe::detail

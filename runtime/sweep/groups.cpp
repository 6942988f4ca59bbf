#include "sweep/groups.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "base/utf8.hpp"
#include "sweep/parts.hpp"

namespace ringscribe::detail {
namespace {

NameSet hparam_names(const Sweep& sweep) {
  NameSet names;
  for (const auto& [title, name] : hparam_columns(sweep)) {
    names.insert(name);
  }
  return names;
}

/// Whether repetitions of one thing may differ in it.
bool tells_repetitions_apart(std::string name) {
  std::ranges::transform(name, name.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? c | 32 : c; });
  return std::ranges::any_of(
             std::array{"seed", "repet", "repeat", "trial", "run", "_dir", "date", "timestamp"},
             [&name](const char* piece) { return name.find(piece) != std::string::npos; }) ||
         name == "rep";
}

}  // namespace

std::map<Measure, std::vector<std::size_t>> runs_by_measure(const Sweep& sweep) {
  std::vector<std::size_t> runs = sweep.counted();
  std::ranges::sort(runs, {},
                    [&](std::size_t run) { return std::pair(sweep.runs[run].found.given, run); });
  std::map<Measure, std::vector<std::size_t>> by_measure;
  for (const std::size_t run : runs) {
    for (const auto& [tag, curve] : sweep.runs[run].curves) {
      by_measure[{tag, sweep.runs[run].part}].push_back(run);
    }
  }
  return by_measure;
}

GroupBy checked_grouping(const Sweep& sweep, GroupBy group_by) {
  if (!group_by) {
    return group_by;
  }
  const NameSet names = hparam_names(sweep);
  for (const std::string& name : *group_by) {
    if (name == "run" && !names.contains(name)) {
      return std::nullopt;
    }
    if (name != "path" && !names.contains(name)) {
      throw std::invalid_argument("ringscribe: " + no_match_text("hyperparameter", name, names));
    }
  }
  return group_by;
}

GroupBy usual_grouping(const Sweep& sweep) {
  std::map<std::size_t, std::vector<std::size_t>> by_path;
  NameSet wholes;
  for (const std::size_t index : sweep.counted()) {
    if (const SweepRun& run = sweep.runs[index]; !run.curves.empty()) {
      if (wholes.insert(run.whole).second) {
        by_path[run.found.given].push_back(index);
      }
    }
  }
  const bool are_repetitions = std::ranges::all_of(
      by_path, [&sweep](const auto& path) { return !differing_setting(sweep, path.second); });
  return by_path.size() > 1 && wholes.size() > by_path.size() && are_repetitions
             ? GroupBy({std::string(by_path_name)})
             : std::nullopt;
}

std::vector<RunGroup> groups_of(Sweep& sweep, std::span<const std::size_t> runs,
                                const GroupBy& group_by) {
  std::vector<RunGroup> groups;
  std::map<std::vector<std::string>, std::size_t> places;
  for (const std::size_t index : runs) {
    const SweepRun& run = sweep.runs[index];
    if (!group_by) {
      groups.push_back({{{"run", run.found.name}}, {index}});
      continue;
    }
    const Hparams& hparams = sweep.hparams_of(run);
    RunGroup group;
    std::vector<std::string> key;
    for (const std::string& name : *group_by) {
      const auto found = hparams.find(name);
      auto value = found != hparams.end() ? std::optional(found->second) : std::nullopt;
      const bool is_path = name == by_path_name || (name == "path" && !value);
      value = is_path ? sweep.path_names.at(run.found.given) : value;
      key.push_back(value ? key_of(*value) : "");
      group.key.emplace_back(is_path ? "path" : name, value);
    }
    const auto [place, is_new] = places.emplace(std::move(key), groups.size());
    if (is_new) {
      groups.push_back(std::move(group));
    }
    groups[place->second].runs.push_back(index);
  }
  for (const RunGroup& group : groups) {
    if (group.runs.size() > 1) {
      note_doubtful_seeds(sweep, group.runs);
    }
  }
  return groups;
}

NameSet differing_in(const Sweep& sweep, std::span<const std::size_t> runs) {
  std::map<std::string, std::map<std::string, std::size_t>> counts;
  for (const std::size_t run : runs) {
    for (const auto& [name, value] : sweep.hparams_of(sweep.runs[run])) {
      ++counts[name][key_of(value)];
    }
  }
  NameSet names;
  for (const auto& [name, values] : counts) {
    if (values.begin()->second != runs.size()) {
      names.insert(name);
    }
  }
  return names;
}

std::optional<std::string> differing_setting(const Sweep& sweep,
                                             std::span<const std::size_t> runs) {
  const NameSet names = differing_in(sweep, runs);
  const auto found = std::ranges::find_if_not(names, tells_repetitions_apart);
  return found != names.end() ? std::optional(*found) : std::nullopt;
}

std::int64_t usual_bin(const Sweep& sweep, const std::string& tag,
                       std::span<const std::size_t> runs) {
  std::vector<const StepSpacing*> spacings;
  for (const std::size_t run : runs) {
    spacings.push_back(&sweep.runs[run].curves.at(tag).spacing);
  }
  return StepSpacing::bin_for(spacings);
}

void note_runs_without(Sweep& sweep, const std::string& tag) {
  std::map<std::string, bool> has_it;
  for (const std::size_t index : sweep.counted()) {
    has_it[sweep.runs[index].whole] |= sweep.runs[index].curves.contains(tag);
  }
  std::erase_if(has_it, [](const auto& one) { return one.second; });
  if (!has_it.empty()) {
    sweep.add_note("left out " + count_text(has_it.size(), "run") + " with no scalar " +
                   quote(tag) + (has_it.size() == 1 ? ": " : ", such as ") +
                   quote_path(has_it.begin()->first));
  }
}

void require_curves(Sweep& sweep, NameFilter& runs, NameFilter& tags) {
  const std::vector<std::size_t> counted = sweep.counted();
  const std::vector<std::string> complaints = complaints_of(runs, tags, !counted.empty());
  if (std::ranges::all_of(counted,
                          [&](std::size_t run) { return sweep.runs[run].curves.empty(); })) {
    std::string message;
    for (const std::string& complaint : complaints) {
      message += (message.empty() ? "" : "; ") + complaint;
    }
    const char* const otherwise =
        tags.selects_all() ? "the runs have no scalars" : "the selected tags are not scalars";
    throw std::invalid_argument("ringscribe: " + (message.empty() ? otherwise : message));
  }
  sweep.notes.insert(sweep.notes.end(), complaints.begin(), complaints.end());
}

}  // namespace ringscribe::detail

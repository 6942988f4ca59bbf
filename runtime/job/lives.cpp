#include "job/lives.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

namespace ringscribe::detail {
namespace {

using Role = Place::Role;
using Joining = Place::Joining;

/// Ranks that were started together, or one writer with no rank.
struct Launch {
  [[nodiscard]] const Place& first() const { return sessions.front()->place; }
  [[nodiscard]] bool can_take(const Place& place) const {
    return place.has_rank() && place.world_size == first().world_size &&
           !ranks.contains(place.rank);
  }
  void add(Session& session) {
    sessions.push_back(&session);
    ranks.insert(session.place.rank);
    has_run = has_run || session.in_run || session.place.found_run_free || session.place.resumed ||
              session.is_old();
  }
  /// A process that has only inherited a rank's variables must not end the life of the job.
  [[nodiscard]] bool counts() const {
    return has_run || !first().has_rank() || std::cmp_equal(ranks.size(), first().world_size);
  }

  std::vector<Session*> sessions = {};
  std::set<std::int64_t> ranks = {};
  bool has_run = false;
};

/// A rank that finds the run free begins a group, and those that find it taken join one.
std::vector<Launch> groups_of(const std::vector<Session*>& roots) {
  std::vector<Launch> groups;
  std::map<std::tuple<std::uint64_t, std::int64_t, std::int64_t>, std::size_t> of_process;
  std::size_t holder = 0;
  for (Session* const session : roots) {
    const Place& place = session->place;
    const auto process = std::tuple(place.process, place.rank, place.world_size);
    std::size_t index = groups.size();
    if (const auto known = of_process.find(process);
        known != of_process.end() && place.has_rank() && known->second >= holder) {
      index = known->second;
    } else if (!groups.empty() && !place.found_run_free && !session->is_old()) {
      // Where an earlier launch still has the run, a new one is already gathering beside it.
      const bool gathering = groups.back().sessions.size() > 1 || groups.back().has_run;
      if (groups[holder].can_take(place) && !(gathering && groups.back().can_take(place))) {
        index = holder;
      } else if (groups.back().can_take(place)) {
        index = groups.size() - 1;
      }
    }
    if (index == groups.size()) {
      groups.emplace_back();
    }
    groups[index].add(*session);
    holder = place.found_run_free ? index : holder;
    of_process[process] = index;
  }
  return groups;
}

/// Ranks may come one after another, so groups with no rank in common are one launch.
std::vector<Launch> launches_of(const std::vector<Session*>& roots) {
  std::vector<Launch> launches;
  for (Launch& group : groups_of(roots)) {
    const auto fits = [&](const Session* one) { return launches.back().can_take(one->place); };
    if (!launches.empty() && std::ranges::all_of(group.sessions, fits)) {
      std::ranges::for_each(group.sessions, [&](Session* one) { launches.back().add(*one); });
    } else {
      launches.push_back(std::move(group));
    }
  }
  return launches;
}

bool joins(const Session& session, Joining joining, bool in_line) {
  const bool kept_apart = session.is_old() || session.place.joining == Joining::none;
  return session.in_run || joining == Joining::all ||
         (!kept_apart && (joining == Joining::named || (joining == Joining::usual && in_line)));
}

/// Format 2 marked no parent's files, but the first was made just after it was opened.
const Session* parent_of(const Place& child, const std::vector<Session*>& by_time) {
  const auto found = std::ranges::lower_bound(by_time, child.parent_opened, {},
                                              [](const Session* one) { return one->place.opened; });
  const bool same = found != by_time.end() && (*found)->place.opened < child.opened &&
                    ((*found)->place.opened == child.parent_opened || (*found)->unmarked);
  return same ? *found : nullptr;
}

/// `line` is the name of a sub-run, or empty for the run's own.
void assign_launches(const std::string& line, const std::vector<Session*>& of_line) {
  for (const Launch& launch : launches_of(of_line)) {
    for (Session* const session : launch.sessions) {
      session->counts = session->counts && launch.counts();
      Author& author = session->author;
      author.life = launch.first().opened;
      if (!line.empty()) {
        author.line = std::hash<std::string>()(line) | 1U;
        author.family = author.line + (2 * static_cast<std::uint64_t>(session->place.rank));
        author.outlives = true;
      }
    }
  }
}

/// Gives a life to each session that has that of another.
void follow_others(const std::vector<Session*>& by_time) {
  double latest = 0;
  for (Session* const session : by_time) {
    Author& author = session->author;
    if (session->place.role == Role::combined) {
      author.life = latest;
    } else if (session->place.role == Role::child && !session->in_run) {
      const Session* const parent = session->parent = parent_of(session->place, by_time);
      author.life = author.born = session->place.parent_opened;
      if (parent != nullptr) {
        session->counts = session->counts && parent->counts;
        author = parent->author;
        author.session = session->place.session();
        author.number = session->place.number;
      }
    } else if (author.outlives && session->place.parent_opened != 0) {
      author.line = 0;
      author.life = latest;
    }
    latest = session->counts && author.line == 0 ? std::max(latest, author.life) : latest;
  }
}

}  // namespace

Author author_of(const Place& place) {
  const std::uint64_t family =
      place.has_rank() ? place.process + static_cast<std::uint64_t>(place.rank) : place.session();
  return {.session = place.session(),
          .life = place.opened,
          .family = family,
          .born = place.opened,
          .number = place.has_rank() ? place.rank : -1};
}

void assign_lives(Sessions& sessions, Joining joining, const std::string& name) {
  std::vector<Session*> by_time;
  by_time.reserve(sessions.size());
  for (auto& [id, session] : sessions) {
    by_time.push_back(&session);
  }
  std::ranges::sort(by_time, {}, [](const Session* one) {
    return std::pair(one->place.opened, one->place.session());
  });

  std::map<std::string, std::vector<Session*>> roots;
  for (Session* const session : by_time) {
    const Place& place = session->place;
    const double life = session->author.life;
    session->author = author_of(place);
    session->author.life = session->overlap_known ? life : place.opened;
    session->author.number = session->in_run ? session->author.number : place.number;
    const bool in_line = session->in_run || place.sub_run.empty() || place.sub_run == name;
    session->counts = joins(*session, joining, in_line);
    if (!session->unmarked && place.role != Role::combined &&
        (session->in_run || place.role != Role::child)) {
      roots[in_line ? "" : place.sub_run].push_back(session);
    }
  }
  for (const auto& [line, of_line] : roots) {
    assign_launches(line, of_line);
  }
  follow_others(by_time);
}

}  // namespace ringscribe::detail

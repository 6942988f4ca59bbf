#include "enqueue/thread_scopes.hpp"

#include <algorithm>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

#include "enqueue/rule.hpp"
#include "os/process.hpp"

namespace ringscribe::detail {
namespace {

/// Searches from the end, since most scopes end in the order opposite to their opening.
template <class Scopes>
auto find_scope(Scopes& scopes, std::uint64_t number) {
  const auto found = std::find_if(scopes.rbegin(), scopes.rend(),
                                  [number](const auto& scope) { return scope.number == number; });
  return found != scopes.rend() ? std::prev(found.base()) : scopes.end();
}

}  // namespace

void extend_prefix(std::string& prefix, std::string_view name) {
  if (!name.empty()) {
    prefix.append(name).append(name.ends_with('/') ? "" : "/");
  }
}

/// The live threads that have scopes. A fork holds `mutex`.
struct ThreadScopes::Threads {
  std::mutex mutex;
  std::unordered_map<std::uint64_t, ThreadScopes*> by_number;
  std::uint64_t made = 0;
};

ThreadScopes::Threads& ThreadScopes::threads() {
  static Threads* const instance = [] {
    on_fork([] { threads().mutex.lock(); }, [] { threads().mutex.unlock(); },
            [] {
              std::erase_if(threads().by_number, [](const auto& entry) {
                return &entry.second->cache_ != &thread_cache;
              });
              threads().mutex.unlock();
            });
    return new Threads;
  }();
  return *instance;
}

ThreadScopes::ThreadScopes() {
  // Enough that ordinary scopes never allocate.
  rules_.reserve(16);
  names_.reserve(16);
  prefix_.reserve(256);
  const std::scoped_lock lock(threads().mutex);
  thread_ = ++threads().made;
  threads().by_number.emplace(thread_, this);
}

ThreadScopes::~ThreadScopes() { leave(); }

void ThreadScopes::leave() const noexcept {
  const std::scoped_lock lock(threads().mutex);
  threads().by_number.erase(thread_);
}

ScopeId ThreadScopes::open_rule(const Rule& rule) {
  rules_.push_back({++opened_, &rule});
  RuleAccess::enter(&rule);
  return {thread_, opened_};
}

ScopeId ThreadScopes::open_name(std::string_view name) {
  catch_up();
  const std::size_t outer = prefix_.size();
  extend_prefix(prefix_, name);
  names_.push_back({++opened_, prefix_.size() - outer});
  thread_cache.has_name_prefix = !prefix_.empty();
  return {thread_, opened_};
}

ScopeId ThreadScopes::open_default(Writer writer, std::optional<DefaultStep> step) {
  catch_up();
  OpenDefault& scope = defaults_.emplace_back(OpenDefault{++opened_, {}, {}});
  scope.outer_writer = std::exchange(default_writer_, std::move(writer));
  if (step) {
    scope.outer_step = std::exchange(default_step_, *std::move(step));
  }
  return {thread_, opened_};
}

void ThreadScopes::end(ThreadScopes* own, ScopeId id) noexcept {
  if (own == nullptr || own->thread_ != id.thread) {
    end_elsewhere(id);
    return;
  }
  // The notes come first, since the scope that is in force next may have ended elsewhere.
  const bool was_default = find_scope(own->defaults_, id.number) != own->defaults_.end();
  {
    const InUse use(*own);
    own->end_here(id.number);
  }
  if (was_default) {
    own->release_replaced();
  }
}

void ThreadScopes::end_elsewhere(ScopeId id) noexcept {
  // Returns what `visit` does, or 0 if the owner has ended.
  const auto with_owner = [id](auto visit) -> std::uint64_t {
    const std::scoped_lock lock(threads().mutex);
    const auto found = threads().by_number.find(id.thread);
    return found != threads().by_number.end() ? visit(*found->second) : 0;
  };
  with_owner([id](ThreadScopes& owner) {
    owner.notes_.push_back(id.number);
    std::atomic_ref(owner.cache_.ended_elsewhere)
        .store(InlineRule::must_ask, std::memory_order_relaxed);
    return 0U;
  });
  fence_all_threads();
  const auto uses = [](const ThreadScopes& owner) { return owner.uses_.get(); };
  for (const std::uint64_t seen = with_owner(uses); seen % 2 == 1 && with_owner(uses) == seen;) {
    std::this_thread::yield();
  }
}

void ThreadScopes::catch_up() {
  if (scopes_ended_elsewhere(thread_cache) != 0) [[unlikely]] {
    const InUse use(*this);
  }
}

[[gnu::noinline]] void ThreadScopes::read_notes() {
  std::vector<std::uint64_t> notes;
  {
    const std::scoped_lock lock(threads().mutex);
    notes.swap(notes_);
    std::atomic_ref(cache_.ended_elsewhere).store(0, std::memory_order_relaxed);
  }
  // All the ended rules go before the next one is looked at, because their memory is gone.
  std::erase_if(rules_, [&notes](const OpenRule& one) {
    return std::ranges::find(notes, one.number) != notes.end();
  });
  RuleAccess::enter(rules_.empty() ? nullptr : rules_.back().rule);
  for (const std::uint64_t number : notes) {
    end_here(number);
  }
}

void ThreadScopes::end_here(std::uint64_t number) {
  if (const auto rule = find_scope(rules_, number); rule != rules_.end()) {
    rules_.erase(rule);
    RuleAccess::enter(rules_.empty() ? nullptr : rules_.back().rule);
  } else if (const auto name = find_scope(names_, number); name != names_.end()) {
    end_name(name);
  } else if (const auto scope = find_scope(defaults_, number); scope != defaults_.end()) {
    end_default(scope);
  }
}

void ThreadScopes::end_name(std::vector<OpenName>::iterator name) {
  std::size_t start = prefix_.size();
  for (auto later = name; later != names_.end(); ++later) {
    start -= later->length;
  }
  prefix_.erase(start, name->length);
  names_.erase(name);
  thread_cache.has_name_prefix = !prefix_.empty();
}

void ThreadScopes::end_default(std::vector<OpenDefault>::iterator scope) {
  OpenDefault ended = std::move(*scope);
  const auto later = defaults_.erase(scope);
  // A later scope that is still open will restore what this one would have.
  Writer& writer = later != defaults_.end() ? later->outer_writer : default_writer_;
  replaced_.push_back(std::exchange(writer, std::move(ended.outer_writer)));
  if (!ended.outer_step) {
    return;
  }
  DefaultStep* step = &default_step_;
  for (auto next = later; next != defaults_.end() && step == &default_step_; ++next) {
    if (std::optional<DefaultStep>& outer = next->outer_step) {
      step = &*outer;
    }
  }
  std::swap(*step, *ended.outer_step);
}

const std::string& ThreadScopes::prefix() {
  catch_up();
  return prefix_;
}

std::optional<std::int64_t> ThreadScopes::read_step() {
  const InUse use(*this);
  return default_step_.read();
}

void ThreadScopes::set_step(DefaultStep step) {
  catch_up();
  default_step_ = std::move(step);
}

const Writer& ThreadScopes::default_writer() {
  catch_up();
  release_replaced();
  return default_writer_;
}

void ThreadScopes::set_default_writer(Writer writer) {
  catch_up();
  replaced_.push_back(std::exchange(default_writer_, std::move(writer)));
  release_replaced();
}

const Writer& ThreadScopes::pin_default_writer() {
  catch_up();
  ++pins_;
  return default_writer_;
}

void ThreadScopes::unpin_default_writer() {
  --pins_;
  release_replaced();
}

void ThreadScopes::release_replaced() {
  while (pins_ == 0 && !replaced_.empty()) {
    // Taken out first, because the last handle of a writer runs users' code.
    const Writer last = std::move(replaced_.back());
    replaced_.pop_back();
  }
}

}  // namespace ringscribe::detail

#include <utility>

#include "enqueue/thread_state.hpp"
#include "handles/worker_name.hpp"
#include "ringscribe/summary.hpp"

namespace ringscribe {
namespace {

detail::ThreadScopes& scopes() { return detail::ThreadState::get().scopes; }

void end_scope(detail::ScopeId id) noexcept {
  detail::ThreadState* const thread = detail::thread_cache.state;
  detail::ThreadScopes::end(thread != nullptr ? &thread->scopes : nullptr, id);
}

}  // namespace

const Writer& default_writer() { return scopes().default_writer(); }

void set_step(DefaultStep step) { scopes().set_step(std::move(step)); }

std::optional<std::int64_t> get_step() { return scopes().read_step(); }

void set_thread_name(std::string_view name) {
  detail::check_worker_name("thread", name);
  detail::ThreadState::get().set_name(name);
}

void Writer::set_as_default() const { scopes().set_default_writer(*this); }

detail::DefaultInUse::DefaultInUse() : writer_(&scopes().pin_default_writer()) {}

detail::DefaultInUse::~DefaultInUse() { thread_cache.state->scopes.unpin_default_writer(); }

DefaultScope Writer::as_default() const { return {*this, std::nullopt}; }

DefaultScope Writer::as_default(DefaultStep step) const {
  return {*this, std::optional<DefaultStep>(std::in_place, std::move(step))};
}

DefaultScope::DefaultScope(Writer writer, std::optional<DefaultStep> step)
    : writer_(std::move(writer)), id_(scopes().open_default(writer_, std::move(step))) {}

DefaultScope::~DefaultScope() {
  writer_.request_flush();
  end_scope(id_);
}

NameScope::NameScope(std::string_view name) : id_(scopes().open_name(name)) {}

NameScope::~NameScope() { end_scope(id_); }

RecordIf::RecordIf(Rule rule) noexcept : rule_(std::move(rule)), id_(scopes().open_rule(rule_)) {}

RecordIf::~RecordIf() { end_scope(id_); }

}  // namespace ringscribe

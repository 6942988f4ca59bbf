#include <stdexcept>
#include <utility>

#include "base/utf8.hpp"
#include "enqueue/thread_state.hpp"
#include "ringscribe/summary.hpp"

namespace ringscribe {

using detail::ThreadState;

const Writer& default_writer() { return ThreadState::get().default_writer; }

void set_step(DefaultStep step) { ThreadState::get().default_step = std::move(step); }

std::optional<std::int64_t> get_step() { return ThreadState::get().default_step.read(); }

void set_thread_name(std::string_view name) {
  if (name.size() > 256 || !detail::is_utf8(name)) {
    throw std::invalid_argument("ringscribe: the thread name " + detail::quote(name) +
                                " is not UTF-8 of at most 256 bytes");
  }
  ThreadState::get().set_name(name);
}

void Writer::set_as_default() const {
  ThreadState& thread = ThreadState::get();
  Writer replaced = std::exchange(thread.default_writer, Writer(*this));
  if (thread.default_uses != 0) {
    thread.replaced_defaults.push_back(std::move(replaced));
  }
}

detail::DefaultInUse::DefaultInUse() : writer_(&ThreadState::get().default_writer) {
  ++thread_cache.state->default_uses;
}

detail::DefaultInUse::~DefaultInUse() {
  ThreadState& thread = *thread_cache.state;
  if (--thread.default_uses == 0 && !thread.replaced_defaults.empty()) {
    std::exchange(thread.replaced_defaults, {});
  }
}

DefaultScope Writer::as_default() const { return {*this, std::nullopt}; }

DefaultScope Writer::as_default(DefaultStep step) const {
  return {*this, std::optional<DefaultStep>(std::in_place, std::move(step))};
}

DefaultScope::DefaultScope(Writer writer, std::optional<DefaultStep> step)
    : writer_(std::move(writer)),
      outer_writer_(std::exchange(ThreadState::get().default_writer, writer_)) {
  if (step) {
    outer_step_.emplace(std::exchange(ThreadState::get().default_step, *std::move(step)));
  }
}

DefaultScope::~DefaultScope() {
  writer_.request_flush();
  ThreadState& thread = ThreadState::get();
  std::swap(thread.default_writer, outer_writer_);
  if (outer_step_) {
    std::swap(thread.default_step, *outer_step_);
  }
}

NameScope::NameScope(std::string_view name)
    : outer_length_(ThreadState::get().name_prefix().size()) {
  ThreadState::get().extend_name_prefix(name);
}

NameScope::~NameScope() { ThreadState::get().cut_name_prefix(outer_length_); }

}  // namespace ringscribe

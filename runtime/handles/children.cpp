#include "handles/children.hpp"

#include <stdexcept>
#include <system_error>

#include "curve/declaration.hpp"
#include "enqueue/admit.hpp"
#include "handles/fork_succession.hpp"
#include "handles/ranks.hpp"
#include "handles/registry.hpp"
#include "handles/runtime_access.hpp"
#include "workers.pb.h"

namespace ringscribe::detail {
namespace {

/// The one whose directory is `writer.directory()`. Null for a disabled writer.
const WriterState* present_state(const Writer& writer) {
  WriterHead* const head = WriterAccess::head(writer);
  const WriterState* const current = current_state(head);
  return current != nullptr || head == nullptr ? current : &state_of(*head);
}

}  // namespace

bool copy_is_child(FileSystem& files, const std::filesystem::path& run, std::string_view name) {
  try {
    return !name.empty() || started_as_worker() || files.is_locked(run);
  } catch (const std::system_error&) {
    return false;  // Opening the run reports what is wrong with it.
  }
}

std::filesystem::path directory_of_child(const std::filesystem::path& run, std::string_view name) {
  return place_child(run, name, unnamed_child, -1, 0).wish.wanted;
}

Writer open_child(const Runtime& runtime, const std::filesystem::path& run,
                  const WriterOptions& options, std::string_view name, std::int64_t number,
                  double parent_opened) {
  return open_placed(runtime, options,
                     place_child(run, name, unnamed_child, number, parent_opened));
}

Writer open_part(const Writer& whole, const WriterOptions& options, const std::string& name,
                 bool is_trial, std::shared_ptr<Life> life) {
  const WriterState* const state = open_state(WriterAccess::head(whole));
  if (state == nullptr) {
    return {};
  }
  Placement placement = place_part(*state, name);
  placement.place.trial = is_trial;
  placement.life = std::move(life);
  WriterOptions own = options;
  own.upload.root = state->options.upload.root;
  return open_placed(RuntimeAccess::adopt(executor_of(*state)), own, placement);
}

std::shared_ptr<Life> life_of(const Writer& writer) {
  const WriterState* const state = present_state(writer);
  return state != nullptr ? state->life : nullptr;
}

double opening_time(const Writer& writer) {
  WriterHead* const head = WriterAccess::head(writer);
  return head != nullptr ? state_of(*head).place.opened : 0;
}

std::string declarations_of(const Writer& writer) {
  wire::Declarations all;
  if (const WriterState* const state = present_state(writer)) {
    for (const Series* const series : state->series.declared()) {
      if (series->kind == Kind::scalar || series->kind == Kind::histogram) {
        write_declaration({series->tag, series->kind, series->options_or_plain(), series->caption},
                          *all.add_series());
      }
    }
  }
  return all.SerializeAsString();
}

void declare_all(const Writer& writer, std::string_view declarations) {
  wire::Declarations all;
  if (!all.ParseFromArray(declarations.data(), static_cast<int>(declarations.size()))) {
    throw std::invalid_argument(
        "ringscribe: the series of a writer that was handed over are damaged");
  }
  if (WriterState* const state = open_state(WriterAccess::head(writer))) {
    for (const wire::Declaration& given : all.series()) {
      if (const auto series = read_declaration(given)) {
        state->series.declare(series->tag, series->kind, series->options, series->caption);
      }
    }
  }
}

}  // namespace ringscribe::detail

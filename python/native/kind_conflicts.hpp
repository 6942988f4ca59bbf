#pragma once

// torch and TensorFlow let a program reuse a tag for another kind of summary, which TensorBoard
// then cannot show. Raising would end a training run, so their interfaces give such calls another
// tag.

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "interpreter.hpp"
#include "summaries/raw.hpp"

namespace ringscribe::python {

/// Returns the series of `tag`. If that tag has another kind, it returns the series of
/// `<tag>/<kind>`, and warns the first time. Needs the GIL.
inline detail::Series& retag_on_kind_conflict(detail::SeriesTable& table, std::string_view tag,
                                              Kind kind, const detail::Caption& caption = {}) {
  detail::Series* const owner = table.find(tag);  // NOLINT(misc-const-correctness): it is returned
  if (owner == nullptr || owner->kind == kind) [[likely]] {
    return owner != nullptr ? *owner : table.declare(tag, kind, {}, caption);
  }
  const std::string name(detail::kind_name(kind));
  const std::string other = std::string(tag) + '/' + name;
  const bool first = table.find(other) == nullptr;
  detail::Series& series = retag_on_kind_conflict(table, other, kind, caption);
  if (first) {
    const std::string message = "ringscribe: the tag " + detail::quote(tag) + " holds " +
                                std::string(detail::kind_name(owner->kind)) +
                                " summaries, so its " + name + " summaries go to " +
                                detail::quote(other);
    if (parked_at_exit([&] { return PyErr_WarnEx(PyExc_RuntimeWarning, message.c_str(), 2); }) !=
        0) {
      throw nb::python_error();
    }
  }
  return series;
}

inline detail::Call admit_retagging(detail::WriterHead* writer, std::string_view tag, Kind kind,
                                    const Step& step, const detail::Caption& caption = {}) {
  detail::WriterState* const state = detail::open_state(writer);
  if (state == nullptr) {
    return {};
  }
  return detail::admit(writer, &retag_on_kind_conflict(state->series, tag, kind, caption), nullptr,
                       step);
}

inline void retag_values(const detail::Call& call, wire::Summary& summary) {
  detail::SeriesTable& table = detail::state_of(call).series;
  for (wire::Value& value : *summary.mutable_values()) {
    value.set_tag(retag_on_kind_conflict(table, value.tag(), detail::kind_of(value, table)).tag);
  }
}

}  // namespace ringscribe::python

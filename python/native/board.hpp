#pragma once

// What `_board/` serves. It lets in one thread at a time.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "arguments.hpp"
#include "program/console.hpp"
#include "program/program.hpp"
#include "sweeps.hpp"
#include "view/board.hpp"

namespace ringscribe::python {

class BoundBoard {
 public:
  explicit BoundBoard(const nb::list& paths) : board_(paths_in(paths)) {}

  bool refresh() {
    const WithoutGil unlocked;
    program::Progress progress("reading", std::exchange(is_new_, false));
    return board_.refresh(reporter(progress));
  }

  /// The name, the version and the first wall time of each.
  [[nodiscard]] nb::list runs() const {
    nb::list runs;
    for (const auto& [name, view] : board_.runs()) {
      runs.append(nb::make_tuple(to_bytes(name), view->version(), view->began()));
    }
    return runs;
  }

  /// The name, whether it is a scalar, the description and the last point of each that has points.
  [[nodiscard]] nb::list tags(const nb::bytes& run) const {
    nb::list tags;
    for (const auto& [tag, curve, successor] : view_named(run).curves().all()) {
      if (const auto last = curve.last()) {
        tags.append(nb::make_tuple(tag, curve.kind == Kind::scalar, to_bytes(curve.description),
                                   to_point(curve, *last)));
      }
    }
    return tags;
  }

  [[nodiscard]] nb::list points(const nb::bytes& run, const std::string& tag, std::int64_t first,
                                std::int64_t last) const {
    const detail::RunView& view = view_named(run);
    const StepRange steps{first, last};
    const detail::ThinnedCurve* curve = view.curves().all().find(tag);
    detail::ThinnedCurves slice;
    if (curve != nullptr && !curve->has_all_of(steps)) {
      const WithoutGil unlocked;
      slice = view.slice(tag, steps);
      curve = slice.all().find(tag);
    }
    nb::list points;
    for (const Sample& sample : curve != nullptr ? curve->chosen() : std::vector<Sample>()) {
      if (steps.holds(sample.step) || !detail::facts_of(curve->kind).makes_curve) {
        points.append(to_point(*curve, sample));
      }
    }
    return points;
  }

  nb::list bands(const std::vector<std::string>& group_by, std::int64_t first, std::int64_t last) {
    std::vector<detail::Band> bands;
    {
      const WithoutGil unlocked;
      program::Progress progress("grouping");
      const detail::ReportHandler report = reporter(progress);
      const detail::TreeEvents tree(board_.paths(), {.skip_damage = true});
      detail::Sweep sweep = read_sweep(tree, {[](std::string_view) { return true; }}, report);
      bands = read_bands(sweep, {.group_by = group_by, .steps = {first, last}}, report);
      std::ranges::for_each(sweep.notes, [this](const std::string& note) { tell_once(note); });
    }
    return to_curves(bands);
  }

 private:
  using Sample = detail::ThinnedCurve::Sample;

  static std::vector<std::filesystem::path> paths_in(const nb::list& given) {
    const std::vector<std::string> names = to_strings(given);
    return {names.begin(), names.end()};
  }

  /// A scalar's step, wall time and value. Any other kind has its step and its event.
  static nb::tuple to_point(const detail::ThinnedCurve& curve, const Sample& sample) {
    return curve.kind == Kind::scalar
               ? nb::make_tuple(sample.step, std::bit_cast<double>(sample.position), sample.value)
               : nb::make_tuple(sample.step, to_bytes(curve.event_at(sample)));
  }

  [[nodiscard]] const detail::RunView& view_named(const nb::bytes& run) const {
    return *board_.runs().at(std::string(view_of(run)));
  }

  void tell_once(const std::string& message) {
    if (told_.insert(message).second) {
      program::complain(message);
    }
  }

  detail::ReportHandler reporter(program::Progress& progress) {
    return [this, &progress, bytes = std::uint64_t{0}](const detail::JobReport& report) mutable {
      if (report.notice && report.notice->cause != ReadNotice::Cause::torn_tail) {
        tell_once(report.notice->message);
      }
      progress.show(bytes += report.bytes_read);
    };
  }

  detail::Board board_;
  detail::NameSet told_;
  bool is_new_ = true;
};

inline std::string serve_board(const program::BoardCommand& command) {
  const WithGil locked;
  nb::list paths;
  for (const std::filesystem::path& path : command.paths) {
    paths.append(to_bytes(path.native()));
  }
  return nb::cast<std::string>(
      call_python(imports.serve_board, paths, to_message(command.host), nb::cast(command.port)));
}

inline void bind_board(nb::module_& module) {
  nb::class_<BoundBoard>(module, "Board")
      .def(nb::init<const nb::list&>())
      .def("refresh", &BoundBoard::refresh)
      .def("runs", &BoundBoard::runs)
      .def("tags", &BoundBoard::tags)
      .def("points", &BoundBoard::points)
      .def("bands", &BoundBoard::bands);
  module.def("serve_boards_by", [](nb::object serve) {
    imports.serve_board = serve.release();
    program::serve_boards_by(serve_board);
  });
}

}  // namespace ringscribe::python

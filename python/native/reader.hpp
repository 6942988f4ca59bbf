#pragma once

// The reader. `_reader.py` gives it its public form, and lets in one thread at a time.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "errors.hpp"
#include "kinds.hpp"
#include "program/selection.hpp"
#include "read/tag_map.hpp"
#include "ringscribe/reader.hpp"

namespace ringscribe::python {

class BoundReader {
 public:
  /// Empty lists of patterns select all.
  BoundReader(const nb::bytes& path, const nb::list& runs, const nb::list& tags, bool skip_damage,
              bool follow, bool apply_restarts, bool raw)
      : tag_patterns_(to_strings(tags)), look_again_(follow) {
    ReadOptions options{
        .skip_damage = skip_damage, .follow = follow, .apply_restarts = apply_restarts, .raw = raw};
    options.on_notice = [this](const ReadNotice& notice) { notices_.push_back(notice); };
    options.run_filter = [patterns = to_strings(runs)](std::string_view run) {
      return program::matches(patterns, run);
    };
    const std::filesystem::path place = to_path(path);
    const WithoutGil unlocked;
    reader_.emplace(place, std::move(options));
  }
  ~BoundReader() = default;
  BoundReader(const BoundReader&) = delete;
  BoundReader& operator=(const BoundReader&) = delete;

  /// The fields of the next event, with its selected values. None at the end.
  nb::object next() {
    const Event* const event = [this] {
      const WithoutGil unlocked;
      return advance();
    }();
    if (event == nullptr) {
      return nb::none();
    }
    nb::list values;
    for (const EventValue& value : event->values) {
      if (curve_of(*event, value).selected) {
        values.append(nb::make_tuple(value.tag, detail::kind_name(value.kind),
                                     to_message(value.plugin), value.number,
                                     to_bytes(value.bytes)));
      }
    }
    return nb::make_tuple(to_bytes(event->run), event->step, event->wall_time, values,
                          event->restart, event->from_preview, to_bytes(event->bytes));
  }

  /// Reads on for a short while, and keeps the scalars. False at the end.
  bool gather_scalars() {
    constexpr std::uint64_t portion = std::uint64_t{4} << 20;
    const WithoutGil unlocked;
    for (const auto until = reader().bytes_read() + portion; reader().bytes_read() < until;) {
      const Event* const event = advance();
      if (event == nullptr) {
        return false;
      }
      for (const EventValue& value : event->values) {
        if (value.kind == Kind::scalar && value.number) {
          if (const Curve& curve = curve_of(*event, value); curve.selected) {
            rows_.push_back({curve.index, event->step, event->wall_time, *value.number});
          }
        }
      }
    }
    return true;
  }

  /// The bytes of the rows kept, and the run and the tag of each curve that they refer to.
  nb::tuple take_scalars() {
    const std::vector<Row> rows = std::exchange(rows_, {});
    nb::list names;
    for (const auto& [run, tag] : curve_names_) {
      names.append(nb::make_tuple(to_bytes(run), tag));
    }
    return nb::make_tuple(nb::bytes(rows.data(), rows.size() * sizeof(Row)), names);
  }

  nb::list take_notices() {
    constexpr std::array causes{"torn_tail", "damage", "missing_archive", "shed_media"};
    nb::list taken;
    for (const ReadNotice& notice : std::exchange(notices_, {})) {
      taken.append(nb::make_tuple(causes.at(static_cast<std::size_t>(notice.cause)),
                                  to_bytes(notice.file.native()), notice.offset,
                                  to_message(notice.message)));
    }
    return taken;
  }

  nb::list runs() {
    nb::list names;
    for (const std::string& run : reader().runs()) {
      names.append(to_bytes(run));
    }
    return names;
  }

 private:
  /// As `_ROW` in `_reader.py`.
  struct Row {
    std::int64_t curve;
    std::int64_t step;
    double wall_time;
    double value;
  };

  struct Curve {
    std::int64_t index = -1;
    bool selected = false;
  };

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor sets it
  Reader& reader() { return *reader_; }

  const Event* advance() {
    const Event* const event = reader().next();
    return event == nullptr && std::exchange(look_again_, false) ? reader().next() : event;
  }

  const Curve& curve_of(const Event& event, const EventValue& value) {
    Curve& curve = detail::entry_of(detail::entry_of(curves_, event.run), value.tag);
    if (curve.index < 0) {
      curve = {std::ssize(curve_names_), program::matches(tag_patterns_, value.tag)};
      curve_names_.emplace_back(event.run, value.tag);
    }
    return curve;
  }

  std::vector<std::string> tag_patterns_;
  /// A follower's first sweep has only the runs that there were when it was made.
  bool look_again_;
  std::vector<ReadNotice> notices_;
  /// By run, and then by tag.
  detail::TagMap<detail::TagMap<Curve>> curves_;
  std::vector<std::pair<std::string, std::string>> curve_names_;
  std::vector<Row> rows_;
  std::optional<Reader> reader_;
};

inline void bind_reader(nb::module_& module) {
  const nb::exception<DamagedFile> damaged(module, "DamagedFile", PyExc_OSError);
  damaged.attr("__doc__") =
      "Names a file and an offset. Reading on starts at the next good record.";
  nb::class_<BoundReader>(module, "Reader")
      .def(nb::init<const nb::bytes&, const nb::list&, const nb::list&, bool, bool, bool, bool>())
      .def("next", &BoundReader::next)
      .def("gather_scalars", &BoundReader::gather_scalars)
      .def("take_scalars", &BoundReader::take_scalars)
      .def("take_notices", &BoundReader::take_notices)
      .def("runs", &BoundReader::runs);
  module.def(
      "media_files", [](std::string_view kind, std::string_view plugin, const nb::bytes& value) {
        nb::list files;
        for (const MediaFile& file :
             media_files({.kind = to_kind(kind), .plugin = plugin, .bytes = view_of(value)})) {
          files.append(nb::make_tuple(file.extension, to_bytes(file.bytes)));
        }
        return files;
      });
}

}  // namespace ringscribe::python

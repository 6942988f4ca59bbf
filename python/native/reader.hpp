#pragma once

// The reader. `_reading/reader.py` gives it its public form, and lets in one thread at a time.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"
#include "errors.hpp"
#include "kinds.hpp"
#include "query/exact_names.hpp"
#include "query/name_filter.hpp"
#include "query/parallel_jobs.hpp"
#include "query/scalar_table.hpp"
#include "query/tree_events.hpp"
#include "ringscribe/reader.hpp"
#include "scalar_columns.hpp"
#include "sweeps.hpp"

namespace ringscribe::python {

class BoundReader {
 public:
  /// More folders that are parts, or nothing if none is.
  using Parts = std::optional<std::vector<std::string>>;

  /// Empty lists of patterns select all.
  BoundReader(const nb::list& paths, const nb::list& runs, const nb::list& tags, bool skip_damage,
              bool follow, bool apply_restarts, bool raw, std::int64_t first, std::int64_t last)
      : runs_("run", to_strings(runs)), tags_("tag", to_strings(tags)), look_again_(follow) {
    ReadOptions options{.skip_damage = skip_damage,
                        .follow = follow,
                        .apply_restarts = apply_restarts,
                        .raw = raw,
                        .steps = {first, last}};
    options.on_notice = [this](const ReadNotice& notice) { notices_.push_back(notice); };
    options.run_filter = std::ref(runs_);
    add_table();
    const std::vector<std::string> names = to_strings(paths);
    const std::vector<std::filesystem::path> places(names.begin(), names.end());
    const WithoutGil unlocked;
    prefer_exact_names(places, options.steps, runs_, tags_);
    reader_.emplace(
        places, std::move(options),
        detail::ReadRules{.counts = [this](std::string_view tag, Kind) { return tags_(tag); }});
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
      if (tables_.front().selects(event->run, value.tag)) {
        values.append(nb::make_tuple(value.tag, detail::kind_name(value.kind),
                                     to_message(value.plugin), value.number,
                                     to_bytes(value.bytes)));
      }
    }
    return nb::make_tuple(to_bytes(event->run), event->step, event->wall_time, values,
                          event->restart, event->from_preview, to_bytes(event->bytes), event->draft,
                          event->replaces);
  }

  /// Reads on for a short while, and keeps the scalars. False at the end.
  bool gather_scalars() {
    const WithoutGil unlocked;
    return tables_.front().gather(reader()) || std::exchange(look_again_, false);
  }

  /// Gathers all the scalars of a new reader, several runs at a time. Every few megabytes it lets
  /// signal handlers run, and gives the notices to `note`. Only `take_scalars` may follow.
  void gather_all_scalars(nb::handle note) {
    read_all(note, [this](const detail::ReportHandler& on_report) {
      const std::size_t runs = reader().runs().size();
      while (tables_.size() < runs) {
        add_table();
      }
      detail::run_jobs(runs, std::bind_front(&BoundReader::gather_run, this), on_report);
    });
  }

  // These five read the whole tree in the same way, and leave the reader where it was. Each gives
  // its result and a list of notes.

  nb::tuple hparams(nb::handle note) {
    const detail::Sweep sweep = descriptions(note);
    return nb::make_tuple(to_hparam_tables(sweep), to_messages(sweep.notes));
  }

  nb::tuple provenance(nb::handle note) {
    return nb::make_tuple(to_lives(descriptions(note)), nb::list());
  }

  nb::tuple compare(nb::handle note, const detail::GroupBy& group_by, std::size_t last,
                    std::optional<bool> lowest_is_best, const Parts& parts) {
    detail::Comparison comparison;
    read_all(note, [&](const detail::ReportHandler& on_report) {
      comparison = detail::compare_runs(
          reader(), runs_, tags_, {group_by, last, lowest_is_best, rules_of(parts)}, on_report);
    });
    for (const detail::ComparedTag& tag : comparison.tags) {
      if (!tag.lowest_is_best && tag.groups.size() > 1 && tags_.names(tag.tag)) {
        comparison.sweep.notes.push_back("the name " + detail::quote(tag.title()) +
                                         " does not tell which way is best, so the highest is "
                                         "first: give best=\"max\" or \"min\"");
      }
    }
    return nb::make_tuple(to_rows(comparison), to_messages(comparison.sweep.notes));
  }

  nb::tuple bands(nb::handle note, const detail::GroupBy& group_by, std::int64_t bin,
                  std::size_t most_points, const Parts& parts) {
    detail::Sweep sweep;
    std::vector<detail::Band> bands;
    read_all(note, [&](const detail::ReportHandler& on_report) {
      sweep = detail::read_sweep(reader(), {.selects = std::ref(tags_), .parts = rules_of(parts)},
                                 on_report);
      detail::require_curves(sweep, runs_, tags_);
      bands = read_bands(sweep, {group_by, bin, most_points}, on_report);
    });
    return nb::make_tuple(to_curves(bands), to_messages(sweep.notes));
  }

  nb::tuple buckets(nb::handle note, const detail::GroupBy& group_by, const std::string& tag) {
    std::vector<std::string> notes;
    std::vector<detail::PooledBuckets> pools;
    read_all(note, [&](const detail::ReportHandler& on_report) {
      pools = pool_buckets(reader(), tag, group_by, notes, on_report);
    });
    nb::list found;
    for (detail::PooledBuckets& pool : pools) {
      found.append(nb::make_tuple(to_settings(pool.group.key), pool.group.runs.size(),
                                  std::move(pool.total)));
    }
    return nb::make_tuple(found, to_messages(notes));
  }

  /// Of the patterns that have matched nothing so far.
  nb::list complaints() {
    return to_messages(detail::complaints_of(runs_, tags_, !reader().runs().empty()));
  }

  std::vector<std::size_t> take_drafts() { return tables_.front().take_drafts(); }

  nb::tuple take_scalars(nb::handle empty) { return ScalarColumns::take(tables_, empty); }

  nb::list take_notices() {
    constexpr std::array causes{"torn_tail", "damage",       "missing_archive", "shed_media",
                                "abandoned", "missing_part", "lfs_pointer"};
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
    for (const detail::FoundRun& run : reader().runs()) {
      names.append(to_bytes(run.name));
    }
    return names;
  }

 private:
  static detail::PartRules rules_of(const Parts& parts) {
    return {parts.value_or(std::vector<std::string>()), !parts};
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor sets it
  detail::TreeEvents& reader() { return *reader_; }

  /// Calls `read` without the GIL, with a handler for its reports.
  void read_all(nb::handle note, const std::function<void(const detail::ReportHandler&)>& read) {
    const WithoutGil unlocked;
    const auto pause = [&] {
      const WithGil locked;
      if (parked_at_exit(PyErr_CheckSignals) != 0) {
        throw nb::python_error();
      }
      call_python(note, take_notices());
    };
    reader().tell_of_search();
    std::uint64_t since_pause = 0;
    read([&](const detail::JobReport& report) {
      if (report.notice) {
        notices_.push_back(*report.notice);
      }
      since_pause += report.bytes_read;
      if (since_pause >= detail::bytes_between_reports) {
        since_pause = 0;
        pause();
      }
    });
    pause();
  }

  const Event* advance() {
    const Event* const event = reader().next();
    return event == nullptr && std::exchange(look_again_, false) ? reader().next() : event;
  }

  detail::Sweep descriptions(nb::handle note) {
    detail::Sweep sweep;
    read_all(note, [&](const detail::ReportHandler& on_report) {
      sweep = detail::read_sweep(reader(), {}, on_report);
    });
    return sweep;
  }

  void add_table() { tables_.emplace_back(std::ref(tags_)); }

  void gather_run(std::size_t run, const detail::ReportHandler& report) {
    ReadOptions options = reader().options();
    options.on_notice = detail::notices_to(report);
    detail::TreeEvents events(reader().runs()[run], std::move(options),
                              {reader().rules().counts, true, detail::bytes_to(report)});
    tables_[run].gather_run(events, report);
  }

  detail::NameFilter runs_;
  detail::NameFilter tags_;
  /// A follower's first sweep has only the runs that there were when it was made.
  bool look_again_;
  std::vector<ReadNotice> notices_;
  /// One, unless runs are read at the same time. Each of those has its own.
  std::deque<detail::ScalarTable> tables_;
  std::optional<detail::TreeEvents> reader_;
};

inline void bind_reader(nb::module_& module) {
  const nb::exception<DamagedFile> damaged(module, "DamagedFile", PyExc_OSError);
  damaged.attr("__doc__") =
      "Names a file and an offset. Reading on starts at the next good record.";
  bind_pooled_buckets(module);
  nb::class_<BoundReader>(module, "Reader")
      .def(nb::init<const nb::list&, const nb::list&, const nb::list&, bool, bool, bool, bool,
                    std::int64_t, std::int64_t>())
      .def("next", &BoundReader::next)
      .def("gather_scalars", &BoundReader::gather_scalars)
      .def("gather_all_scalars", &BoundReader::gather_all_scalars)
      .def("take_scalars", &BoundReader::take_scalars)
      .def("take_drafts", &BoundReader::take_drafts)
      .def("hparams", &BoundReader::hparams)
      .def("provenance", &BoundReader::provenance)
      .def("compare", &BoundReader::compare, nb::arg(), nb::arg().none(), nb::arg(),
           nb::arg().none(), nb::arg().none())
      .def("buckets", &BoundReader::buckets, nb::arg(), nb::arg().none(), nb::arg())
      .def("bands", &BoundReader::bands, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("complaints", &BoundReader::complaints)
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

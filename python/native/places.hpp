#pragma once

// Opening a writer, finding out where it writes, and handing it to another process.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "enqueue/admit.hpp"
#include "enqueue/worker.hpp"
#include "format/file_names.hpp"
#include "format/record.hpp"
#include "handles/children.hpp"
#include "handles/placement.hpp"
#include "handles/ranks.hpp"
#include "handles/runtime_access.hpp"
#include "job/finish.hpp"
#include "os/file_system.hpp"
#include "os/waiting.hpp"
#include "ringscribe/detail/load.hpp"
#include "storage/run_directory.hpp"
#include "workers.pb.h"
#include "writer.hpp"

namespace ringscribe::python {

/// Empty until a writer has been opened with it. The next one is then of the same life.
struct BoundLife {
  std::shared_ptr<detail::Life> life;
};

/// Does nothing if the writer has been opened. No signal handler runs between that check and the
/// opening, so a handler may finish an opening that it has interrupted.
template <class Open>
void open_once(BoundWriter& self, const Rule& rule, nb::dict keywords, const Open& open) {
  Keywords given_options(std::move(keywords));
  given_options.read("defer", self.defers);
  const auto options = writer_options(std::move(given_options), rule, self.notices);
  if (self.target.enabled()) {
    return;
  }
  self.target = [&] {
    const detail::UninterruptedWaits uninterrupted;
    const WithoutGil unlocked;
    return open(options);
  }();
}

inline void open_run(BoundWriter& self, const Rule& rule, nb::dict keywords,
                     const nb::bytes& directory, const Runtime* runtime, BoundLife& past) {
  open_once(self, rule, std::move(keywords),
            [&, path = to_path(directory), life = past.life](const WriterOptions& options) {
              return detail::open_in_life(runtime != nullptr ? *runtime : default_runtime(), path,
                                          options, life);
            });
  past.life = detail::life_of(self.target);
}

/// For a worker of the run in `directory`.
inline void open_child(BoundWriter& self, const Rule& rule, nb::dict keywords,
                       const nb::bytes& directory, const Runtime* runtime, const std::string& name,
                       std::int64_t number, double parent_opened) {
  open_once(self, rule, std::move(keywords),
            [&, path = to_path(directory)](const WriterOptions& options) {
              return detail::open_child(runtime != nullptr ? *runtime : default_runtime(), path,
                                        options, name, number, parent_opened);
            });
}

inline void open_part(BoundWriter& self, const Rule& rule, nb::dict keywords,
                      const BoundWriter& whole, const nb::bytes& name, bool is_trial,
                      BoundLife& past) {
  open_once(self, rule, std::move(keywords),
            [&, path = std::string(view_of(name)), life = past.life](const WriterOptions& options) {
              return detail::open_part(whole.target, options, path, is_trial, life);
            });
  past.life = detail::life_of(self.target);
}

/// The sub-runs of `add_scalars` that a directory has.
inline nb::list keys_in(const nb::bytes& directory) {
  detail::FileSystem files;
  nb::list keys;
  for (const auto& [part, place] : detail::parts_in(files, to_path(directory))) {
    if (!place.trial) {
      keys.append(to_bytes(part));
    }
  }
  return keys;
}

/// The directory that shows the writer's curves, which for a rank is the job's, and the world size.
inline nb::tuple job_of(const BoundWriter& self) {
  const detail::WriterState& state = detail::state_of(*detail::WriterAccess::head(self.target));
  const bool joins = state.place.role == detail::Place::Role::rank &&
                     state.place.joining != detail::Place::Joining::none;
  const auto run = joins ? state.directory->path().parent_path() : self.target.directory();
  return nb::make_tuple(to_bytes(run.native()), state.place.world_size);
}

/// Whether the bytes are the start of an event file of a rank in a sub-run, or of a child.
inline bool begins_file_of_worker(const nb::bytes& head) {
  const std::string_view bytes = view_of(head);
  detail::EventParser parser;
  if (bytes.size() < detail::record_header_size ||
      !parser
           .parse(
               bytes.substr(detail::record_header_size, detail::load<std::uint64_t>(bytes.data())))
           .empty()) {
    return false;
  }
  const detail::Place place = detail::place_in(parser.workers.mark.value_or(""));
  return place.is_worker() && place.sub_run.empty() && place.part.empty();
}

inline void finish_job(const nb::bytes& run) {
  const std::filesystem::path path = to_path(run);
  const WithoutGil unlocked;
  detail::finish_job(*detail::local_file_system(), path, {});
}

inline void set_process_facts(const std::optional<std::pair<std::int64_t, std::int64_t>>& rank,
                              int parent) {
  detail::set_process_facts(rank ? std::optional(Rank{rank->first, rank->second}) : std::nullopt,
                            parent);
}

/// The directory that a writer with these options would ask for. None if it would be disabled.
inline nb::object wanted_directory(const nb::bytes& directory, nb::dict keywords) {
  const auto options = writer_options(Keywords(std::move(keywords)), Rule(), nullptr);
  const auto found =
      detail::place_writer(*detail::local_file_system(), to_path(directory), options);
  return found ? nb::object(to_bytes(found->wish.wanted.native())) : nb::none();
}

/// Where the next call would be written. In a forked child, this opens the child's sub-run.
inline nb::bytes next_directory(BoundWriter& self) {
  if (!is_closed(self)) {
    detail::open_state(detail::WriterAccess::head(self.target));
  }
  return to_bytes(self.target.directory().native());
}

/// The directory of the process that opened the writer, even in a forked child.
inline nb::bytes first_directory(const BoundWriter& self) {
  detail::WriterHead* const head = detail::WriterAccess::head(self.target);
  return to_bytes(head != nullptr ? detail::state_of(*head).directory->path().native() : "");
}

/// Declares as many of the series as it can, and returns what was wrong with the others.
inline std::vector<std::string> declare_each(const BoundWriter& self, const nb::bytes& serialized) {
  const auto all = parse_message<wire::Declarations>(view_of(serialized));
  std::vector<std::string> problems;
  for (const wire::Declaration& series : all.series()) {
    wire::Declarations one;
    *one.add_series() = series;
    try {
      detail::declare_all(self.target, one.SerializeAsString());
    } catch (const std::invalid_argument& error) {
      problems.emplace_back(error.what());
    }
  }
  return problems;
}

/// A worker's number and its own step. For any other writer they are -1 and None.
inline nb::tuple number_and_step(const BoundWriter& self) {
  const detail::Worker* const worker = detail::worker_of(detail::WriterAccess::head(self.target));
  return worker != nullptr ? nb::make_tuple(worker->number, worker->own_step())
                           : nb::make_tuple(-1, nb::none());
}

inline nb::dict keywords_of(const Runtime& runtime) {
  const RuntimeOptions& options = detail::RuntimeAccess::executor(runtime)->options;
  nb::dict keywords;
  keywords["ring_bytes"] = options.ring_bytes;
  keywords["payload_bytes"] = options.payload_bytes;
  keywords["encoder_threads"] = options.encoder_threads;
  nb::list cpus;
  for (const int cpu : options.threads.cpus) {
    cpus.append(cpu);
  }
  keywords["cpus"] = nb::tuple(cpus);
  keywords["nice"] = options.threads.nice ? nb::cast(*options.threads.nice) : nb::none();
  return keywords;
}

/// Takes `item` out of the list `table[key]`, and that out of the table if it is then empty. This
/// is one step for Python, so that neither a signal handler nor a thread can come in between.
inline void unlist(const nb::dict& table, const nb::bytes& key, nb::handle item) {
  PyObject* const items = PyDict_GetItem(table.ptr(), key.ptr());
  const Py_ssize_t count = items != nullptr ? PyList_Size(items) : 0;
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (PyList_GetItem(items, i) == item.ptr()) {
      count == 1 ? PyDict_DelItem(table.ptr(), key.ptr()) : PySequence_DelItem(items, i);
      return;
    }
  }
}

inline void bind_places(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<BoundLife>(module, "Life").def(nb::init<>());
  nb::borrow<nb::class_<BoundWriter>>(nb::type<BoundWriter>())
      .def("open", open_run, any, any, any, any, any)
      .def("open_child", open_child, any, any, any, any, any, any, any)
      .def("open_part", open_part)
      .def("job", job_of)
      .def("next_directory", next_directory)
      .def("first_directory", first_directory)
      .def("declarations",
           [](const BoundWriter& self) { return to_bytes(detail::declarations_of(self.target)); })
      .def("opening_time",
           [](const BoundWriter& self) { return detail::opening_time(self.target); })
      .def("declare", declare_each)
      .def("number_and_step", number_and_step);
  module.def("wanted_directory", wanted_directory)
      .def("copy_is_child",
           [](const nb::bytes& run, const std::string& name) {
             return detail::copy_is_child(*detail::local_file_system(), to_path(run), name);
           })
      .def("directory_of_child",
           [](const nb::bytes& run, const std::string& name) {
             return to_bytes(detail::directory_of_child(to_path(run), name).native());
           })
      .def("has_fellow_ranks",
           [] {
             const auto rank = detail::rank_if_sound();
             return rank && rank->world_size > 1;
           })
      .def("finish_job", finish_job)
      .def("begins_file_of_worker", begins_file_of_worker)
      .def("keys_in", keys_in)
      .def("set_process_facts", set_process_facts, any, any)
      .def("keywords_of", keywords_of)
      .def("unlist", unlist);
}

}  // namespace ringscribe::python

#include <algorithm>
#include <string>
#include <system_error>

#include "base/utf8.hpp"
#include "job/finish.hpp"
#include "job/outcome.hpp"
#include "program/selection.hpp"

namespace ringscribe::program {
namespace {

/// `label` goes before what it prints.
bool combine_job(const std::filesystem::path& path, const std::string& label) {
  detail::FileSystem files;
  const std::string run = detail::quote_path(path.native());
  const auto info = files.info(path);
  if (!info) {
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                            "cannot read " + run);
  }
  if (info->type != detail::FileInfo::Type::directory) {
    throw BadUsage("combine takes a run's directory, which has its workers' sub-runs in it");
  }
  bool sound = true;
  const detail::FinishReport report = detail::finish_job(
      files, path,
      {.joining = detail::Place::Joining::all, .on_warning = [&sound](const std::string& warning) {
         complain(warning);
         sound = false;
       }});
  if (report.taken) {
    throw std::runtime_error(run + " has a live writer: wait until it has ended");
  }
  const auto is_copied_worker = [&](const std::string& name) {
    detail::RunIndex index(files, path / name);
    const auto place = detail::outcome_of(index).place;
    return place && place->folded_above;
  };
  if (report.workers == 0 && report.events == 0 &&
      std::ranges::none_of(report.passed_by, is_copied_worker)) {
    throw std::runtime_error(
        run + " has no sub-runs of workers" +
        (report.passed_by.empty()
             ? ""
             : ". " + detail::quote(*report.passed_by.begin()) +
                   " was not written as a worker, or by an older release: try ringscribe merge"));
  }
  if (report.alive != 0) {
    complain(std::to_string(report.alive) +
             " of the workers are still running, so the last steps may lack values: run this again "
             "when they have ended");
  }
  std::string line = label + count_text(report.workers, "sub-run") + ": ";
  line +=
      report.events == 0 ? "nothing to add" : "added " + std::to_string(report.events) + " events";
  print(line + '\n');
  return sound;
}

}  // namespace

bool combine(const Arguments& arguments) {
  bool sound = true;
  for (const std::filesystem::path& path : arguments.paths) {
    const bool several = arguments.paths.size() > 1;
    try {
      sound = combine_job(path, several ? detail::printable(path.native()) + ": " : "") && sound;
    } catch (const BadUsage&) {
      throw;
    } catch (const std::runtime_error& error) {
      complain(error.what());
      sound = false;
    }
  }
  return sound;
}

}  // namespace ringscribe::program

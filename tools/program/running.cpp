#include "program/running.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "format/file_names.hpp"
#include "program/console.hpp"
#include "program/program.hpp"

namespace ringscribe::program {
namespace {

int (*url_server)(const UrlCommand&) = nullptr;

bool names_url(const std::filesystem::path& path) { return detail::is_url(path.native()); }

void drop_file_scheme(std::filesystem::path& path) {
  if (constexpr std::string_view scheme = "file://"; path.native().starts_with(scheme)) {
    path = path.native().substr(scheme.size());
  }
}

UrlCommand as_upload(const Arguments& arguments) {
  UrlCommand job{UrlCommand::Use::upload, arguments.paths, {}};
  if (!arguments.output.empty()) {
    if (names_url(arguments.paths.front())) {
      throw BadUsage("upload takes a URL, or a spool and then a URL");
    }
    job.paths.push_back(arguments.output);
  }
  return job;
}

UrlCommand on_copies(Command command, Arguments arguments) {
  if (command == compact) {
    throw BadUsage("compact takes no URL, because it replaces files");
  }
  for (std::filesystem::path* const output : {&arguments.output, &arguments.media}) {
    if (names_url(*output)) {
      throw BadUsage("the output must be a local path");
    }
    *output = output->empty() ? *output : absolute(*output);
  }
  UrlCommand job{UrlCommand::Use::read, arguments.paths, [=](auto paths) mutable {
                   arguments.paths = std::move(paths);
                   return exit_status([&] { return command(arguments) ? 0 : 1; });
                 }};
  if (command == tail || command == watch || command == board) {
    job.use = UrlCommand::Use::follow;
  } else if (command == combine) {
    job.use = UrlCommand::Use::extend;
  }
  return job;
}

int run_and_report(const std::function<int()>& work) {
  try {
    return work();
  } catch (const BadUsage& error) {
    complain(std::string(error.what()) + "; see ringscribe --help");
    return 2;
  } catch (const Regression& error) {
    complain(error.what());
    return 3;
  } catch (const ClosedPipe&) {
    throw;
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}

}  // namespace

void serve_urls_by(int (*serve)(const UrlCommand&)) noexcept { url_server = serve; }

int run_command(Command command, Arguments arguments) {
  std::ranges::for_each(arguments.paths, drop_file_scheme);
  drop_file_scheme(arguments.output);
  drop_file_scheme(arguments.media);
  if (std::ranges::none_of(arguments.paths, names_url) && !names_url(arguments.output) &&
      !names_url(arguments.media)) {
    return command(arguments) ? 0 : 1;
  }
  if (url_server == nullptr) {
    throw BadUsage("only the ringscribe that comes with the Python package takes URLs");
  }
  return url_server(command == upload ? as_upload(arguments) : on_copies(command, arguments));
}

int exit_status(const std::function<int()>& work) {
  int status = 0;
  try {
    status = run_and_report(work);
    flush_output();
    return status;
  } catch (const ClosedPipe&) {
    return status;
  } catch (const std::exception& error) {
    complain(error.what());
    return 1;
  }
}

}  // namespace ringscribe::program

#include <algorithm>
#include <exception>
#include <memory>
#include <string>
#include <system_error>

#include "base/escape.hpp"
#include "base/utf8.hpp"
#include "enqueue/admit.hpp"
#include "enqueue/payload.hpp"
#include "executor/executor.hpp"
#include "format/events.hpp"
#include "format/kinds.hpp"
#include "os/process.hpp"
#include "ringscribe/writer.hpp"
#include "storage/artifact_versions.hpp"
#include "storage/run_directory.hpp"
#include "storage/side_files.hpp"

namespace ringscribe {
namespace {

namespace fs = std::filesystem;
using detail::Encoding;
using detail::escape_markup;

struct Artifact {
  std::string name;
  fs::path source;
  ArtifactOptions options;
  /// From the run directory to the artifact's versions.
  fs::path folder = fs::path("artifacts") / detail::escape_file_name(name);
  fs::path file_name = detail::hide_from_tensorboard(source.filename());
};

std::string listing(const Artifact& artifact, const std::string& version,
                    const detail::Copied& copied) {
  std::string aliases;
  for (const std::string& alias : artifact.options.aliases) {
    aliases += (aliases.empty() ? "" : ", ") + alias;
  }
  std::string table =
      "| Name | Version | Type | Aliases | Files | Bytes | Path |\n|-|-|-|-|-|-|-|\n|";
  for (const std::string& cell :
       {artifact.name, version, artifact.options.type, aliases, std::to_string(copied.files),
        std::to_string(copied.bytes), (artifact.folder / version / artifact.file_name).native()}) {
    table += ' ' + escape_markup(cell) + " |";
  }
  return table;
}

const fs::path& hold_run(detail::RunDirectory& directory) {
  const detail::SignalsBlocked blocked;  // A flush from a handler would wait for its lock.
  const fs::path& run = directory.hold().path;
  directory.check_room();
  return run;
}

/// A copy of an artifact inside the run, which is not a version yet.
struct ArtifactCopy {
  ArtifactCopy(const Artifact& artifact, detail::FileSystem& files, const fs::path& run)
      : staged(files, run / artifact.folder) {
    files.create_directories(staged.path());
    // A source that holds the run must not be copied into itself.
    copied = files.copy(artifact.source, staged.path() / artifact.file_name, run);
  }

  detail::Staged staged;
  detail::Copied copied;
};

/// A writer does this for one copy at a time, so versions follow the order of the calls.
void add_version(Encoding& job, const Artifact& artifact, const ArtifactCopy& copy) {
  const auto& [staged, copied] = copy;
  const fs::path& run = job.directory.hold().path;
  const fs::path folder = run / artifact.folder;
  job.files.create_directories(folder);
  job.event.set_step(job.directory.artifact_versions().next(folder));
  const std::string version = detail::ArtifactVersions::name_of(job.event.step());
  staged.publish_or_copy(folder / version);
  job.changed = {run, folder.parent_path(), folder, folder / version, folder / "aliases"};
  for (const fs::path& path : copied.paths) {
    job.changed.push_back(folder / version / path.lexically_relative(staged.path()));
  }
  for (const std::string& alias : artifact.options.aliases) {
    job.files.create_directories(folder / "aliases");
    const fs::path link = folder / "aliases" / detail::escape_file_name(alias);
    if (!detail::replace_link_or_note(job.files, link, fs::path("..") / version)) {
      job.changed.push_back(link);
    }
  }
  wire::Value& value = detail::add_value(job.event, job.tag);
  detail::set_plugin(value, detail::plugin_of(Kind::text));
  detail::set_string(value, listing(artifact, version, copied));
}

/// Whether `inner` is `outer` or lies in it. Both are canonical.
bool contains(const fs::path& outer, const fs::path& inner) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

Artifact checked_artifact(const detail::Call& call, std::string_view name, const fs::path& source,
                          const ArtifactOptions& options) {
  if (std::error_code error; fs::status(source, error).type() == fs::file_type::not_found) {
    detail::refuse(call, "cannot read " + detail::quote(source.native()) + ": " + error.message());
  }
  const fs::path real = fs::canonical(source);
  // A link to a file keeps its own name.
  Artifact artifact{std::string(name), fs::is_directory(real) ? real : fs::absolute(source),
                    options};
  const fs::path run = fs::weakly_canonical(detail::state_of(call).directory->path());
  if (contains(run, real) && contains(real, run / artifact.folder)) {
    detail::refuse(call, detail::quote(source.native()) + " would be copied into itself");
  }
  return artifact;
}

/// Copies the artifact, unless that is to be done later, and returns what is left to do.
detail::Encoder begin_artifact(const detail::WriterState& writer, const Artifact& artifact) {
  if (artifact.options.copy_later) {
    return [artifact](Encoding& job) {
      add_version(job, artifact, {artifact, job.files, hold_run(job.directory)});
    };
  }
  const auto copy = std::make_shared<const ArtifactCopy>(artifact, *writer.executor->files,
                                                         hold_run(*writer.directory));
  return [artifact, copy](Encoding& job) { add_version(job, artifact, *copy); };
}

}  // namespace

bool Writer::artifact(std::string_view name, const fs::path& source,
                      const ArtifactOptions& options) const {
  const auto call =
      detail::admit_unscoped(head_.get(), "artifacts/" + std::string(name), Kind::artifact, 0);
  if (!call) {
    return false;
  }
  detail::Encoder finish;
  try {
    finish = begin_artifact(detail::state_of(call), checked_artifact(call, name, source, options));
  } catch (const std::system_error&) {
    // Failing on an encoder is how a call reaches the handler, the counters and the next flush.
    finish = [error = std::current_exception()](Encoding&) { std::rethrow_exception(error); };
  }
  return detail::enqueue_payload(call, {}, std::move(finish), {.copies_files = true});
}

}  // namespace ringscribe

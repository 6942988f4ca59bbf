#include <algorithm>
#include <string>
#include <system_error>

#include "base/escape.hpp"
#include "base/utf8.hpp"
#include "encode/events.hpp"
#include "encode/kinds.hpp"
#include "enqueue/payload.hpp"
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

/// A writer's copies run one at a time, so versions follow the order of the calls.
void copy_artifact(Encoding& job, const Artifact& artifact) {
  const fs::path& run = job.directory.hold().path;
  job.directory.check_room();
  const fs::path folder = run / artifact.folder;
  const detail::Staged staged(job.files, folder);
  job.files.create_directories(staged.path());
  // A source that holds the run must not be copied into itself.
  const auto copied = job.files.copy(artifact.source, staged.path() / artifact.file_name, run);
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

}  // namespace

bool Writer::artifact(std::string_view name, const fs::path& source,
                      const ArtifactOptions& options) const {
  const auto call =
      detail::admit_unscoped(head_.get(), "artifacts/" + std::string(name), Kind::artifact, 0);
  if (!call) {
    return false;
  }
  std::error_code error;
  const fs::path real = fs::canonical(source, error);
  if (error) {
    detail::refuse(call, "cannot read " + detail::quote(source.native()) + ": " + error.message());
  }
  // A link to a file keeps its own name.
  const Artifact artifact{std::string(name), fs::is_directory(real) ? real : fs::absolute(source),
                          options};
  const fs::path run = fs::weakly_canonical(directory());
  if (contains(run, real) && contains(real, run / artifact.folder)) {
    detail::refuse(call, detail::quote(source.native()) + " would be copied into itself");
  }
  return detail::enqueue_payload(call, {},
                                 [artifact](Encoding& job) { copy_artifact(job, artifact); },
                                 {.copies_files = true});
}

}  // namespace ringscribe

#include "machine/checkout.hpp"

#include <string>
#include <system_error>

#include "machine/readings.hpp"
#include "os/child_output.hpp"

namespace ringscribe::detail {
namespace {

namespace fs = std::filesystem;

std::string first_line_in(const fs::path& path) {
  const std::string text = text_in(path);
  return text.substr(0, text.find('\n'));
}

bool is_commit(std::string_view text) {
  return text.size() >= 40 && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// For a container that has no git, or whose user git does not trust. Returns the commit and the
/// branch.
std::pair<std::string, std::string> head_in_files(const fs::path& top) {
  // A worktree or a submodule has a file that names its folder.
  const std::string link(line_after(text_in(top / ".git"), "gitdir:"));
  const fs::path own = top / (link.empty() ? ".git" : link);
  const fs::path common = own / first_line_in(own / "commondir");
  const std::string head = first_line_in(own / "HEAD");
  const std::string name(line_after(head, "ref:"));
  if (name.empty()) {
    return {head, ""};
  }
  std::string commit = first_line_in(common / name);
  const std::string packed = commit.empty() ? text_in(common / "packed-refs") : "";
  if (const std::size_t end = packed.find(' ' + name + '\n'); end != std::string::npos) {
    const std::size_t start = packed.rfind('\n', end) + 1;
    commit = packed.substr(start, end - start);
  }
  return {commit, std::string(line_after(name, "refs/heads/"))};
}

}  // namespace

Facts facts_of_checkout(fs::path directory) {
  for (std::error_code ignored; !exists(directory / ".git", ignored);
       directory = directory.parent_path()) {
    if (directory == directory.parent_path()) {
      return {};
    }
  }
  constexpr double patience = 10;
  const std::string status = output_of({"git", "--no-optional-locks", "-c", "core.fsmonitor=false",
                                        "-C", directory, "status", "--porcelain=v2", "--branch",
                                        "--no-ahead-behind", "--untracked-files=no"},
                                       1 << 16, patience)
                                 .value_or("");
  std::string commit(line_after(status, "# branch.oid "));
  std::string branch(line_after(status, "# branch.head "));
  const bool has_status = !commit.empty();
  if (!has_status) {
    std::tie(commit, branch) = head_in_files(directory);
  }
  const bool has_changes = !line_after(status, "1 ").empty() || !line_after(status, "2 ").empty() ||
                           !line_after(status, "u ").empty();
  Facts facts{{"repository", directory},
              {"commit", is_commit(commit) ? commit : ""},
              {"branch", branch != "(detached)" ? branch : ""}};
  if (has_status) {
    facts.emplace_back("dirty", has_changes ? "true" : "false");
  }
  return facts;
}

}  // namespace ringscribe::detail

#pragma once

// Files that lie beside a run's events. Readers never see one half written.

#include <filesystem>
#include <string>
#include <string_view>

#include "os/file_system.hpp"

namespace ringscribe::detail {

/// A name in `directory` that no other live process or call has.
std::filesystem::path temporary_in(const std::filesystem::path& directory);

/// Creates or replaces a file, in one step.
void replace_file(FileSystem& files, const std::filesystem::path& path, std::string_view bytes);

/// Creates or replaces a symbolic link, in one step.
void replace_link(FileSystem& files, const std::filesystem::path& link,
                  const std::filesystem::path& target);

/// Empty if there is no such file.
std::string read_if_present(FileSystem& files, const std::filesystem::path& path);

}  // namespace ringscribe::detail

#pragma once

// Whose a spool is: one user's, and one destination's. A file in it names the destination. Spools
// of the first release have none, and belong to the first writer that opens them.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "os/file_system.hpp"
#include "ringscribe/upload.hpp"
#include "upload/destination.hpp"

namespace ringscribe::detail {

inline constexpr std::string_view destination_file = ".ringscribe-destination";

/// Creates the directory that a writer wants as its spool, or throws if it must not have it. It
/// changes nothing in a directory that exists.
void admit_spool(FileSystem& files, const UploadOptions& options,
                 const std::filesystem::path& directory);

/// Makes a spool private, and the destination's. Throws `std::invalid_argument` if it holds files
/// for another.
void own_spool(FileSystem& files, const std::filesystem::path& directory,
               const Destination& destination);

/// Nothing if the spool is the destination's. Otherwise a message that says whose files wait in
/// it, which is empty if none do.
std::optional<std::string> other_claim(FileSystem& files, const std::filesystem::path& directory,
                                       const Destination& destination);

/// For a destination that the user has named for this spool. Its service comes from the
/// surroundings and not from that name, so this throws if it is not the spool's.
void check_service(FileSystem& files, const std::filesystem::path& directory,
                   const Destination& destination);

}  // namespace ringscribe::detail

#pragma once

#include <filesystem>

#include "format/provenance.hpp"

namespace ringscribe::detail {

/// The repository that holds `directory`, its commit and branch, and whether tracked files have
/// changed. Only the last needs git. Empty outside a repository.
Facts facts_of_checkout(std::filesystem::path directory);

}  // namespace ringscribe::detail

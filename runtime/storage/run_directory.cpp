#include "storage/run_claim.hpp"

#include <string>

namespace ringscribe::detail {

RunClaim claim_run(FileSystem& files, const std::filesystem::path& wanted, bool lock) {
  if (!lock) {
    return {wanted, nullptr, files.create_directories(wanted)};
  }
  RunClaim claim;
  for (int number = 1; !claim.lock; ++number) {
    claim.directory = number == 1 ? wanted : wanted / ("writer-" + std::to_string(number));
    const auto created = files.create_directories(claim.directory);
    claim.created.insert(claim.created.end(), created.begin(), created.end());
    claim.lock = files.try_lock(claim.directory);
  }
  return claim;
}

}  // namespace ringscribe::detail

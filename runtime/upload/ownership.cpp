#include "upload/ownership.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/utf8.hpp"
#include "os/private_directory.hpp"
#include "storage/side_files.hpp"
#include "upload/spool.hpp"

namespace ringscribe::detail {
namespace {

/// In its file, a line has the service, and the rest is the location.
struct Address {
  static Address of(const Destination& destination) {
    return {printable(destination.service()), destination.location()};
  }

  static std::optional<Address> read(FileSystem& files, const std::filesystem::path& directory) {
    const std::string text = read_if_present(files, directory / destination_file);
    const std::size_t end = text.find('\n');
    if (end == std::string::npos) {
      return std::nullopt;
    }
    return Address{text.substr(0, end), text.substr(end + 1)};
  }

  [[nodiscard]] std::string describe() const {
    return quote_path(location) + (service.empty() ? "" : " at " + service);
  }

  bool operator==(const Address&) const = default;

  std::string service;
  std::string location;
};

bool holds_files(FileSystem& files, const std::filesystem::path& directory) {
  const SpoolContents contents = list_spool(files, directory);
  return std::ranges::any_of(contents.events, [](const auto& one) { return one.second != 0; }) ||
         !contents.versions.empty() || !contents.aliases.empty() ||
         !contents.embedding_files.empty() || !contents.others.empty();
}

void refuse_if_claimed(FileSystem& files, const std::filesystem::path& directory,
                       const Destination& destination) {
  if (const auto claim = other_claim(files, directory, destination); claim && !claim->empty()) {
    throw std::invalid_argument("ringscribe: " + *claim + ": choose another spool");
  }
}

}  // namespace

void admit_spool(FileSystem& files, const UploadOptions& options,
                 const std::filesystem::path& directory) {
  check_fit_for_spool(files, directory);
  claim_directory(options.root, directory);
  UploadProgress unused;
  refuse_if_claimed(files, directory, {options.store, options.root, directory, unused});
}

void own_spool(FileSystem& files, const std::filesystem::path& directory,
               const Destination& destination) {
  refuse_if_claimed(files, directory, destination);
  enter_spool(files, directory);
  make_private(directory);
  if (const Address address = Address::of(destination);
      Address::read(files, directory) != address) {
    const Staged staged(files, directory);
    staged.write(address.service + '\n' + address.location);
    staged.publish(directory / destination_file);
  }
}

std::optional<std::string> other_claim(FileSystem& files, const std::filesystem::path& directory,
                                       const Destination& destination) {
  const auto owner = Address::read(files, directory);
  const Address wanted = Address::of(destination);
  if (!owner || *owner == wanted) {
    return std::nullopt;
  }
  return holds_files(files, directory)
             ? "the spool " + quote_path(directory.native()) + " holds files for " +
                   owner->describe() + ", which are not sent to " + wanted.describe()
             : "";
}

void check_service(FileSystem& files, const std::filesystem::path& directory,
                   const Destination& destination) {
  const auto owner = Address::read(files, directory);
  const Address wanted = Address::of(destination);
  if (!owner || owner->service == wanted.service) {
    return;
  }
  // A place that needs no service, such as a directory, is all in its name.
  if (owner->location == wanted.location || !(wanted.service.empty() || owner->service.empty())) {
    throw std::invalid_argument(
        "it is for " + owner->describe() + ", and not for " + wanted.describe() +
        ". Choose the writer's endpoint or profile. If the service has moved, remove " +
        quote_path((directory / destination_file).native()));
  }
}

}  // namespace ringscribe::detail

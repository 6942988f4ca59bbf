#include "upload/finish.hpp"

#include <stdexcept>
#include <system_error>

#include "base/utf8.hpp"
#include "os/errors.hpp"
#include "os/private_directory.hpp"
#include "os/process.hpp"
#include "upload/ownership.hpp"
#include "upload/uploader.hpp"

namespace ringscribe {

std::vector<std::string> detail::finish_spool(FileSystem& files,
                                              const std::shared_ptr<Store>& store,
                                              const std::filesystem::path& root,
                                              const IdleSpool& spool, UploadProgress& progress) {
  if (!files.info(spool.directory)) {
    return {};  // It has been deleted since it was found.
  }
  Uploader uploader(files, store, root, spool.directory, progress);
  uploader.send({.sealed_before = spool.sealed_before, .everything = true, .last = true});
  return uploader.side_files().take_warnings();
}

Status finish_upload(const std::filesystem::path& spool, const std::shared_ptr<Store>& store) {
  return detail::finish_spools(spool, store, {});
}

Status detail::finish_spools(const std::filesystem::path& spool,
                             const std::shared_ptr<Store>& store,
                             const std::filesystem::path& top) {
  if (!store) {
    throw std::invalid_argument("ringscribe: finish_upload needs a store");
  }
  const std::string name = quote_path(spool.native());
  try {
    FileSystem files;
    UploadProgress progress;
    const std::filesystem::path root = absolute(spool);
    const auto found = find_spools(files, root, true);
    if (found.idle.empty() && found.busy.empty()) {
      return {std::make_error_code(std::errc::no_such_file_or_directory),
              "there is no spool of an upload in " + name};
    }
    for (const IdleSpool& one : found.idle) {
      claim_directory(top.empty() ? root : top, one.directory);
      check_service(files, one.directory, {store, root, one.directory, progress});
      make_private(one.directory);
    }
    for (const IdleSpool& one : found.idle) {
      for (const std::string& warning : finish_spool(files, store, root, one, progress)) {
        print_diagnostic(warning);
      }
    }
    if (!found.busy.empty()) {
      return {
          std::make_error_code(std::errc::device_or_resource_busy),
          quote_path(found.busy.front().native()) + " has a live writer, which uploads it itself"};
    }
    return {};
  } catch (const std::exception& error) {
    return {code_of(error), "cannot upload " + name + " to " + quote_path(store->location()) +
                                ": " + printable(error.what())};
  }
}

}  // namespace ringscribe

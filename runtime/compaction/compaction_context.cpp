#include "compaction/compaction_context.hpp"

#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "storage/side_files.hpp"

namespace ringscribe::detail {
namespace {

[[noreturn]] void fail_as_changed(FileSystem& files, const std::filesystem::path& path) {
  const std::string name = quote_path(path.native());
  if (!files.info(path)) {
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory),
                            name + " went missing while its run was being compressed");
  }
  throw std::system_error(std::make_error_code(std::errc::resource_unavailable_try_again),
                          name + " changed while it was being compressed");
}

}  // namespace

OpenSegment CompactionContext::present(std::optional<OpenSegment> opened,
                                       const std::string& name) const {
  if (!opened) {
    fail_as_changed(files, path(name));
  }
  return *std::move(opened);
}

void CompactionContext::make(const Product& product,
                             const std::function<void(RecordOutput&)>& write) {
  touched.push_back(product.name);
  const auto source = path(product.source);
  const Staged staged(files, index.directory());
  RecordOutput out(staged.create_like(source), product.gzip);
  write(out);
  out.close();
  if (!product.empty) {
    files.sync(staged.path());
  }
  // This is the last chance to notice that the rename would lose data, or bring back a file that
  // has been deleted.
  if (files.info(source) != product.source_as_read) {
    fail_as_changed(files, source);
  }
  if (!product.needs.empty() && !files.info(path(product.needs))) {
    fail_as_changed(files, path(product.needs));
  }
  staged.publish(path(product.name));
}

}  // namespace ringscribe::detail

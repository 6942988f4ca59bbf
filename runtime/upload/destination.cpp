#include "upload/destination.hpp"

#include <stdexcept>
#include <utility>
#include <vector>

#include "base/utf8.hpp"

namespace ringscribe::detail {
namespace {

constexpr double slowest_bytes_per_second = 256e3;

bool lies_in(const std::filesystem::path& outer, const std::filesystem::path& inner) {
  const std::filesystem::path relative = inner.lexically_relative(outer);
  return !relative.empty() && *relative.begin() != "..";
}

}  // namespace

Destination::Destination(std::shared_ptr<Store> store, const Path& root, const Path& directory,
                         UploadProgress& progress)
    : store_(std::move(store)), progress_(progress) {
  const Path top = canonical(root);
  const Path real = canonical(directory);
  if (!lies_in(top, real)) {
    throw std::invalid_argument("ringscribe: " + quote_path(directory.native()) +
                                " is outside the run that is uploaded to " +
                                quote_path(store_->location()));
  }
  // Lexically, since a look at a mount that is down may never return.
  if (const Path place = Path(store_->location()).lexically_normal();
      lies_in(top, place) || lies_in(root.lexically_normal(), place)) {
    throw std::invalid_argument("ringscribe: the spool " + quote_path(root.native()) +
                                " cannot be uploaded into itself");
  }
  folder_ = real == top ? Path() : real.lexically_relative(top);
}

std::string Destination::location() const {
  const std::string top = store_->location();
  return folder_.empty() ? top : top + (top.ends_with('/') ? "" : "/") + folder_.native();
}

std::set<std::string> Destination::list(const Path& folder) {
  const std::vector<std::string> names = store_->list(name_of(folder));
  progress_.last_answer.store(steady_seconds(), std::memory_order_relaxed);
  return {names.begin(), names.end()};
}

std::vector<std::string> Destination::list_above() {
  return folder_.empty() ? std::vector<std::string>() : store_->list(folder_.parent_path());
}

std::string Destination::get(const Path& object) {
  std::string content = store_->get(name_of(object));
  progress_.last_answer.store(steady_seconds(), std::memory_order_relaxed);
  return content;
}

void Destination::probe() const {
  store_->list(name_of(".ringscribe-nothing"));
  progress_.last_probe.store(steady_seconds(), std::memory_order_relaxed);
}

void Destination::put(const Path& object, const Path& file, std::uint64_t size,
                      std::uint64_t unchanged) {
  const double expected_by =
      steady_seconds() + (static_cast<double>(size) / slowest_bytes_per_second);
  puts_.fetch_add(1, std::memory_order_relaxed);
  progress_.expected_by.store(
      std::max(expected_by, progress_.expected_by.load(std::memory_order_relaxed)),
      std::memory_order_relaxed);
  const auto end = [this] {
    if (puts_.fetch_sub(1, std::memory_order_relaxed) == 1) {
      progress_.expected_by.store(-never, std::memory_order_relaxed);
    }
  };
  try {
    store_->put(name_of(object), file, size, unchanged);
  } catch (const std::exception&) {
    end();
    throw;
  }
  progress_.last_put.store(steady_seconds(), std::memory_order_relaxed);
  progress_.last_answer.store(steady_seconds(), std::memory_order_relaxed);
  end();
}

std::string Destination::name_of(const Path& path) const {
  return path.empty() ? folder_ : folder_ / path;
}

}  // namespace ringscribe::detail

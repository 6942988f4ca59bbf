#include "pipeline/encoding_job.hpp"

#include <limits>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "base/utf8.hpp"
#include "executor/signal_flush.hpp"

namespace ringscribe::detail {

EncodingJob::EncodingJob(std::unique_ptr<Payload> payload, std::string_view tag, std::int64_t step,
                         double wall_time, FileSystem& files, RunDirectory& directory)
    : payload_(std::move(payload)), encoding_{tag, payload_->arrays, event_, files, directory} {
  event_.set_wall_time(wall_time);
  event_.set_step(step);
  encoding_.non_finite = payload_->non_finite;
}

std::uint64_t EncodingJob::non_finite(std::size_t index) const noexcept {
  const std::vector<std::uint64_t>& more = encoding_.more_non_finite;
  if (index == 0) {
    return encoding_.non_finite;
  }
  return index <= more.size() ? more[index - 1] : 0;
}

void EncodingJob::encode() {
  try {
    payload_->encode(encoding_);
    if (event_.ByteSizeLong() > std::numeric_limits<int>::max()) {
      throw std::length_error("its event would pass protobuf's limit of 2 GiB");
    }
  } catch (const std::system_error&) {
    throw;  // It names its file, and its code is for the handler.
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot encode " + quote(encoding_.tag) + ": " + error.what());
  }
  // Freeing a large moved vector is not for the executor.
  encoding_.arrays = {};
  if (!SignalFlush::under_way()) {
    payload_->arrays.clear();
    payload_->encode = nullptr;
  }
}

void EncodingJob::commit() {
  if (!SignalFlush::under_way()) {
    payload_.reset();
  }
  if (encoding_.commit) {
    encoding_.commit(encoding_);
  }
}

}  // namespace ringscribe::detail

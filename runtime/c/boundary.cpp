#include "c/boundary.hpp"

#include <array>
#include <span>
#include <system_error>

#include "os/status_of.hpp"

namespace ringscribe::detail::c {
namespace {

/// Trivial, so that it can be used as a thread ends, and when memory has run out.
struct LastError {
  int code = RS_OK;
  int number = 0;
  std::array<char, 2048> message{};
};
constinit thread_local LastError last_error;

int keep(std::error_code error, std::string_view message, bool mistake) noexcept {
  LastError& kept = last_error;
  std::size_t size = std::min(message.size(), kept.message.size() - 1);
  while (size != 0 && size < message.size() && (message[size] & 0xC0) == 0x80) {
    --size;  // No character is cut in two.
  }
  kept.message[message.copy(kept.message.data(), size)] = '\0';
  kept.number = error.value();
  if (error == std::errc::timed_out) {
    kept.code = RS_ERROR_TIMEOUT;
  } else if (error == std::errc::not_enough_memory) {
    kept.code = RS_ERROR_MEMORY;
  } else {
    kept.code = mistake ? RS_ERROR_ARGUMENT : RS_ERROR_SYSTEM;
  }
  return kept.code;
}

}  // namespace

int fail(const std::exception& error) noexcept {
  return keep(code_for_caller(error), message_of(error), is_mistake(error));
}

int code_for(const Status& status) noexcept {
  return status.ok() ? RS_OK : keep(status.code(), status.message(), false);
}

void refuse_null(const char* what) { throw std::invalid_argument(std::string(what) + " is NULL"); }

ArrayView array_of(const rs_array* array, const char* what) {
  static_assert(RS_MAX_RANK == Dims::max_rank);
  static_assert(RS_BOOL - RS_FLOAT16 == static_cast<int>(DType::boolean));
  required(array, what);
  if (array->dtype < RS_FLOAT16 || array->dtype > RS_BOOL) {
    throw std::invalid_argument(std::string(what) + " has the dtype " +
                                std::to_string(array->dtype) + ", and not one such as RS_FLOAT32");
  }
  if (array->rank < 0 || array->rank > RS_MAX_RANK) {
    throw std::invalid_argument(std::string(what) + " has the rank " + std::to_string(array->rank) +
                                ", and not one from 0 to 8");
  }
  const auto rank = static_cast<std::size_t>(array->rank);
  // The rank of a struct that names only a shape is 0, which would make it one number.
  if (rank == 0 && array->shape[0] > 1) {
    throw std::invalid_argument(std::string(what) + " has a shape, but its rank is 0");
  }
  return {array->data, static_cast<DType>(array->dtype - RS_FLOAT16),
          std::span(array->shape).first(rank),
          std::span(array->strides, array->strides != nullptr ? rank : 0)};
}

Rule rule_of(std::int64_t every_n_steps, rs_record_if record_if, void* context) {
  if (record_if == nullptr) {
    return every_n_steps != 0 ? ringscribe::every_n_steps(every_n_steps) : Rule();
  }
  if (every_n_steps != 0) {
    throw std::invalid_argument("set every_n_steps or record_if, but not both");
  }
  return [record_if, context](std::int64_t step) { return record_if(context, step) != 0; };
}

void check_size(const void* options, std::uint64_t size, std::size_t known) {
  constexpr std::size_t most = 4096;
  if (size < 2 * sizeof size || size > most || size % sizeof(void*) != 0) {
    throw std::invalid_argument("struct_size is " + std::to_string(size) +
                                ": set it to the sizeof of the struct");
  }
  const std::string_view bytes(static_cast<const char*>(options), size);
  if (bytes.find_first_not_of('\0', known) != std::string_view::npos) {
    throw std::invalid_argument(
        "an option is set that is newer than ringscribe " RINGSCRIBE_VERSION);
  }
}

}  // namespace ringscribe::detail::c

const char* rs_error_message() { return ringscribe::detail::c::last_error.message.data(); }
int rs_error_code() { return ringscribe::detail::c::last_error.code; }
int rs_error_errno() { return ringscribe::detail::c::last_error.number; }

const char* rs_version() { return RINGSCRIBE_VERSION; }

rs_array rs_vector(const void* data, std::int32_t dtype, std::size_t count) {
  return {data, dtype, 1, {static_cast<std::int64_t>(count)}, nullptr};
}

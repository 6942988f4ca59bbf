#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace ringscribe::detail {

/// For arrays that are written once, from start to end. A fault for each small page would cost more
/// than filling it, so large arrays ask for huge pages, as NumPy's do.
template <class T>
struct HugePageAllocator {
  using value_type = T;

  T* allocate(std::size_t count) {
    void* const memory = ::operator new(count * sizeof(T), alignment_for(count));
    if (is_large(count)) {
      ::madvise(memory, count * sizeof(T), MADV_HUGEPAGE);  // If it fails, small pages will do.
    }
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) noexcept {
    ::operator delete(memory, alignment_for(count));
  }
  bool operator==(const HugePageAllocator&) const = default;

 private:
  static constexpr std::size_t huge_page_size = std::size_t{2} << 20;

  static bool is_large(std::size_t count) noexcept { return count * sizeof(T) >= huge_page_size; }
  static std::align_val_t alignment_for(std::size_t count) noexcept {
    return std::align_val_t{is_large(count) ? huge_page_size : alignof(std::max_align_t)};
  }
};

}  // namespace ringscribe::detail

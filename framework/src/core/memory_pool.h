#pragma once

#include <cstddef>
#include <cstdint>

// The caching allocator for host memory. Each thread has a bounded cache of the blocks that it
// freed, so a loop that has warmed up takes no lock and asks the system for nothing.

namespace cornu::detail {

/// 64-byte aligned memory. Throws `Error` if there is not enough.
void* pool_allocate(std::size_t bytes);

/// Takes back a block, on any thread, given the size that was asked for.
void pool_release(void* block, std::size_t bytes) noexcept;

/// Gives the whole pages of a block that is about to be released back to the system. Otherwise this
/// pool or `malloc` would hold on to them.
void discard_pages(void* block, std::size_t bytes) noexcept;

/// Frees this thread's cached blocks. Call it after releasing a discarded block, which would have
/// no huge pages if it were reused.
void pool_trim() noexcept;

/// Returns this thread's peak use in bytes since the last call, above its use at that call.
std::int64_t take_pool_peak();

/// Lets standard containers draw on the pool.
template <typename T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <typename Other>
  PoolAllocator(const PoolAllocator<Other>&) {}

  // NOLINTBEGIN(bugprone-sizeof-expression): T may be a pointer.
  T* allocate(std::size_t count) { return static_cast<T*>(pool_allocate(count * sizeof(T))); }
  void deallocate(T* block, std::size_t count) { pool_release(block, count * sizeof(T)); }
  // NOLINTEND(bugprone-sizeof-expression)
  bool operator==(const PoolAllocator&) const = default;
};

}  // namespace cornu::detail

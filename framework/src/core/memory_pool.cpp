#include "core/memory_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <memory>
#include <utility>

#include "cornu/framework/error.h"
#include "cornu/framework/internal/allocation_limit.h"

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT
#endif

namespace cornu::detail {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kLargestCached = std::size_t{32} << 20;
constexpr int kSizeClasses = 80;

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr std::size_t kCacheLimit = 0;  // Reuse would hide a use after free from the sanitizer.
#else
constexpr std::size_t kCacheLimit = std::size_t{64} << 20;
#endif

struct SizeClass {
  int index;
  std::size_t bytes;
};

/// Four classes for each doubling, so at most a fifth of a block is waste.
constexpr SizeClass size_class(std::size_t bytes) {
  const std::size_t last_line = bytes == 0 ? 0 : (bytes - 1) / kAlignment;
  const int shift = std::max(static_cast<int>(std::bit_width(last_line)) - 3, 0);
  const std::size_t top = last_line >> shift;
  return {4 * shift + static_cast<int>(top), ((top + 1) << shift) * kAlignment};
}
static_assert(size_class(kLargestCached).index < kSizeClasses);

struct FreeBlock {
  FreeBlock* next;
};

/// One thread's free lists. It has no destructor, so tensors in static objects can still be freed
/// after the thread's own objects are gone.
struct ThreadCache {
  FreeBlock* blocks[kSizeClasses];
  std::size_t bytes;
  std::int64_t held;
  std::int64_t peak;
  bool has_guard;
};
constinit thread_local ThreadCache cache{};
constinit thread_local std::size_t largest_block = SIZE_MAX;

void empty_cache() {
  for (FreeBlock*& first : cache.blocks) {
    while (first != nullptr) std::free(std::exchange(first, first->next));
  }
  cache.bytes = 0;
}

void empty_cache_at_thread_exit() {
  struct Guard {
    ~Guard() {
      empty_cache();
      cache.bytes = kCacheLimit;  // Counts as full from now on.
    }
  };
  thread_local const Guard guard;
  cache.has_guard = true;
}

void* system_allocate(std::size_t bytes) {
  if (bytes > largest_block) {
    throw ValueError("it asks for ", bytes, " bytes at once, but the limit is ", largest_block);
  }
  void* block = nullptr;
  if (posix_memalign(&block, bytes < kHugePage ? kAlignment : kHugePage, bytes) != 0) {
    throw Error("out of memory: could not allocate ", bytes, " bytes.");
  }
  // Spares page faults and TLB misses. It is only a hint, so it may fail.
  if (bytes >= kHugePage) madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return block;
}

void* take_block(std::size_t bytes) {
  if (bytes > kLargestCached) return system_allocate(bytes);
  const SizeClass size = size_class(bytes);
  FreeBlock*& first = cache.blocks[size.index];
  if (first == nullptr) return system_allocate(size.bytes);
  cache.bytes -= size.bytes;
  return std::exchange(first, first->next);
}

}  // namespace

AllocationLimit::AllocationLimit(std::size_t bytes) : previous_(largest_block) {
  largest_block = std::min(bytes, previous_);
}

AllocationLimit::~AllocationLimit() { largest_block = previous_; }

void* pool_allocate(std::size_t bytes) {
  void* const block = take_block(bytes);
  cache.held += static_cast<std::int64_t>(bytes);
  cache.peak = std::max(cache.peak, cache.held);
  return block;
}

void pool_release(void* block, std::size_t bytes) noexcept {
  cache.held -= static_cast<std::int64_t>(bytes);
  if (bytes > kLargestCached || cache.bytes >= kCacheLimit) return std::free(block);
  if (!cache.has_guard) empty_cache_at_thread_exit();
  const SizeClass size = size_class(bytes);
  // Starting afresh keeps sizes that are no longer used from crowding out those that are.
  if (cache.bytes + size.bytes >= kCacheLimit) empty_cache();
  cache.blocks[size.index] = new (block) FreeBlock{cache.blocks[size.index]};
  cache.bytes += size.bytes;
}

void discard_pages(void* block, std::size_t bytes) noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  if (std::align(page, page, block, bytes) == nullptr) return;
  // Or linking the block into a free list would bring a whole huge page back.
  madvise(block, bytes / page * page, MADV_NOHUGEPAGE);
  madvise(block, bytes / page * page, MADV_DONTNEED);
}

void pool_trim() noexcept {
  if (cache.bytes < kCacheLimit) empty_cache();
}

std::int64_t take_pool_peak() {
  cache.held = 0;
  return std::exchange(cache.peak, 0);
}

}  // namespace cornu::detail

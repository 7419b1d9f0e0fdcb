#include "core/memory_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "cornu/framework/error.h"

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT
#endif

namespace cornu::detail {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kLargestStocked = std::size_t{32} << 20;
constexpr int kSizeClasses = 80;

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr std::size_t kStockLimit = 0;  // Reuse would hide a use after free from the sanitizer.
#else
constexpr std::size_t kStockLimit = std::size_t{64} << 20;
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
static_assert(size_class(kLargestStocked).index < kSizeClasses);

struct FreeBlock {
  FreeBlock* next;
};

/// Has no destructor, so tensors in static objects can be freed after the thread's own objects.
struct ThreadCache {
  FreeBlock* blocks[kSizeClasses];
  std::size_t bytes;
  std::int64_t held;
  std::int64_t peak;
  bool has_guard;
};
constinit thread_local ThreadCache stock{};

void empty_stock() {
  for (FreeBlock*& first : stock.blocks) {
    while (first != nullptr) std::free(std::exchange(first, first->next));
  }
  stock.bytes = 0;
}

void empty_stock_when_thread_ends() {
  struct Guard {
    ~Guard() {
      empty_stock();
      stock.bytes = kStockLimit;  // Counts as full from now on.
    }
  };
  thread_local const Guard guard;
  stock.has_guard = true;
}

void* system_allocate(std::size_t bytes) {
  void* block = nullptr;
  if (posix_memalign(&block, bytes < kHugePage ? kAlignment : kHugePage, bytes) != 0) {
    throw Error("out of memory: could not allocate ", bytes, " bytes.");
  }
  // Spares page faults and misses of the address cache. It is only a hint, so it may fail.
  if (bytes >= kHugePage) madvise(block, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return block;
}

void* take_block(std::size_t bytes) {
  if (bytes > kLargestStocked) return system_allocate(bytes);
  const SizeClass size = size_class(bytes);
  FreeBlock*& first = stock.blocks[size.index];
  if (first == nullptr) return system_allocate(size.bytes);
  stock.bytes -= size.bytes;
  return std::exchange(first, first->next);
}

}  // namespace

void* pool_allocate(std::size_t bytes) {
  void* const block = take_block(bytes);
  stock.held += static_cast<std::int64_t>(bytes);
  stock.peak = std::max(stock.peak, stock.held);
  return block;
}

void pool_release(void* block, std::size_t bytes) noexcept {
  stock.held -= static_cast<std::int64_t>(bytes);
  if (bytes > kLargestStocked || stock.bytes >= kStockLimit) return std::free(block);
  if (!stock.has_guard) empty_stock_when_thread_ends();
  const SizeClass size = size_class(bytes);
  // Starting afresh keeps sizes that are no longer used from crowding out those that are.
  if (stock.bytes + size.bytes >= kStockLimit) empty_stock();
  stock.blocks[size.index] = new (block) FreeBlock{stock.blocks[size.index]};
  stock.bytes += size.bytes;
}

std::int64_t take_pool_peak() {
  stock.held = 0;
  return std::exchange(stock.peak, 0);
}

}  // namespace cornu::detail

#include "compiler/arena.h"

#include <iterator>

namespace cornu::detail {
namespace {

constexpr std::size_t kLine = 64;
constexpr std::size_t kPage = 4096;

/// Buffers a whole number of pages apart would fight over the same cache sets.
std::size_t padded(std::size_t bytes) {
  const std::size_t lines = (bytes + kLine - 1) / kLine * kLine;
  return lines % kPage == 0 ? lines + 2 * kLine : lines;
}

}  // namespace

std::size_t Arena::allocate(std::size_t bytes) {
  if (bytes == 0) return 0;
  bytes = padded(bytes);
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
  }
  if (best != gaps_.end()) {
    const auto [offset, room] = *best;
    gaps_.erase(best);
    if (room > bytes) gaps_.emplace(offset + bytes, room - bytes);
    return offset;
  }
  std::size_t offset = size_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_) {
    offset = gaps_.rbegin()->first;
    gaps_.erase(offset);
  }
  size_ = offset + bytes;
  return offset;
}

void Arena::release(std::size_t offset, std::size_t bytes) {
  if (bytes == 0) return;
  const auto gap = gaps_.emplace(offset, padded(bytes)).first;
  const auto absorb_next = [&](auto first) {
    const auto next = std::next(first);
    if (next == gaps_.end() || first->first + first->second != next->first) return;
    first->second += next->second;
    gaps_.erase(next);
  };
  absorb_next(gap);
  if (gap != gaps_.begin()) absorb_next(std::prev(gap));
}

}  // namespace cornu::detail

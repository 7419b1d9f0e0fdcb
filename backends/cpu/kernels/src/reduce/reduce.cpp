#include "cornu/kernels/reduce.h"

#include <algorithm>
#include <cmath>

#include "cornu/kernels/base.h"
#include "grain.h"
#include "reduce/loops.h"
#include "type_dispatch.h"

namespace cornu::kernels {
namespace {

/// The size of a tile of results. Each level of the pairwise recursion keeps two on the stack.
constexpr std::int64_t kTileBytes = 2048;

/// Reduces a tile of rows or columns of a matrix pairwise, by recursive halving.
struct PairwiseReducer {
  ReduceLoops loops;
  bool by_rows;
  std::int64_t stride;
  std::int64_t bytes;  // Of one element.

  std::int64_t step() const { return (by_rows ? 1 : stride) * bytes; }

  void operator()(const std::byte* input, std::int64_t count, std::int64_t width,
                  std::byte* output) const {
    // Either length keeps the chain of additions in one lane short.
    const std::int64_t leaf = by_rows ? 1024 : 32;
    if (count <= leaf) {
      return (by_rows ? loops.rows : loops.columns)(input, count, width, stride, output);
    }
    alignas(64) std::byte halves[2 * kTileBytes];
    const std::int64_t half = (count / 2 + leaf - 1) / leaf * leaf;
    (*this)(input, half, width, halves);
    (*this)(input + half * step(), count - half, width, halves + kTileBytes);
    loops.columns(halves, 2, width, kTileBytes / bytes, output);
  }
};

/// A run of adjacent axes that are all reduced or all kept.
struct Group {
  std::int64_t size;
  bool reduced;
};

std::vector<Group> groups_of(std::span<const std::int64_t> shape,
                             std::span<const std::int64_t> axes) {
  std::vector<Group> groups;
  groups.reserve(shape.size() + 1);
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 1) continue;
    const bool reduced = std::ranges::binary_search(axes, axis);
    if (groups.empty() || groups.back().reduced != reduced) groups.push_back({1, reduced});
    groups.back().size *= shape[axis];
  }
  if (std::ranges::none_of(groups, &Group::reduced)) groups.insert(groups.begin(), {1, true});
  return groups;
}

template <typename T>
void divide(void* data, std::int64_t count, std::int64_t divisor) {
  for (T& value : std::span(static_cast<T*>(data), count)) value /= static_cast<T>(divisor);
}

template <typename T, bool kLargest>
std::int32_t arg_extreme(const T* line, std::int64_t count, std::int64_t step) {
  T best = line[0];
  std::int32_t position = 0;
  for (std::int32_t i = 0; i < count; ++i) {
    const T value = line[i * step];
    if (std::isnan(value)) return i;
    // Arithmetic rather than a branch, which short lines would keep mispredicting.
    position += (i - position) * static_cast<int>(kLargest ? value > best : value < best);
    best = kLargest ? std::max(best, value) : std::min(best, value);
  }
  return position;
}

/// Like `arg_extreme`, for a long row: a SIMD reduction finds the value, and a search its position.
template <typename T>
std::int32_t arg_extreme_of_row(const T* row, std::int64_t count, ReduceLoops loops) {
  T best = 0;
  loops.rows(row, count, 1, 0, &best);
  const T* const found = std::isnan(best)
                             ? std::find_if(row, row + count, [](T x) { return std::isnan(x); })
                             : std::find(row, row + count, best);
  return static_cast<std::int32_t>(found - row);
}

constexpr std::int64_t kScanWidth = 512;

/// Scans `width` adjacent lines, of at most `kMaxWidth`. A single total stays in a register.
template <typename T, std::int64_t kMaxWidth>
void scan_tile(const T* factors, const T* terms, std::int64_t count, std::int64_t width,
               std::int64_t step, T* output) {
  using Wide = Accumulator<T>;
  if (kMaxWidth == 1) width = 1;
  Wide totals[kMaxWidth];
  std::fill_n(totals, width, 0);
  for (std::int64_t i = 0, row = 0; i < count; ++i, row += step) {
    if (factors != nullptr && i > 0) {
      for (std::int64_t j = 0; j < width; ++j) totals[j] *= static_cast<Wide>(factors[row + j]);
    }
    for (std::int64_t j = 0; j < width; ++j) {
      totals[j] += static_cast<Wide>(terms[row + j]);
      output[row + j] = static_cast<T>(totals[j]);
    }
  }
}

}  // namespace

Reduction::Reduction(ReduceOp op, Type type, std::span<const std::int64_t> shape,
                     std::span<const std::int64_t> axes)
    : op_(op), type_(type) {
  const auto bytes = static_cast<std::int64_t>(size_of(type));
  const auto reserve = [&](std::int64_t elements) {
    const std::size_t start = scratch_bytes_;
    scratch_bytes_ += (elements * bytes + 63) / 64 * 64;
    return start;
  };
  std::vector<Group> groups = groups_of(shape, axes);
  for (auto left = std::ranges::count_if(groups, &Group::reduced); left > 0; --left) {
    // The longest first, which leaves the least for later passes.
    const auto next = std::ranges::max_element(
        groups, {}, [](const Group& group) { return group.reduced ? group.size : -1; });
    Lines lines{.count = next->size};
    for (auto group = groups.begin(); group != groups.end(); ++group) {
      if (group != next) (group < next ? lines.outer : lines.inner) *= group->size;
    }
    groups.erase(next);
    const std::int64_t results = lines.outer * lines.inner;
    const int parts = parts_for(results * lines.count * bytes, kBytesPerPart);
    const bool splits_lines = parts > 1 && lines.outer < 8 * parts && lines.count >= 8 * parts;
    const std::size_t partials = reserve(splits_lines ? parts * results : 0);
    passes_.push_back({lines, parts, splits_lines, partials, reserve(left > 1 ? results : 0)});
  }
}

void Reduction::run_pass(const Pass& pass, const std::byte* input, std::byte* output,
                         std::byte* scratch) const {
  const Lines& lines = pass.lines;
  const auto bytes = static_cast<std::int64_t>(size_of(type_));
  const bool by_rows = lines.inner == 1;
  const PairwiseReducer reducer{reduce_loops(op_ == ReduceOp::mean ? ReduceOp::sum : op_, type_),
                                by_rows, by_rows ? lines.count : lines.inner, bytes};
  const auto reduce_piece = [&](Range results, Range along, std::byte* target) {
    for (std::int64_t first = results.begin; first < results.end;) {
      const std::int64_t column = first % lines.inner;
      std::int64_t width = std::min(results.end - first, kTileBytes / bytes);
      if (!by_rows) width = std::min(width, lines.inner - column);
      const std::int64_t start = (first - column) * lines.count + column;
      reducer(input + start * bytes + along.begin * reducer.step(), along.end - along.begin, width,
              target + first * bytes);
      first += width;
    }
  };
  const std::int64_t results = lines.outer * lines.inner;
  run_parts(pass.parts, [&](int part) {
    if (pass.splits_lines) {
      reduce_piece({0, results}, share_of(lines.count, part, pass.parts),
                   scratch + pass.partials + part * results * bytes);
    } else {
      reduce_piece(share_of(results, part, pass.parts), {0, lines.count}, output);
    }
  });
  if (pass.splits_lines) {
    reducer.loops.columns(scratch + pass.partials, pass.parts, results, results, output);
  }
}

void Reduction::run(const void* input, void* output, void* scratch) const {
  auto* const memory = static_cast<std::byte*>(scratch);
  const auto* source = static_cast<const std::byte*>(input);
  std::int64_t combined = 1;
  for (const Pass& pass : passes_) {
    std::byte* const target =
        &pass == &passes_.back() ? static_cast<std::byte*>(output) : memory + pass.results;
    run_pass(pass, source, target, memory);
    source = target;
    combined *= pass.lines.count;
  }
  if (op_ != ReduceOp::mean) return;
  const Lines& last = passes_.back().lines;
  (type_ == Type::float32 ? divide<float> : divide<double>)(output, last.outer * last.inner,
                                                            combined);
}

void arg_reduce(Type type, const void* input, Lines lines, bool largest, std::int32_t* positions) {
  constexpr std::int64_t kLongRow = 64;
  const bool has_long_rows = lines.inner == 1 && lines.count >= kLongRow;
  const ReduceLoops loops = reduce_loops(largest ? ReduceOp::max : ReduceOp::min, type);
  with_number_type(type, [&]<typename T>(T) {
    const auto find = largest ? arg_extreme<T, true> : arg_extreme<T, false>;
    const auto find_each = [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t line = begin; line < end; ++line) {
        const std::int64_t column = lines.inner == 1 ? 0 : line % lines.inner;
        const T* const first =
            static_cast<const T*>(input) + (line - column) * lines.count + column;
        positions[line] = has_long_rows ? arg_extreme_of_row(first, lines.count, loops)
                                        : find(first, lines.count, lines.inner);
      }
    };
    parallel_for(lines.outer * lines.inner, kScalarStepsPerPart / lines.count, find_each);
  });
}

void scan(Type type, const void* factors, const void* terms, Lines lines, bool backwards,
          void* output) {
  const std::int64_t tiles = (lines.inner + kScanWidth - 1) / kScanWidth;
  const std::int64_t tile_work = lines.count * std::min(lines.inner, kScanWidth);
  if (tile_work == 0) return;
  const auto scan_tiles = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t tile = begin; tile < end; ++tile) {
      const std::int64_t column = tile % tiles * kScanWidth;
      const std::int64_t row = tile / tiles * lines.count + (backwards ? lines.count - 1 : 0);
      const std::int64_t start = row * lines.inner + column;
      with_number_type(type, [&]<typename T>(T) {
        const auto run = lines.inner == 1 ? scan_tile<T, 1> : scan_tile<T, kScanWidth>;
        run(factors == nullptr ? nullptr : static_cast<const T*>(factors) + start,
            static_cast<const T*>(terms) + start, lines.count,
            std::min(kScanWidth, lines.inner - column), backwards ? -lines.inner : lines.inner,
            static_cast<T*>(output) + start);
      });
    }
  };
  parallel_for(lines.outer * tiles, kScalarStepsPerPart / tile_work, scan_tiles);
}

}  // namespace cornu::kernels

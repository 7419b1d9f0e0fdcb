// Reductions, and the kernels that work on whole rows. None uses atomic operations, so each gives
// the same bits at each run.

namespace cornu {

// clang-format off
#define CORNU_FOLD(name, function, neutral)                                           \
  struct name {                                                                       \
    template <typename T> static T start() { return neutral; }                        \
    template <typename T> T operator()(T a, T b) const { return scalar::function(a, b); } \
  };
CORNU_FOLD(Sum, add, 0)
CORNU_FOLD(Product, multiply, 1)
CORNU_FOLD(Max, maximum, lowest<T>())
CORNU_FOLD(Min, minimum, highest<T>())
// clang-format on

/// Combines `term(j)` for j = first, first + step, ... below `count`, in one thread or one warp.
template <typename ReduceOp, int kLanes, typename Term>
auto fold(int64 first, int64 step, int64 count, Term term) {
  using Value = decltype(term(0));
  // Sums go by short runs, so that few additions are in float64, which many GPUs are slow at.
  constexpr int kRun = 32;
  const auto in_lane = [&](int lane) {
    auto total = summable(ReduceOp::template start<Value>());
    for (int64 j = first + lane * step; j < count;) {
      Value run = ReduceOp::template start<Value>();
      for (int i = 0; i < kRun && j < count; ++i, j += kLanes * step) run = ReduceOp()(run, term(j));
      total = ReduceOp()(total, summable(run));
    }
    return Value(total);
  };
  if constexpr (kLanes == 1) {
    return in_lane(0);
  } else {
    return across_lanes(in_lane, ReduceOp());
  }
}

/// Item (outer, part, inner) of the reduction of terms of shape (outer, count, inner). The parts of
/// a line are interleaved, so that neighbouring threads read neighbouring terms.
template <typename ReduceOp, int kLanes, int64 kCount, int64 kInner, int64 kParts, typename Term>
auto fold_line(int64 item, Term term) {
  const int64 start = item / (kParts * kInner) * kCount * kInner + item % kInner;
  return fold<ReduceOp, kLanes>(item / kInner % kParts, kParts, kCount,
                            [&](int64 j) { return term(start + j * kInner); });
}

/// The position of a line's first NaN, or else of its first largest or smallest element.
template <bool kLargest, int64 kCount, int64 kInner, typename T>
void find_extreme(int64 item, const T* input, int32* positions) {
  const T* line = input + item / kInner * kCount * kInner + item % kInner;
  const auto better = [&](int32 a, int32 b) {
    const int32 early = a < b ? a : b;
    const int32 late = a < b ? b : a;
    const auto held = wide(line[early * kInner]);
    const auto rival = wide(line[late * kInner]);
    return held == held && !(kLargest ? rival <= held : rival >= held) ? late : early;
  };
  const auto in_lane = [&](int lane) {
    int32 best = 0;
    for (int64 j = lane; j < kCount; j += kWarp) best = better(best, int32(j));
    return best;
  };
  positions[item] = across_lanes(in_lane, better);
}

/// Writes `value(j)` to each place of a row.
template <int64 kCount, typename T, typename Value>
void write_row(T* row, Value value) {
  each_lane([&](int lane) {
    for (int64 j = lane; j < kCount; j += kWarp) store(row + j, value(j));
  });
}

/// One row of logits, which a warp works on.
template <int64 kCount, typename T>
struct Logits {
  using Real = decltype(wide(T()));

  Logits(const T* all, int64 row) : values(all + row * kCount) {
    top = fold<Max, kWarp>(0, 1, kCount, [&](int64 j) { return wide(values[j]); });
    total = fold<Sum, kWarp>(0, 1, kCount, [&](int64 j) { return scalar::exp(lowered(j)); });
  }

  Real lowered(int64 j) const { return wide(values[j]) - top; }
  Real probability(int64 j) const { return scalar::exp(lowered(j)) / total; }
  Real log_probability(int64 j) const { return lowered(j) - scalar::log(total); }

  const T* values;
  Real top;
  Real total;
};

template <int64 kCount, typename T>
void softmax(int64 row, const T* input, T* output) {
  const Logits<kCount, T> logits(input, row);
  write_row<kCount>(output + row * kCount, [&](int64 j) { return logits.probability(j); });
}

template <int64 kCount, typename T>
void log_softmax(int64 row, const T* input, T* output) {
  const Logits<kCount, T> logits(input, row);
  write_row<kCount>(output + row * kCount, [&](int64 j) { return logits.log_probability(j); });
}

template <int64 kCount, typename T>
void softmax_gradient(int64 row, const T* probabilities, const T* grads, T* output) {
  const T* p = probabilities + row * kCount;
  const T* g = grads + row * kCount;
  const auto mean =
      fold<Sum, kWarp>(0, 1, kCount, [&](int64 j) { return wide(p[j]) * wide(g[j]); });
  write_row<kCount>(output + row * kCount,
                    [&](int64 j) { return wide(p[j]) * (wide(g[j]) - mean); });
}

}  // namespace cornu

// Reductions, and the kernels that work on whole rows. None uses atomic operations, so each gives
// the same bits at each run.

namespace cornu {

// clang-format off
#define CORNU_REDUCE_OP(name, function, identity)                                         \
  struct name {                                                                           \
    template <typename T> static T start() { return identity; }                           \
    template <typename T> T operator()(T a, T b) const { return scalar::function(a, b); } \
  };
CORNU_REDUCE_OP(Sum, add, 0)
CORNU_REDUCE_OP(Product, multiply, 1)
CORNU_REDUCE_OP(Max, maximum, lowest<T>())
CORNU_REDUCE_OP(Min, minimum, highest<T>())
// clang-format on

/// Combines `term(j)` for j = first, first + step, ... below `count`, in one thread or one warp.
template <typename ReduceOp, int kLanes, typename Term>
auto reduce(int64 first, int64 step, int64 count, Term term) {
  using Value = decltype(term(0));
  // Sums go by short runs, so that few additions are in float64, which many GPUs are slow at.
  constexpr int kRun = 32;
  const auto in_lane = [&](int lane) {
    auto total = to_accumulator(ReduceOp::template start<Value>());
    for (int64 j = first + lane * step; j < count;) {
      Value run = ReduceOp::template start<Value>();
      for (int i = 0; i < kRun && j < count; ++i, j += kLanes * step) {
        run = ReduceOp()(run, term(j));
      }
      total = ReduceOp()(total, to_accumulator(run));
    }
    return Value(total);
  };
  if constexpr (kLanes == 1) {
    return in_lane(0);
  } else {
    return warp_reduce(in_lane, ReduceOp());
  }
}

/// Item (outer, part, inner) of the reduction of terms of shape (outer, count, inner). The parts of
/// a line are interleaved, so that neighbouring threads read neighbouring terms.
template <typename ReduceOp, int kLanes, int64 kCount, int64 kInner, int64 kParts, typename Term>
auto reduce_line(int64 item, Term term) {
  const int64 start = item / (kParts * kInner) * kCount * kInner + item % kInner;
  return reduce<ReduceOp, kLanes>(item / kInner % kParts, kParts, kCount,
                                  [&](int64 j) { return term(start + j * kInner); });
}

/// Argmax or argmin: the position of a line's first NaN, or else of its first extreme element.
template <bool kLargest, int64 kCount, int64 kInner, typename T>
void arg_reduce(int64 item, const T* input, int32* positions) {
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
  positions[item] = warp_reduce(in_lane, better);
}

/// Writes `value(j)` to each place of a row.
template <int64 kCount, typename T, typename Value>
void write_row(T* row, Value value) {
  for_each_lane([&](int lane) {
    for (int64 j = lane; j < kCount; j += kWarp) store(row + j, value(j));
  });
}

/// One row of logits, which a warp works on.
template <int64 kCount, typename T>
struct Logits {
  using Real = decltype(wide(T()));

  Logits(const T* all, int64 row) : values(all + row * kCount) {
    top = reduce<Max, kWarp>(0, 1, kCount, [&](int64 j) { return wide(values[j]); });
    total = reduce<Sum, kWarp>(0, 1, kCount, [&](int64 j) { return scalar::exp(shifted(j)); });
  }

  Real shifted(int64 j) const { return wide(values[j]) - top; }
  Real probability(int64 j) const { return scalar::exp(shifted(j)) / total; }
  Real log_probability(int64 j) const { return shifted(j) - scalar::log(total); }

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
      reduce<Sum, kWarp>(0, 1, kCount, [&](int64 j) { return wide(p[j]) * wide(g[j]); });
  write_row<kCount>(output + row * kCount,
                    [&](int64 j) { return wide(p[j]) * (wide(g[j]) - mean); });
}

}  // namespace cornu

#pragma once

#include <algorithm>
#include <cstdint>

namespace cornu::kernels {

/// A scalar loop works in blocks of this many elements.
inline constexpr std::int64_t kScalarBlock = 128;

/// One operand of a `Loop`, block by block. A broadcast scalar becomes a block of copies, so one
/// loop that the compiler can vectorize serves every mix of arrays and scalars.
template <typename T>
class ScalarLoopOperand {
 public:
  ScalarLoopOperand(const void* data, std::int64_t count, unsigned repeated, int index)
      : data_(static_cast<const T*>(data)), repeated_(((repeated >> index) & 1) != 0) {
    if (repeated_) repeat(std::min(count, kScalarBlock));
  }

  const T* block_at(std::int64_t first) const { return repeated_ ? copies_ : data_ + first; }

 private:
  [[gnu::noinline]] void repeat(std::int64_t count) { std::fill_n(copies_, count, *data_); }

  const T* data_;
  bool repeated_;
  T copies_[kScalarBlock];
};

template <typename Functor, typename Out, typename... In>
void write_block(Out* out, std::int64_t count, const In*... in) {
  for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<Out>(Functor()(in[i]...));
}

/// The `Loop` that applies the callable type `Functor` to operands of the types A and Rest.
template <typename Functor, typename Out, typename A, typename... Rest>
void scalar_loop(const void* a, [[maybe_unused]] const void* b, [[maybe_unused]] const void* c,
                 void* out, std::int64_t count, unsigned repeated) {
  const auto run = [=](const auto&... operands) {
    for (std::int64_t first = 0; first < count; first += kScalarBlock) {
      write_block<Functor>(static_cast<Out*>(out) + first, std::min(count - first, kScalarBlock),
                           operands.block_at(first)...);
    }
  };
  const ScalarLoopOperand<A> first(a, count, repeated, 0);
  if constexpr (sizeof...(Rest) == 2) {
    run(first, ScalarLoopOperand<Out>(b, count, repeated, 1),
        ScalarLoopOperand<Out>(c, count, repeated, 2));
  } else {
    run(first, ScalarLoopOperand<Rest>(b, count, repeated, 1)...);
  }
}

}  // namespace cornu::kernels

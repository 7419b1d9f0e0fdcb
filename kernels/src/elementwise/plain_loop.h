#pragma once

#include <cstdint>

namespace cornu::kernels {

/// Reads the successive elements of one operand of a `Loop`.
template <typename T>
class PlainOperand {
 public:
  PlainOperand(const void* data, unsigned repeated, int index)
      : next_(static_cast<const T*>(data)), step_((~repeated >> index) & 1) {}

  T take() {
    const T value = *next_;
    next_ += step_;
    return value;
  }

 private:
  const T* next_;
  std::int64_t step_;
};

/// The `Loop` that applies the callable type `Form` to operands of the types A and Rest.
template <typename Form, typename Out, typename A, typename... Rest>
void plain_loop(const void* a, [[maybe_unused]] const void* b, [[maybe_unused]] const void* c,
                void* out, std::int64_t count, unsigned repeated) {
  const auto run = [=](auto... operands) {
    for (std::int64_t i = 0; i < count; ++i) {
      static_cast<Out*>(out)[i] = static_cast<Out>(Form()(operands.take()...));
    }
  };
  const PlainOperand<A> first(a, repeated, 0);
  if constexpr (sizeof...(Rest) == 2) {
    run(first, PlainOperand<Out>(b, repeated, 1), PlainOperand<Out>(c, repeated, 2));
  } else {
    run(first, PlainOperand<Rest>(b, repeated, 1)...);
  }
}

}  // namespace cornu::kernels

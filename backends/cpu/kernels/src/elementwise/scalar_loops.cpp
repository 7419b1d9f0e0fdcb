#include <array>
#include <cstdint>

#include "cornu/base/scalar_functions.h"
#include "cornu/kernels/elementwise.h"
#include "elementwise/scalar_loop.h"

namespace cornu::kernels {
namespace {

template <Function kFunction, typename Functor, Type kType, typename T>
constexpr Loop typed_loop() {
  constexpr Signature kSignature = info(kFunction).signature;
  if constexpr (!info(kFunction).accepts(kType)) {
    return nullptr;
  } else if constexpr (kSignature == Signature::unary) {
    return scalar_loop<Functor, T, T>;
  } else if constexpr (kSignature == Signature::binary) {
    return scalar_loop<Functor, T, T, T>;
  } else if constexpr (kSignature == Signature::ternary) {
    return scalar_loop<Functor, T, T, T, T>;
  } else if constexpr (kSignature == Signature::test) {
    return scalar_loop<Functor, bool, T>;
  } else if constexpr (kSignature == Signature::comparison) {
    return scalar_loop<Functor, bool, T, T>;
  } else {
    return scalar_loop<Functor, T, bool, T, T>;
  }
}

template <Function kFunction, typename Functor>
constexpr std::array<Loop, 8> loops_by_type(Functor /*functor*/) {
  return {typed_loop<kFunction, Functor, Type::float32, float>(),
          typed_loop<kFunction, Functor, Type::float64, double>(),
          nullptr,
          nullptr,
          typed_loop<kFunction, Functor, Type::int32, std::int32_t>(),
          typed_loop<kFunction, Functor, Type::int64, std::int64_t>(),
          typed_loop<kFunction, Functor, Type::uint8, std::uint8_t>(),
          typed_loop<kFunction, Functor, Type::boolean, bool>()};
}

constexpr std::array<Loop, 8> kScalarLoops[] = {
#define CORNU_SCALAR_LOOPS(name, ...) \
  loops_by_type<Function::name>([](auto... operands) { return scalar::name(operands...); }),
    CORNU_ELEMENTWISE_FUNCTIONS(CORNU_SCALAR_LOOPS)
#undef CORNU_SCALAR_LOOPS
};

}  // namespace

Loop scalar_loop_for(Function function, Type type) {
  if (type > Type::boolean) return nullptr;
  return kScalarLoops[static_cast<int>(function)][static_cast<int>(type)];
}

}  // namespace cornu::kernels

#include <cstdint>
#include <type_traits>

#include "cornu/kernels/elementwise.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "elementwise/vector_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "elementwise/vector_functions-inl.h"
#include "elementwise/vector_loop-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace cornu::kernels::HWY_NAMESPACE {
namespace {

template <Function kFunction, auto kFunctor>
constexpr Loop loop_of() {
  using simd::BoolMask, simd::vector_loop;
  constexpr Signature kSignature = info(kFunction).signature;
  constexpr bool kOnBools = info(kFunction).domain == Domain::bools;
  using In = simd::Raw<std::conditional_t<kOnBools, std::uint8_t, float>>;
  using BoolResult = std::conditional_t<kOnBools, In, BoolMask>;
  if constexpr (kSignature == Signature::unary) {
    return vector_loop<kFunctor, In, In>;
  } else if constexpr (kSignature == Signature::binary) {
    return vector_loop<kFunctor, In, In, In>;
  } else if constexpr (kSignature == Signature::ternary) {
    return vector_loop<kFunctor, In, In, In, In>;
  } else if constexpr (kSignature == Signature::test) {
    return vector_loop<kFunctor, BoolResult, In>;
  } else if constexpr (kSignature == Signature::comparison) {
    return vector_loop<kFunctor, BoolResult, In, In>;
  } else {
    return vector_loop<kFunctor, In, BoolMask, In, In>;
  }
}

}  // namespace

Loop vector_loop_for(Function function) {
  static constexpr Loop kLoops[] = {
#define CORNU_LOOP_reals(name) loop_of<Function::name, simd::name>()
#define CORNU_LOOP_numbers CORNU_LOOP_reals
#define CORNU_LOOP_bools CORNU_LOOP_reals
#define CORNU_LOOP_all CORNU_LOOP_reals
#define CORNU_LOOP_integers(name) nullptr  // The compiler vectorizes their scalar loops.
#define CORNU_VECTOR_LOOP(name, signature, domain, ...) CORNU_LOOP_##domain(name),
      CORNU_ELEMENTWISE_FUNCTIONS(CORNU_VECTOR_LOOP)
#undef CORNU_VECTOR_LOOP
  };
  return kLoops[static_cast<int>(function)];
}

}  // namespace cornu::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::kernels {

HWY_EXPORT(vector_loop_for);

Loop loop_for(Function function, Type type) {
  if (type == (info(function).domain == Domain::bools ? Type::boolean : Type::float32)) {
    return HWY_DYNAMIC_DISPATCH(vector_loop_for)(function);
  }
  return scalar_loop_for(function, type);
}

}  // namespace cornu::kernels
#endif

#include <array>
#include <cstdint>

#include "cornu/base/scalar_functions.h"
#include "cornu/kernels/elementwise.h"
#include "elementwise/scalar_loop.h"

namespace cornu::kernels {
namespace {

template <Function kFunction, typename Form, Type kType, typename T>
constexpr Loop typed_loop() {
  constexpr Signature kSignature = info(kFunction).signature;
  if constexpr (!info(kFunction).accepts(kType)) {
    return nullptr;
  } else if constexpr (kSignature == Signature::unary) {
    return plain_loop<Form, T, T>;
  } else if constexpr (kSignature == Signature::binary) {
    return plain_loop<Form, T, T, T>;
  } else if constexpr (kSignature == Signature::ternary) {
    return plain_loop<Form, T, T, T, T>;
  } else if constexpr (kSignature == Signature::test) {
    return plain_loop<Form, bool, T>;
  } else if constexpr (kSignature == Signature::comparison) {
    return plain_loop<Form, bool, T, T>;
  } else {
    return plain_loop<Form, T, bool, T, T>;
  }
}

template <Function kFunction, typename Form>
constexpr std::array<Loop, 8> loops_by_type(Form /*form*/) {
  return {typed_loop<kFunction, Form, Type::float32, float>(),
          typed_loop<kFunction, Form, Type::float64, double>(),
          nullptr,
          nullptr,
          typed_loop<kFunction, Form, Type::int32, std::int32_t>(),
          typed_loop<kFunction, Form, Type::int64, std::int64_t>(),
          typed_loop<kFunction, Form, Type::uint8, std::uint8_t>(),
          typed_loop<kFunction, Form, Type::boolean, bool>()};
}

constexpr std::array<Loop, 8> kPlainLoops[] = {
#define CORNU_PLAIN_LOOPS(name, ...) \
  loops_by_type<Function::name>([](auto... operands) { return scalar::name(operands...); }),
    CORNU_ELEMENTWISE_FUNCTIONS(CORNU_PLAIN_LOOPS)
#undef CORNU_PLAIN_LOOPS
};

}  // namespace

Loop plain_loop_for(Function function, Type type) {
  return kPlainLoops[static_cast<int>(function)][static_cast<int>(type)];
}

}  // namespace cornu::kernels

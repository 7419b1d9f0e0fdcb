#pragma once

#include <cstdint>
#include <string_view>

#include "cornu/kernels/type.h"

namespace cornu::kernels {

// Every elementwise function, as X(name, Signature, Domain, cost). To add one, list it here and
// write its two forms, in src/elementwise/plain_functions.h and vector_functions-inl.h.
// clang-format off
#define CORNU_ELEMENTWISE_FUNCTIONS(X)       \
  X(negative,      unary,      numbers,  1)  \
  X(abs,           unary,      numbers,  1)  \
  X(sign,          unary,      numbers,  1)  \
  X(square,        unary,      numbers,  1)  \
  X(relu,          unary,      numbers,  1)  \
  X(relu6,         unary,      numbers,  1)  \
  X(floor,         unary,      numbers,  1)  \
  X(ceil,          unary,      numbers,  1)  \
  X(round,         unary,      numbers,  1)  \
  X(trunc,         unary,      numbers,  1)  \
  X(reciprocal,    unary,      reals,    2)  \
  X(sqrt,          unary,      reals,    3)  \
  X(rsqrt,         unary,      reals,    4)  \
  X(exp,           unary,      reals,    4)  \
  X(expm1,         unary,      reals,    5)  \
  X(log,           unary,      reals,    6)  \
  X(log1p,         unary,      reals,    8)  \
  X(sin,           unary,      reals,    6)  \
  X(cos,           unary,      reals,    6)  \
  X(tan,           unary,      reals,   10)  \
  X(arcsin,        unary,      reals,   10)  \
  X(arccos,        unary,      reals,   10)  \
  X(arctan,        unary,      reals,    8)  \
  X(sinh,          unary,      reals,   10)  \
  X(cosh,          unary,      reals,    6)  \
  X(tanh,          unary,      reals,    6)  \
  X(arcsinh,       unary,      reals,   14)  \
  X(arccosh,       unary,      reals,   14)  \
  X(arctanh,       unary,      reals,   10)  \
  X(erf,           unary,      reals,   10)  \
  X(erfc,          unary,      reals,   50)  \
  X(erfinv,        unary,      reals,  200)  \
  X(sigmoid,       unary,      reals,    5)  \
  X(softplus,      unary,      reals,   12)  \
  X(silu,          unary,      reals,    5)  \
  X(gelu,          unary,      reals,    9)  \
  X(gelu_slope,    unary,      reals,    9)  \
  X(isnan,         test,       all,      1)  \
  X(isinf,         test,       all,      1)  \
  X(isfinite,      test,       all,      1)  \
  X(logical_not,   test,       bools,    1)  \
  X(add,           binary,     numbers,  1)  \
  X(subtract,      binary,     numbers,  1)  \
  X(multiply,      binary,     numbers,  1)  \
  X(divide,        binary,     reals,    2)  \
  X(floor_divide,  binary,     numbers, 50)  \
  X(mod,           binary,     numbers, 50)  \
  X(power,         binary,     numbers, 30)  \
  X(maximum,       binary,     all,      1)  \
  X(minimum,       binary,     all,      1)  \
  X(arctan2,       binary,     reals,    8)  \
  X(if_positive,   binary,     numbers,  1)  \
  X(equal,         comparison, all,      1)  \
  X(not_equal,     comparison, all,      1)  \
  X(less,          comparison, all,      1)  \
  X(less_equal,    comparison, all,      1)  \
  X(greater,       comparison, all,      1)  \
  X(greater_equal, comparison, all,      1)  \
  X(logical_and,   comparison, bools,    1)  \
  X(logical_or,    comparison, bools,    1)  \
  X(clip,          ternary,    numbers,  1)  \
  X(multiply_add,  ternary,    reals,    1)  \
  X(where,         selection,  all,      1)
// clang-format on

/// An elementwise function. Names and meanings are NumPy's or Keras's, except `gelu_slope` (the
/// derivative of `gelu`), `if_positive(gate, x)` (x where gate > 0, else 0) and
/// `multiply_add(a, b, c)` (a * b + c, rounded twice).
///
/// Integers wrap around, and dividing one by zero gives 0. NaN propagates through every function
/// that returns a number, `maximum`, `minimum` and `relu` included.
enum class Function : std::uint8_t {
#define CORNU_ENUMERATE(name, ...) name,
  CORNU_ELEMENTWISE_FUNCTIONS(CORNU_ENUMERATE)
#undef CORNU_ENUMERATE
};

/// What a function of the type T takes and gives.
enum class Signature : std::uint8_t {
  unary,       ///< T(T)
  binary,      ///< T(T, T)
  ternary,     ///< T(T, T, T)
  test,        ///< bool(T)
  comparison,  ///< bool(T, T)
  selection,   ///< T(bool, T, T)
};

/// The types for which a function is defined.
enum class Domain : std::uint8_t { reals, numbers, bools, all };

/// The facts about a function.
struct FunctionInfo {
  std::string_view name;  ///< The enumerator's name.
  Signature signature;    ///< Its operands and result.
  Domain domain;          ///< Its types.
  int cost;               ///< Roughly its time, in additions; decides what is worth threading.

  /// The number of operands.
  constexpr int arity() const {
    if (signature == Signature::unary || signature == Signature::test) return 1;
    return signature == Signature::binary || signature == Signature::comparison ? 2 : 3;
  }

  /// Whether the function is defined for `type`.
  constexpr bool accepts(Type type) const {
    if (domain == Domain::reals) return type <= Type::bfloat16;
    return domain == Domain::all || (domain == Domain::bools) == (type == Type::boolean);
  }

  /// The type of operand `index` when the function is applied to `type`.
  constexpr Type operand_type(int index, Type type) const {
    return signature == Signature::selection && index == 0 ? Type::boolean : type;
  }

  /// The type of the result when the function is applied to `type`.
  constexpr Type result_type(Type type) const {
    const bool truth = signature == Signature::test || signature == Signature::comparison;
    return truth ? Type::boolean : type;
  }
};

/// The facts about each function, in the order of `Function`.
inline constexpr FunctionInfo kFunctions[] = {
#define CORNU_DESCRIBE(name, signature, domain, cost) \
  {#name, Signature::signature, Domain::domain, cost},
    CORNU_ELEMENTWISE_FUNCTIONS(CORNU_DESCRIBE)
#undef CORNU_DESCRIBE
};

/// The facts about `function`.
constexpr const FunctionInfo& info(Function function) {
  return kFunctions[static_cast<int>(function)];
}

/// Computes `count` results on the calling thread. Operand i is a single, repeated element if bit i
/// of `repeated` is set; operands beyond the arity are ignored. `out` may be the same memory as an
/// operand that is not repeated and has elements of its size.
using Loop = void (*)(const void* a, const void* b, const void* c, void* out, std::int64_t count,
                      unsigned repeated);

/// The fastest loop for `function` on `type`. Null if the function does not accept the type, and
/// for the 16-bit floats, which a `Program` computes in float32.
Loop loop_for(Function function, Type type);

/// Like `loop_for`, but always the plain scalar form: the reference for the others.
Loop plain_loop_for(Function function, Type type);

}  // namespace cornu::kernels

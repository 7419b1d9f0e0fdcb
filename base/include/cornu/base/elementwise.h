#pragma once

#include <cstdint>
#include <string_view>

#include "cornu/base/scalar_functions.h"
#include "cornu/base/type.h"

namespace cornu::base {

/// An elementwise function. Names and meanings are NumPy's or Keras's, except `gelu_grad` (the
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

/// The operand and result types of a function that is applied to the type T.
enum class Signature : std::uint8_t {
  unary,       ///< T(T)
  binary,      ///< T(T, T)
  ternary,     ///< T(T, T, T)
  test,        ///< bool(T)
  comparison,  ///< bool(T, T)
  selection,   ///< T(bool, T, T)
};

/// The types for which a function is defined. None takes complex numbers.
enum class Domain : std::uint8_t { reals, numbers, bools, integers, all };

/// The properties of an elementwise function.
struct FunctionInfo {
  std::string_view name;       ///< The enumerator's name.
  Signature signature;         ///< Its operands and result.
  Domain domain;               ///< Its types.
  int cost;                    ///< Roughly its time, in additions; decides what is worth threading.
  bool is_piecewise_constant;  ///< Then no gradient flows through it.

  /// The number of operands.
  constexpr int arity() const {
    if (signature == Signature::unary || signature == Signature::test) return 1;
    return signature == Signature::binary || signature == Signature::comparison ? 2 : 3;
  }

  /// Whether the function is defined for `type`.
  constexpr bool accepts(Type type) const {
    if (type == Type::complex64) return false;
    if (domain == Domain::reals) return type <= Type::bfloat16;
    if (domain == Domain::integers) return type > Type::bfloat16 && type != Type::boolean;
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

/// The properties of each function, in the order of `Function`.
inline constexpr FunctionInfo kFunctions[] = {
#define CORNU_DESCRIBE(name, signature, domain, ...) \
  {#name, Signature::signature, Domain::domain, __VA_ARGS__},
    CORNU_ELEMENTWISE_FUNCTIONS(CORNU_DESCRIBE)
#undef CORNU_DESCRIBE
};

/// The properties of `function`.
constexpr const FunctionInfo& info(Function function) {
  return kFunctions[static_cast<int>(function)];
}

}  // namespace cornu::base

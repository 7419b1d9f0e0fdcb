// Functions of the bits of numbers.

#include "cornu/framework/ops/bits.h"

#include "keras_ops/table.h"

namespace cornu::detail {

void add_bitwise_ops(OpTable& table) {
  for (const auto& [name, function] :
       NamedFunctions<Tensor(const Operand&, const Operand&)>{{"BitwiseAnd", bitwise_and},
                                                              {"BitwiseOr", bitwise_or},
                                                              {"BitwiseXor", bitwise_xor},
                                                              {"LeftShift", left_shift},
                                                              {"BitwiseLeftShift", left_shift},
                                                              {"RightShift", right_shift},
                                                              {"BitwiseRightShift", right_shift}}) {
    table.add(kNumpy, name, "(x, y)",
              [f = function](OpArguments& in) { return f(in.operand("x"), in.operand("y")); });
  }
  table.add_unary(
      kNumpy, {{"BitwiseInvert", bitwise_not}, {"BitwiseNot", bitwise_not}, {"Signbit", signbit}});
  table.add_binary(kNumpy, {{"Nextafter", nextafter}});
  table.add(kNumpy, "View", "(x, dtype)", [](OpArguments& in) {
    const Tensor x = in.tensor();
    return view(x, in.setting("dtype", x.dtype()));
  });
}

}  // namespace cornu::detail

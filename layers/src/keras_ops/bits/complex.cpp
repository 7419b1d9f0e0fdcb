// Functions of complex numbers.

#include "cornu/framework/ops/complex.h"

#include "cornu/framework/ops/math.h"
#include "keras_ops/table.h"

namespace cornu::detail {

void add_complex_ops(OpTable& table) {
  table.add_unary(kNumpy, {{"Conj", conjugate},
                           {"Conjugate", conjugate},
                           {"Imag", imag},
                           {"Isreal", isreal},
                           {"Real", real}});
  table.add_unary(kMath, {{"ViewAsComplex", view_as_complex}, {"ViewAsReal", view_as_real}});
  table.add(kNumpy, "Angle", "(x)", [](OpArguments& in) {
    const Tensor x = in.tensor();
    const bool is_whole = !is_floating(x.dtype()) && !is_complex(x.dtype());
    return angle(is_whole ? cast(x, in.floatx()) : x);
  });
  table.add(kNn, "Polar", "(abs_, angle)",
            [](OpArguments& in) { return polar(in.operand("abs_"), in.operand("angle")); });
  // Keras's `polar` asks its back end for this.
  table.add({{kMath, "", "_get_complex_tensor_from_tuple(x)", [](OpArguments& in) {
                const std::vector<Tensor> parts = in.tensors("x");
                if (parts.size() != 2) {
                  throw ValueError("expected a real and an imaginary part, but got ", parts.size(),
                                   " tensors");
                }
                return complex(parts[0], parts[1]);
              }}});
}

}  // namespace cornu::detail

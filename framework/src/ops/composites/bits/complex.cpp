#include "cornu/framework/ops/complex.h"

#include <array>

#include "cornu/framework/ops/bits.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {

Tensor complex(const Operand& real, const Operand& imag) {
  const std::array parts = {real.as(DType::float32), imag.as(DType::float32)};
  return detail::compose_all("complex", parts, [](detail::Inputs in) {
    const Shape shape = broadcast_shapes(in[0].shape(), in[1].shape());
    return view_as_complex(stack({broadcast_to(in[0], shape), broadcast_to(in[1], shape)}, -1));
  });
}

Tensor polar(const Operand& magnitude, const Operand& angle) {
  const DType dtype = angle.dtype() == DType::float64 ? DType::float64 : DType::float32;
  const std::array operands = {magnitude.as(dtype), angle.as(dtype)};
  return detail::compose_all("polar", operands, [](detail::Inputs in) {
    return complex(in[0] * cos(in[1]), in[0] * sin(in[1]));
  });
}

Tensor real(const Tensor& x) {
  if (!is_complex(x.dtype())) return x;
  return detail::compose("real", x, [](const Tensor& x) { return take(view_as_real(x), 0, -1); });
}

Tensor imag(const Tensor& x) {
  if (!is_complex(x.dtype())) return zeros_like(x);
  return detail::compose("imag", x, [](const Tensor& x) { return take(view_as_real(x), 1, -1); });
}

Tensor conjugate(const Tensor& x) {
  if (!is_complex(x.dtype())) return x;
  return detail::compose("conjugate", x,
                         [](const Tensor& x) { return complex(real(x), -imag(x)); });
}

Tensor angle(const Tensor& x) {
  return detail::compose("angle", x, [](const Tensor& x) {
    // For a real number it is a step, whose formula would give the gradient 0 / 0 at zero.
    return is_complex(x.dtype()) ? arctan2(imag(x), real(x)) : arctan2(0, stop_gradient(x));
  });
}

Tensor isreal(const Tensor& x) { return equal(imag(x), 0); }

Tensor view_as_complex(const Tensor& pairs) {
  return detail::compose("view_as_complex", pairs, [](const Tensor& x) {
    if (x.rank() == 0 || x.dim(-1) != 2) {
      throw ShapeError("expected a last axis of size 2, for the real and the imaginary part, but ",
                       "the shape is ", x.shape(), ".");
    }
    return squeeze(view(cast(x, DType::float32), DType::complex64), -1);
  });
}

Tensor view_as_real(const Tensor& x) {
  return detail::compose("view_as_real", x, [](const Tensor& x) {
    return is_complex(x.dtype()) ? view(expand_dims(x, -1), DType::float32)
                                 : stack({x, zeros_like(x)}, -1);
  });
}

Tensor astype(const Tensor& x, DType dtype) {
  return cast(is_complex(dtype) || dtype == DType::boolean ? x : real(x), dtype);
}

}  // namespace cornu

#include "cornu/framework/ops/bits.h"

#include <array>

#include "core/dtypes.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"
#include "ops/primitives/bitcast.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

using base::Function;

Tensor bitwise(Function of_integers, Function of_bools, const Operand& a, const Operand& b) {
  const DType dtype = promote(a, b);
  return detail::apply(dtype == DType::boolean ? of_bools : of_integers,
                       {a.as(dtype), b.as(dtype)});
}

Tensor shifted_bits(Function shift, const Operand& x, const Operand& count) {
  const DType common = promote(x, count);
  const DType dtype = common == DType::boolean ? DType::int32 : common;
  return detail::apply(shift, {x.as(dtype), count.as(dtype)});
}

/// The bits of floats, as signed integers.
Tensor bits_of_floats(const Tensor& x) {
  const std::size_t size = size_of(x.dtype());
  return view(x, size == 2 ? DType::int16 : size == 4 ? DType::int32 : DType::int64);
}

// It works on the bits, since arithmetic flushes denormals to zero.
Tensor next_float(const Tensor& x, const Tensor& target) {
  const Tensor from = bits_of_floats(x);
  const Tensor to = bits_of_floats(target);
  const std::int64_t magnitude_mask = detail::highest_integer(from.dtype());
  const Tensor size = bitwise_and(from, magnitude_mask);
  const Tensor target_size = bitwise_and(to, magnitude_mask);
  const Tensor grows = logical_and(equal(from < 0, to < 0), target_size > size);
  const Tensor smallest = to - target_size + 1;  // With the sign of the target.
  const Tensor stepped = where(equal(size, 0), smallest, where(grows, from + 1, from - 1));
  const Tensor has_arrived = logical_or(equal(from, to), equal(bitwise_or(size, target_size), 0));
  const Tensor bits = where(logical_or(has_arrived, isnan(target)), to, stepped);
  return view(where(isnan(x), from, bits), x.dtype());
}

}  // namespace

Tensor bitwise_and(const Operand& a, const Operand& b) {
  return bitwise(Function::bitwise_and, Function::logical_and, a, b);
}

Tensor bitwise_or(const Operand& a, const Operand& b) {
  return bitwise(Function::bitwise_or, Function::logical_or, a, b);
}

Tensor bitwise_xor(const Operand& a, const Operand& b) {
  return bitwise(Function::bitwise_xor, Function::not_equal, a, b);
}

Tensor bitwise_not(const Tensor& x) {
  if (x.dtype() == DType::boolean) return logical_not(x);
  return detail::compose("bitwise_not", x, [](const Tensor& x) {
    return bitwise_xor(x, is_unsigned(x.dtype()) ? detail::highest_integer(x.dtype()) : -1);
  });
}

Tensor left_shift(const Operand& x, const Operand& count) {
  return shifted_bits(Function::left_shift, x, count);
}

Tensor right_shift(const Operand& x, const Operand& count) {
  return shifted_bits(Function::right_shift, x, count);
}

Tensor view(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  // A bool's byte must be 0 or 1.
  if (dtype == DType::boolean) return cast(view(x, DType::uint8), dtype);
  return detail::apply(detail::kBitcast, {x}, dtype);
}

Tensor signbit(const Tensor& x) {
  return detail::compose("signbit", x, [](const Tensor& x) {
    return (is_floating(x.dtype()) ? bits_of_floats(x) : x) < 0;
  });
}

Tensor nextafter(const Operand& x, const Operand& target) {
  const DType common = promote(x, target);
  const DType dtype = is_floating(common) ? common : DType::float32;
  const std::array operands = {x.as(dtype), target.as(dtype)};
  return detail::compose_all("nextafter", operands, [](detail::Inputs in) {
    const Tensor next = next_float(in[0], in[1]);
    // Adding zero gives it the gradient of `x`, wherever that leaves the value as it is.
    return where(logical_and(isfinite(in[0]), not_equal(next, 0)),
                 next + (in[0] - stop_gradient(in[0])), next);
  });
}

}  // namespace cornu

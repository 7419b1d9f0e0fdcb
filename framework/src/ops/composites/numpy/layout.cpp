// Rearranging elements, in terms of transposes, gathers and splits.

#include <algorithm>
#include <array>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

/// Each of 0, 1, 2, ... as often as `repeats` says.
Tensor repeated_indices(const Ints& repeats) {
  std::int64_t total = 0;
  for (const std::int64_t count : repeats) {
    if (count < 0 || count > INT32_MAX - total) {
      throw ValueError("repeats must be at least 0 and add up to at most ", INT32_MAX,
                       ", but one is ", count, ".");
    }
    total += count;
  }
  return Tensor::written_by({{total}, DType::int32}, [&](std::span<std::byte> bytes) {
    auto* next = reinterpret_cast<std::int32_t*>(bytes.data());
    for (std::int32_t index = 0; const std::int64_t count : repeats) {
      next = std::fill_n(next, count, index++);
    }
  });
}

}  // namespace

Tensor moveaxis(const Tensor& x, const Ints& sources, const Ints& destinations) {
  // `Axes::in` refuses an axis that is named twice.
  const Ints moved = Axes(sources).in(x.shape());
  if (Axes(destinations).in(x.shape()).size() != moved.size()) {
    throw ValueError("moveaxis: expected a destination for each of the axes ", sources,
                     ", but got ", destinations, ".");
  }
  Ints order = Ints::repeat(-1, x.rank());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    order[x.shape().axis(destinations[i])] = x.shape().axis(sources[i]);
  }
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!std::ranges::binary_search(moved, axis)) *std::ranges::find(order, -1) = axis;
  }
  return transpose(x, order);
}

Tensor rot90(const Tensor& x, std::int64_t k, int axis1, int axis2) {
  if (x.rank() < 2) {
    throw ShapeError("rot90: the input must have at least 2 dimensions, but its shape is ",
                     x.shape(), ".");
  }
  if (x.shape().axis(axis1) == x.shape().axis(axis2)) {
    throw ValueError("rot90: expected two different axes, but got ", Ints{axis1, axis2}, ".");
  }
  const std::int64_t turns = (k % 4 + 4) % 4;
  if (turns == 0) return x;
  if (turns == 2) return flip(x, {axis1, axis2});
  return swapaxes(flip(x, turns == 1 ? axis2 : axis1), axis1, axis2);
}

Tensor roll(const Tensor& x, const Tensor& shift, int axis) {
  return detail::compose_all(
      "roll", std::array{x, shift},
      [=](detail::Inputs in) {
        if (in[1].size() != 1 || !is_integer(in[1].dtype())) {
          throw TypeError("the shift must be one integer, but is ", in[1].spec(), ".");
        }
        const std::int64_t size = in[0].dim(axis);
        if (size == 0) return in[0];
        const Tensor places = mod(cast(reshape(in[1], {}), DType::int64), size);
        return take(in[0], arange(size, DType::int64) - places, axis);
      },
      axis);
}

std::vector<Tensor> array_split(const Tensor& x, int sections, int axis) {
  return detail::compose(
      "array_split", x,
      [=](const Tensor& x) {
        // More sections than entries only add empty tensors, which a file could make exhaust
        // memory.
        const std::int64_t size = x.dim(axis);
        const auto most = std::max<std::int64_t>(size, 4096);
        if (sections < 1 || sections > most) {
          throw ValueError("sections must be from 1 to ", most, ", but is ", sections, ".");
        }
        Ints cuts;
        for (std::int64_t i = 1; i < sections; ++i) {
          cuts.push_back(i * (size / sections) + std::min(i, size % sections));
        }
        return split_at(x, cuts, axis);
      },
      sections, axis);
}

Tensor repeat(const Tensor& x, const Ints& repeats, int axis) {
  if (repeats.size() == 1) return repeat(x, repeats[0], axis);
  return detail::compose(
      "repeat", x,
      [=](const Tensor& x) {
        if (std::ssize(repeats) != x.dim(axis)) {
          throw ShapeError("expected a count for each entry along axis ", axis, " of shape ",
                           x.shape(), ", but got ", repeats.size(), ".");
        }
        return take(x, repeated_indices(repeats), axis);
      },
      repeats, axis);
}

Tensor pad(const Tensor& x, const PadWidths& widths, const Tensor& constant_value) {
  if (constant_value.size() != 1) {
    throw ShapeError("pad: expected one number for the border, but got the shape ",
                     constant_value.shape(), ".");
  }
  const Tensor inside = pad(cast(ones_like(x), DType::boolean), widths);
  return where(inside, pad(x, widths), cast(reshape(constant_value, {}), x.dtype()));
}

}  // namespace cornu

// Making and rearranging arrays: checks the arguments, and resolves them to primitive ops.

#include "cornu/framework/ops/array.h"

#include <algorithm>
#include <cmath>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "ops/composites/composite.h"
#include "ops/primitives/array.h"

namespace cornu {
namespace {

using detail::compose;
using detail::compose_all;
using detail::Inputs;

/// `first`, `first + step`, ... as a constant of `dtype`.
template <typename T>
Tensor progression(T first, T step, std::int64_t count, DType dtype) {
  return Tensor::written_by({{count}, dtype}, [&](std::span<std::byte> bytes) {
    // Unsigned integers may wrap around on the way to a value that fits.
    using Wide = std::conditional_t<std::integral<T>, std::uint64_t, T>;
    std::vector<T> values(count);
    for (std::int64_t i = 0; i < count; ++i) {
      values[i] = static_cast<T>(static_cast<Wide>(first) + static_cast<Wide>(step) * i);
    }
    detail::cpu_backend().convert(dtype_of<T>, values.data(), dtype, bytes.data(), count);
  });
}

Tensor whole_range(std::int64_t start, std::int64_t stop, std::int64_t step, DType dtype) {
  if (step > 0 ? start >= stop : start <= stop) return zeros({0}, dtype);
  const __int128_t count = (__int128_t{stop} - start - (step > 0 ? 1 : -1)) / step + 1;
  if (count > INT64_MAX) throw ValueError("arange: ", start, " to ", stop, " is too long a range.");
  for (const __int128_t end : {__int128_t{start}, start + (count - 1) * step}) {
    detail::scalar_tensor(static_cast<std::int64_t>(end), dtype);  // Throws if it does not fit.
  }
  return progression(start, step, static_cast<std::int64_t>(count), dtype);
}

Shape resolved(const Shape& shape, const Tensor& x) {
  const auto open = std::count(shape.begin(), shape.end(), Shape::unknown);
  if (open == 0) return shape;
  if (open > 1) throw ShapeError("only one size may be -1, but the shape is ", shape.dims(), ".");
  const auto axis = std::find(shape.begin(), shape.end(), Shape::unknown) - shape.begin();
  const std::int64_t others = shape.with(axis, 1).size();
  if (others == 0 || x.size() % others != 0) {
    throw ShapeError("cannot arrange the ", x.size(), " elements of shape ", x.shape(), " as ",
                     shape.dims(), ".");
  }
  return shape.with(axis, x.size() / others);
}

Tensor reshaped(const Tensor& x, const Shape& shape) {
  return x.shape() == shape ? x : detail::apply(detail::kReshape, {x}, shape);
}

Tensor permuted(const Tensor& x, Ints order) {
  Ints sizes;
  Ints moved;
  for (std::int64_t& axis : order) {
    axis = x.shape().axis(axis);
    sizes.push_back(x.dim(axis));
    if (sizes.back() != 1) moved.push_back(axis);
  }
  if (std::ssize(order) != x.rank() || Axes(order).in(x.shape()).size() != order.size()) {
    throw ShapeError("expected each axis of shape ", x.shape(), " once, but got ", order, ".");
  }
  if (std::is_sorted(moved.begin(), moved.end())) return reshaped(x, Shape(sizes));
  return detail::apply(detail::kTranspose, {x}, std::move(order));
}

Tensor joined(Inputs tensors, int axis) {
  if (tensors.empty()) throw ValueError("expected at least one tensor, but the list is empty.");
  axis = tensors[0].shape().axis(axis);
  if (tensors.size() == 1) return tensors[0];
  DType dtype = tensors[0].dtype();
  for (const Tensor& x : tensors) dtype = promote(dtype, x.dtype());
  detail::Tensors alike;
  for (const Tensor& x : tensors) alike.push_back(cast(x, dtype));
  return detail::apply_all(detail::kConcatenate, alike, axis)[0];
}

std::vector<Tensor> parts_of(const Tensor& x, int axis, Ints sizes) {
  if (sizes.size() < 2) return std::vector<Tensor>(sizes.size(), x);
  const detail::Tensors parts = detail::apply_all(
      detail::kSplit, {&x, 1}, detail::SplitAttrs{x.shape().axis(axis), std::move(sizes)});
  return {parts.begin(), parts.end()};
}

/// `x`, with each axis repeated as a whole or entry by entry.
Tensor repeated(const Tensor& x, const Ints& repeats, bool whole) {
  Ints spread;
  Ints filled;
  Ints merged;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t size = x.dim(axis);
    const std::int64_t count = repeats[axis];
    if (count < 0) throw ValueError("repeats must be at least 0, but one is ", count, ".");
    spread.append(whole ? Ints{1, size} : Ints{size, 1});
    filled.append(whole ? Ints{count, size} : Ints{size, count});
    merged.push_back(Shape{size, count}.size());
  }
  if (filled == spread) return x;
  return reshaped(broadcast_to(reshaped(x, Shape(spread)), Shape(filled)), Shape(merged));
}

Tensor zero_padded(const Tensor& x, const PadWidths& widths) {
  detail::SliceAttrs region{{}, Ints::repeat(1, x.rank()), x.shape()};
  for (int axis = 0; const auto& [before, after] : widths) {
    region.starts.push_back(before);
    region.shape = region.shape.with(axis, before + x.dim(axis) + after);
    ++axis;
  }
  return region.shape == x.shape() ? x : detail::apply(detail::kPad, {x}, std::move(region));
}

Tensor constant_padded(const Tensor& x, const PadWidths& widths, Scalar value) {
  Tensor padded = zero_padded(x, widths);
  if (value.real() == 0) return padded;
  Ints extent = x.shape().dims();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (widths[axis].first + widths[axis].second == 0) extent[axis] = 1;
  }
  const Tensor inside = zero_padded(ones(Shape(extent), DType::boolean), widths);
  return where(inside, padded, detail::scalar_tensor(value, x.dtype()));
}

/// The entry of an axis of `size` that `mode` puts at `position`, which may lie far outside it.
std::int64_t border_source(std::int64_t position, std::int64_t size, std::string_view mode) {
  if (mode == "edge") return std::clamp<std::int64_t>(position, 0, size - 1);
  if (mode == "wrap") return (position % size + size) % size;
  const bool repeats_edge = mode == "symmetric";
  const std::int64_t period = repeats_edge ? 2 * size : std::max<std::int64_t>(2 * size - 2, 1);
  const std::int64_t at = (position % period + period) % period;
  return at < size ? at : period - at - (repeats_edge ? 1 : 0);
}

/// Pads with entries of `x` itself.
Tensor self_padded(Tensor x, const PadWidths& widths, std::string_view mode) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before + after == 0) continue;
    const std::int64_t size = x.dim(axis);
    if (size == 0) throw ShapeError("cannot extend the empty axis ", axis, " of ", x.shape(), ".");
    const auto write = [&, first = -before](std::span<std::byte> bytes) {
      auto* const sources = reinterpret_cast<std::int64_t*>(bytes.data());
      for (std::size_t i = 0; i < bytes.size() / sizeof(*sources); ++i) {
        sources[i] = border_source(first + static_cast<std::int64_t>(i), size, mode);
      }
    };
    x = gather(x, Tensor::written_by({{before + size + after}, DType::int64}, write), axis);
  }
  return x;
}

}  // namespace

Tensor full(const Shape& shape, Scalar value, DType dtype) {
  return broadcast_to(detail::scalar_tensor(value, dtype), shape);
}

Tensor zeros(const Shape& shape, DType dtype) { return full(shape, 0, dtype); }

Tensor ones(const Shape& shape, DType dtype) { return full(shape, 1, dtype); }

Tensor zeros_like(const Tensor& x) {
  return compose("zeros_like", x, [](const Tensor& x) { return zeros(x.shape(), x.dtype()); });
}

Tensor ones_like(const Tensor& x) {
  return compose("ones_like", x, [](const Tensor& x) { return ones(x.shape(), x.dtype()); });
}

Tensor arange(std::int64_t stop, DType dtype) { return whole_range(0, stop, 1, dtype); }

Tensor arange(Scalar start, Scalar stop, Scalar step, std::optional<DType> dtype) {
  if (step.real() == 0) throw ValueError("arange: step must not be 0.");
  if (!is_floating(promote(promote(start.dtype(), stop.dtype()), step.dtype()))) {
    return whole_range(start.whole(), stop.whole(), step.whole(), dtype.value_or(DType::int32));
  }
  const double count = std::ceil((stop.real() - start.real()) / step.real());
  if (!(count < 0x1p62)) {
    throw ValueError("arange: expected a finite range, but got ", start.real(), " to ", stop.real(),
                     " by ", step.real(), ".");
  }
  return progression(start.real(), step.real(), static_cast<std::int64_t>(std::max(count, 0.0)),
                     dtype.value_or(DType::float32));
}

Tensor eye(std::int64_t size, DType dtype) {
  if (size < 0) throw ValueError("eye: size must be at least 0, but is ", size, ".");
  return one_hot(arange(size), size, dtype);
}

Tensor reshape(const Tensor& x, const Shape& shape) {
  return compose(
      "reshape", x, [=](const Tensor& x) { return reshaped(x, resolved(shape, x)); }, shape.dims());
}

Tensor expand_dims(const Tensor& x, int axis) {
  return compose(
      "expand_dims", x, [=](const Tensor& x) { return reshaped(x, x.shape().inserting(axis, 1)); },
      axis);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  return compose(
      "squeeze", x,
      [=](const Tensor& x) {
        Shape shape = x.shape();
        const Ints listed = axes.in(shape);
        for (std::size_t i = listed.size(); i-- > 0;) {
          if (shape[listed[i]] == 1) {
            shape = shape.without(listed[i]);
          } else if (!axes.is_all()) {
            throw ShapeError("expected size 1 along axis ", listed[i], ", but the shape is ",
                             x.shape(), ".");
          }
        }
        return reshaped(x, shape);
      },
      axes);
}

Tensor transpose(const Tensor& x, const Ints& axes) {
  return compose(
      "transpose", x,
      [=](const Tensor& x) {
        if (!axes.empty()) return permuted(x, axes);
        Ints order = Ints::range(0, x.rank());
        std::reverse(order.begin(), order.end());
        return permuted(x, order);
      },
      axes);
}

Tensor moveaxis(const Tensor& x, int source, int destination) {
  return compose(
      "moveaxis", x,
      [=](const Tensor& x) {
        Ints order = Ints::range(0, x.rank());
        order.erase(order.begin() + x.shape().axis(source));
        order.insert(order.begin() + x.shape().axis(destination), source);
        return permuted(x, order);
      },
      source, destination);
}

Tensor swapaxes(const Tensor& x, int axis1, int axis2) {
  return compose(
      "swapaxes", x,
      [=](const Tensor& x) {
        Ints order = Ints::range(0, x.rank());
        std::swap(order[x.shape().axis(axis1)], order[x.shape().axis(axis2)]);
        return permuted(x, order);
      },
      axis1, axis2);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  return detail::apply(detail::kBroadcastTo, {x}, shape);
}

Tensor flip(const Tensor& x, const Axes& axes) {
  return compose(
      "flip", x,
      [=](const Tensor& x) {
        std::vector<Slice> slices(x.rank());
        for (const std::int64_t axis : axes.in(x.shape())) slices[axis].step = -1;
        return slice(x, slices);
      },
      axes);
}

Tensor concatenate(const std::vector<Tensor>& tensors, int axis) {
  return compose_all(
      "concatenate", tensors, [=](Inputs parts) { return joined(parts, axis); }, axis);
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  return compose_all(
      "stack", tensors,
      [=](Inputs parts) {
        detail::Tensors entries;
        for (const Tensor& part : parts) {
          if (part.shape() != parts[0].shape()) {
            throw ShapeError("expected tensors of one shape, but number 0 has ", parts[0].shape(),
                             " and number ", entries.size(), " has ", part.shape(), ".");
          }
          entries.push_back(reshaped(part, part.shape().inserting(axis, 1)));
        }
        return joined(entries, axis);
      },
      axis);
}

std::vector<Tensor> split(const Tensor& x, int sections, int axis) {
  return compose(
      "split", x,
      [=](const Tensor& x) {
        if (sections < 1 || x.dim(axis) % sections != 0) {
          throw ShapeError("cannot cut axis ", axis, " of shape ", x.shape(), " into ", sections,
                           " equal parts. Use split_at for unequal ones.");
        }
        return array_split(x, sections, axis);
      },
      sections, axis);
}

std::vector<Tensor> split_at(const Tensor& x, const Ints& indices, int axis) {
  return compose(
      "split_at", x,
      [=](const Tensor& x) {
        const std::int64_t size = x.dim(axis);
        Ints sizes;
        std::int64_t start = 0;
        for (const std::int64_t index : indices) {
          const auto cut = std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
          if (cut < start) throw ValueError("expected ascending indices, but got ", indices, ".");
          sizes.push_back(cut - std::exchange(start, cut));
        }
        sizes.push_back(size - start);
        return parts_of(x, axis, sizes);
      },
      indices, axis);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  if (x.dim(axis) == Shape::unknown) {
    throw ShapeError("unstack: the size along axis ", axis, " must be known, but the shape is ",
                     x.shape(), ".");
  }
  return compose(
      "unstack", x,
      [=](const Tensor& x) {
        std::vector<Tensor> entries =
            parts_of(x, axis, Ints::repeat(1, static_cast<int>(x.dim(axis))));
        for (Tensor& entry : entries) entry = reshaped(entry, x.shape().without(axis));
        return entries;
      },
      axis);
}

Tensor tile(const Tensor& x, const Ints& repeats) {
  return compose(
      "tile", x,
      [=](const Tensor& x) {
        Ints counts = repeats;
        Shape shape = x.shape();
        while (std::ssize(counts) < shape.rank()) counts.insert(counts.begin(), 1);
        while (shape.rank() < std::ssize(counts)) shape = shape.inserting(0, 1);
        return repeated(reshaped(x, shape), counts, true);
      },
      repeats);
}

Tensor repeat(const Tensor& x, std::int64_t repeats, int axis) {
  return compose(
      "repeat", x,
      [=](const Tensor& x) {
        Ints counts = Ints::repeat(1, x.rank());
        counts[x.shape().axis(axis)] = repeats;
        return repeated(x, counts, false);
      },
      repeats, axis);
}

Tensor pad(const Tensor& x, const PadWidths& widths, std::string_view mode, Scalar constant_value) {
  const bool constant = mode == "constant";
  if (!constant && mode != "reflect" && mode != "symmetric" && mode != "edge" && mode != "wrap") {
    throw ValueError(R"(pad: mode must be "constant", "reflect", "symmetric", "edge" or "wrap", )",
                     "but is \"", mode, "\".");
  }
  if (!constant && constant_value.real() != 0) {
    throw ValueError("pad: constant_value needs the mode \"constant\", but that is \"", mode,
                     "\".");
  }
  for (const auto& [before, after] : widths) {
    if (std::min(before, after) < 0 || std::max(before, after) > INT32_MAX) {
      throw ValueError("pad: widths must be from 0 to ", INT32_MAX, ", but one pair is (", before,
                       ", ", after, "). Use slice to crop.");
    }
  }
  return compose(
      "pad", x,
      [=, named = std::string(mode)](const Tensor& x) {
        const PadWidths each = widths.size() == 1 ? PadWidths(x.rank(), widths[0]) : widths;
        if (std::ssize(each) != x.rank()) {
          throw ShapeError("expected a pair of widths for each axis of shape ", x.shape(),
                           ", but got ", widths.size(), ".");
        }
        return constant ? constant_padded(x, each, constant_value) : self_padded(x, each, named);
      },
      widths, mode, constant_value);
}

}  // namespace cornu

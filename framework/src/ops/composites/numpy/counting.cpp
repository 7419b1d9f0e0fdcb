// Distinct values, counts and bins, in terms of sorts and scatters.

#include "cornu/framework/ops/counting.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/array.h"
#include "ops/composites/composite.h"
#include "ops/primitives/elementwise.h"

namespace cornu {
namespace {

/// For each element of a matrix, how many distinct values of its row are smaller.
Tensor dense_ranks(const Tensor& rows) {
  const Tensor order = argsort(rows);
  const Tensor sorted = take_along_axis(rows, order, -1);
  const Tensor rises = not_equal(slice_axis(sorted, 1, {1}), slice_axis(sorted, 1, {0, -1}));
  return take_along_axis(pad(cumsum(rises, 1), {{0, 0}, {1, 0}}), argsort(order), -1);
}

/// The same for whole entries along `axis`, in lexicographic order.
Tensor entry_ranks(const Tensor& x, int axis) {
  const std::int64_t count = x.dim(axis);
  if (x.size() == 0) return zeros({count}, DType::int32);
  Tensor ranks = dense_ranks(reshape(moveaxis(x, axis, -1), {-1, count}));
  // Each round joins the keys in pairs, so that long entries need few sorts.
  while (ranks.dim(0) > 1) {
    const Tensor keys = pad(cast(ranks, DType::int64), {{0, ranks.dim(0) % 2}, {0, 0}});
    const Tensor pairs = reshape(keys, {-1, 2, count});
    ranks = dense_ranks(take(pairs, 0, 1) * count + take(pairs, 1, 1));
  }
  return ravel(ranks);
}

/// The fields of `Unique`, for the entries along `axis`.
std::vector<Tensor> unique_entries(const Tensor& x, int axis, const UniqueOptions& options) {
  const std::int64_t count = x.dim(axis);
  const Tensor inverse = entry_ranks(x, axis);
  if (!options.size && count > 0 && !inverse.has_values()) {
    throw UsageError("the shape of the result depends on values, which a graph does not have yet. ",
                     "Give a size.");
  }
  const std::int64_t size = options.size ? *options.size
                            : count > 0  ? max(inverse).item<std::int64_t>() + 1
                                         : 0;
  const Tensor blank = zeros({std::max(size, count)}, DType::int32);
  const Tensor counts = slice(index_add(blank, inverse, tensor(1)), {{0, size}});
  // In reverse, the update that wins is the first occurrence.
  const Tensor firsts = index_update(blank, flip(inverse), flip(arange(count)));
  const Tensor indices = size == 0 ? counts : where(counts, slice(firsts, {{0, size}}), firsts[0]);
  if (count == 0 && size > 0 && !options.fill_value.defined()) {
    throw ValueError("an empty input needs a fill_value to make ", size, " values.");
  }
  Tensor values =
      count == 0 ? zeros(x.shape().with(axis, size), x.dtype()) : gather(x, indices, axis);
  if (options.fill_value.defined()) {
    const Tensor occurs = reshape(counts, Shape(Ints::repeat(1, x.rank())).with(axis, size));
    values = where(occurs, values, cast(options.fill_value, x.dtype()));
  }
  return {values, indices, inverse, counts};
}

std::int64_t bincount_length(const Tensor& x, std::int64_t minlength) {
  if (x.size() == 0) return minlength;
  if (!x.has_values()) {
    if (minlength > 0) return minlength;
    throw UsageError("the length of the result depends on values, which a graph does not have ",
                     "yet. Give a minlength that is above all of them.");
  }
  const std::int64_t largest = std::ranges::max(x.to_vector<std::int64_t>());
  if (largest >= INT32_MAX) throw ValueError(largest, " is too large to count up to.");
  return std::max(minlength, largest + 1);
}

Histogram histogram_between(const Tensor& x, std::int64_t bins, const Tensor& low,
                            const Tensor& high) {
  if (bins < 1 || bins > INT32_MAX - 2) {
    throw ValueError("histogram: bins must be from 1 to ", INT32_MAX - 2, ", but is ", bins, ".");
  }
  const Tensor values = ravel(x);
  const Tensor margin = where(equal(low, high), 0.5, zeros({}, low.dtype()));
  const Tensor edges = linspace(low - margin, high + margin, {bins + 1});
  const Tensor places = where(equal(values, edges[-1]), bins, searchsorted(edges, values, "right"));
  // The first and last count are of the elements outside.
  const Tensor counts = index_add(zeros({bins + 2}, DType::int32), places, tensor(1));
  return {slice(counts, {{1, -1}}), edges};
}

}  // namespace

Unique unique(const Tensor& x, const UniqueOptions& options) {
  if (const std::int64_t size = options.size.value_or(0); size < 0 || size > INT32_MAX) {
    throw ValueError("unique: size must be from 0 to ", INT32_MAX, ", but is ", size, ".");
  }
  std::vector<Tensor> inputs = {x};
  if (options.fill_value.defined()) inputs.push_back(options.fill_value);
  const auto body = [axis = options.axis, size = options.size](detail::Inputs in) {
    const UniqueOptions given = {axis, size, in.size() > 1 ? in[1] : Tensor()};
    if (axis) return unique_entries(in[0], *axis, given);
    std::vector<Tensor> fields = unique_entries(ravel(in[0]), 0, given);
    fields[2] = reshape(fields[2], in[0].shape());
    return fields;
  };
  const std::vector<Tensor> fields =
      detail::compose_all("unique", inputs, body, options.size.value_or(0));
  return {fields[0], fields[1], fields[2], fields[3]};
}

Tensor isin(const Tensor& x, const Tensor& candidates) {
  return detail::compose_all("isin", std::array{x, candidates}, [](detail::Inputs in) {
    if (in[1].size() == 0) return zeros(in[0].shape(), DType::boolean);
    const Tensor sorted = sort(ravel(cast(in[1], promote(in[0].dtype(), in[1].dtype()))));
    return equal(gather(sorted, minimum(searchsorted(sorted, in[0]), sorted.size() - 1)), in[0]);
  });
}

Tensor bincount(const Tensor& x, std::int64_t minlength, const Tensor& weights) {
  if (minlength < 0 || minlength > INT32_MAX) {
    throw ValueError("bincount: minlength must be from 0 to ", INT32_MAX, ", but is ", minlength,
                     ".");
  }
  const auto body = [=](detail::Inputs in) {
    const Shape& shape = in[0].shape();
    if (shape.rank() < 1 || shape.rank() > 2 || (in[1].rank() > 0 && in[1].shape() != shape)) {
      throw ShapeError("expected a vector or a matrix, and any weights in the same shape, but got ",
                       shape, " and ", in[1].shape(), ".");
    }
    if (is_floating(in[0].dtype())) throw TypeError("expected integers, but got ", in[0].dtype());
    const std::int64_t length = bincount_length(in[0], minlength);
    const Shape result = shape.with(-1, length);
    // Gathering from a range keeps each number within its own row.
    Tensor places = gather(arange(length, DType::int64), cast(in[0], DType::int64));
    if (shape.rank() == 2) places += expand_dims(arange(shape[0], DType::int64), 1) * length;
    const DType dtype = in[1].dtype() == DType::boolean ? DType::int32 : in[1].dtype();
    return reshape(index_add(zeros({result.size()}, dtype), places, in[1]), result);
  };
  return detail::compose_all("bincount", std::array{x, weights.defined() ? weights : tensor(1)},
                             body, minlength);
}

Tensor digitize(const Tensor& x, const Tensor& edges) {
  return detail::compose_all("digitize", std::array{x, edges}, [](detail::Inputs in) {
    const Tensor& bounds = in[1];
    if (bounds.rank() != 1) {
      throw ShapeError("expected a vector of edges, but the shape is ", bounds.shape(), ".");
    }
    if (bounds.size() == 0) return zeros(in[0].shape(), DType::int32);
    const Tensor descends = bounds[-1] < bounds[0];
    const Tensor below = searchsorted(where(descends, flip(bounds), bounds), in[0], "right");
    return where(descends, bounds.size() - below, below);
  });
}

Histogram histogram(const Tensor& x, std::int64_t bins) {
  if (x.shape().is_known() && x.size() == 0) return histogram(x, bins, 0, 1);
  const Tensor values = detail::as_floating(x);
  return histogram_between(values, bins, min(values), max(values));
}

Histogram histogram(const Tensor& x, std::int64_t bins, double low, double high) {
  if (!std::isfinite(low) || !std::isfinite(high) || low > high) {
    throw ValueError("histogram: expected a finite range, but got ", low, " to ", high, ".");
  }
  const Tensor values = detail::as_floating(x);
  return histogram_between(values, bins, tensor(low, values.dtype()), tensor(high, values.dtype()));
}

}  // namespace cornu

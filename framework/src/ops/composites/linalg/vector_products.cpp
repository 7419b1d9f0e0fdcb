#include <algorithm>
#include <array>

#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/framework/options.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

/// The three components of the vectors along `axis`.
std::vector<Tensor> components(const Tensor& x, int axis) {
  if (x.dim(axis) != 2 && x.dim(axis) != 3) {
    throw ShapeError("expected vectors of 2 or 3 elements along axis ", axis, ", but the shape is ",
                     x.shape(), ".");
  }
  std::vector<Tensor> all = unstack(x, axis);
  if (all.size() == 2) all.push_back(zeros_like(all[0]));
  return all;
}

}  // namespace

Tensor cross(const Tensor& a, const Tensor& b, int axis_a, int axis_b, int axis_c) {
  const auto body = [=](detail::Inputs in) {
    const std::vector<Tensor> u = components(in[0], axis_a);
    const std::vector<Tensor> v = components(in[1], axis_b);
    const auto minor = [&](int i, int j) {
      const Tensor first = u[i] * v[j];
      const Tensor second = u[j] * v[i];
      return first.dtype() == DType::boolean ? not_equal(first, second) : first - second;
    };
    if (in[0].dim(axis_a) == 2 && in[1].dim(axis_b) == 2) return minor(0, 1);
    return stack({minor(1, 2), minor(2, 0), minor(0, 1)}, axis_c);
  };
  return detail::compose_all("cross", std::array{a, b}, body, axis_a, axis_b, axis_c);
}

Tensor kron(const Tensor& a, const Tensor& b) {
  return detail::compose_all("kron", std::array{a, b}, [](detail::Inputs in) {
    Ints blocks;
    Ints within;
    Ints merged;
    for (int axis = -std::max(in[0].rank(), in[1].rank()); axis < 0; ++axis) {
      const auto size = [&](const Tensor& x) { return -axis <= x.rank() ? x.dim(axis) : 1; };
      blocks.append(Ints{size(in[0]), 1});
      within.append(Ints{1, size(in[1])});
      merged.push_back(size(in[0]) * size(in[1]));
    }
    return reshape(reshape(in[0], Shape(blocks)) * reshape(in[1], Shape(within)), Shape(merged));
  });
}

Tensor vander(const Tensor& x, std::optional<std::int64_t> columns, bool increasing) {
  const auto body = [=](const Tensor& x) {
    if (x.rank() != 1) throw ShapeError("expected a vector, but the shape is ", x.shape(), ".");
    const std::int64_t count = columns.value_or(x.dim(0));
    if (count < 0) throw ValueError("expected at least 0 columns, but got ", count, ".");
    Tensor powers = cumprod(where(arange(count) > 0, expand_dims(x, 1), 1), 1);
    if (x.dtype() != DType::boolean) powers = cast(powers, x.dtype());
    return increasing ? powers : flip(powers, 1);
  };
  return detail::compose("vander", x, body, to_config(columns), increasing);
}

Tensor cdist(const Tensor& x, const Tensor& y) {
  return detail::compose_all("cdist", std::array{x, y}, [](detail::Inputs in) {
    if (in[0].rank() < 2 || in[1].rank() < 2 || in[0].dim(-1) != in[1].dim(-1)) {
      throw ShapeError("expected matrices with equally long rows, but the shapes are ",
                       in[0].shape(), " and ", in[1].shape(), ".");
    }
    const DType common = promote(in[0].dtype(), in[1].dtype());
    const DType wide = promote(common, DType::float32);
    const Tensor offsets = expand_dims(cast(in[0], wide), -2) - expand_dims(cast(in[1], wide), -3);
    const Tensor squares = sum(square(abs(offsets)), -1);
    const Tensor coincide = equal(squares, 0);
    const Tensor distances = where(coincide, 0, sqrt(where(coincide, 1, squares)));
    return is_floating(common) ? cast(distances, common) : distances;
  });
}

}  // namespace cornu

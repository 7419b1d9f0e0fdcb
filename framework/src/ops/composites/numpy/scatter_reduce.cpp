// Scatters that combine their updates.

#include <array>

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/indexing.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

using Combine = Tensor (*)(const Operand&, const Operand&);

Combine combination_named(std::string_view reduction) {
  if (reduction == "add") return add;
  if (reduction == "mul") return multiply;
  if (reduction == "max") return maximum;
  if (reduction == "min") return minimum;
  throw ValueError(R"(scatter_reduce: reduction must be "add", "mul", "max" or "min", but is ")",
                   reduction, "\".");
}

/// Combines row `ids[i]` of the matrix `x` with row i of `updates`, for each i.
Tensor combined_rows(const Tensor& x, const Tensor& ids, const Tensor& updates, Combine combine) {
  if (combine == Combine{add}) return index_add(x, ids, updates);
  const Tensor order = argsort(ids);
  const Tensor sorted = gather(ids, order);
  // A segmented scan leaves the total of each run of ids in its last row, whose update wins.
  Tensor totals = gather(updates, order);
  for (std::int64_t step = 1; step < ids.size(); step *= 2) {
    const Tensor in_run = equal(slice(sorted, {{step}}), slice(sorted, {{0, -step}}));
    const Tensor later = slice(totals, {{step}});
    const Tensor joined = combine(slice(totals, {{0, -step}}), later);
    totals =
        concatenate({slice(totals, {{0, step}}), where(expand_dims(in_run, 1), joined, later)});
  }
  return index_update(x, sorted, combine(gather(x, sorted), totals));
}

}  // namespace

Tensor scatter_reduce(const Tensor& x, const Tensor& indices, const Tensor& updates,
                      std::string_view reduction) {
  const auto body = [combine = combination_named(reduction)](detail::Inputs in) {
    const Shape& shape = in[0].shape();
    if (in[1].rank() == 0 || in[1].dim(-1) > shape.rank() || !is_integer(in[1].dtype())) {
      throw ShapeError("expected integers whose last axis holds coordinates in the shape ", shape,
                       ", but got ", in[1].spec(), ".");
    }
    const std::vector<Tensor> coordinates = unstack(in[1], -1);
    const Shape grid = shape.slice(0, static_cast<int>(coordinates.size()));
    const Shape entry = shape.slice(grid.rank());
    const Shape places = in[1].shape().without(-1);
    const Tensor ids = get_item(reshape(arange(grid.size(), DType::int64), grid),
                                {coordinates.begin(), coordinates.end()});
    const DType dtype = promote(in[0].dtype(), in[2].dtype());
    const Tensor rows = broadcast_to(cast(in[2], dtype), places + entry);
    return reshape(combined_rows(reshape(cast(in[0], dtype), {grid.size(), entry.size()}),
                                 ravel(broadcast_to(ids, places)),
                                 reshape(rows, {places.size(), entry.size()}), combine),
                   shape);
  };
  return detail::compose_all("scatter_reduce", std::array{x, indices, updates}, body);
}

}  // namespace cornu

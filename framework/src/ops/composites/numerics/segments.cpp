// Reductions by segment.

#include <array>
#include <cmath>

#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/statistics.h"
#include "ops/composites/composite.h"

namespace cornu {
namespace {

/// Combines the entries of each segment, starting from `neutral`.
Tensor reduce_segments(std::string_view name, const Tensor& data, const Tensor& segment_ids,
                       std::int64_t num_segments, std::string_view reduction, double neutral) {
  const auto body = [=](detail::Inputs in) {
    const Tensor& ids = in[1];
    if (num_segments < 0) {
      throw ValueError("num_segments must be at least 0, but is ", num_segments, ".");
    }
    if (in[0].shape().slice(0, ids.rank()) != ids.shape()) {
      throw ShapeError("expected one id for each entry of shape ", in[0].shape(), ", but got ",
                       ids.shape(), ".");
    }
    const Shape entry = in[0].shape().slice(ids.rank());
    // The cast turns an infinity into the dtype's limit.
    const bool is_false = in[0].dtype() == DType::boolean && neutral < 0;
    const Tensor nothing =
        saturate_cast(full({}, is_false ? 0 : neutral, DType::float64), in[0].dtype());
    const Tensor start = broadcast_to(nothing, Shape{num_segments} + entry);
    const Tensor left_out = reshape(ids < 0, ids.shape() + Shape(Ints::repeat(1, entry.rank())));
    const Tensor updates = where(left_out, nothing, in[0]);
    if (reduction == "add") return index_add(start, maximum(ids, 0), updates);
    return scatter_reduce(start, expand_dims(maximum(ids, 0), -1), updates, reduction);
  };
  return detail::compose_all(name, std::array{data, segment_ids}, body, num_segments);
}

}  // namespace

Tensor segment_sum(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments) {
  return reduce_segments("segment_sum", data, segment_ids, num_segments, "add", 0);
}

Tensor segment_prod(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments) {
  return reduce_segments("segment_prod", data, segment_ids, num_segments, "mul", 1);
}

Tensor segment_max(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments) {
  return reduce_segments("segment_max", data, segment_ids, num_segments, "max", -HUGE_VAL);
}

Tensor segment_min(const Tensor& data, const Tensor& segment_ids, std::int64_t num_segments) {
  return reduce_segments("segment_min", data, segment_ids, num_segments, "min", HUGE_VAL);
}

}  // namespace cornu

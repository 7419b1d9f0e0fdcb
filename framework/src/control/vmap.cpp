// What the vmap rules of branches and loops share.

#include "control/flat.h"
#include "cornu/framework/ops.h"
#include "ops/vmap_rule.h"

namespace cornu::detail {

Tensor stacked_input(Inputs inputs, const Flags& batched, std::size_t index) {
  const Tensor& input = inputs[index];
  return batched[index]
             ? input
             : broadcast_to(input, input.shape().inserting(0, batch_size(inputs, batched)));
}

Batched interpret_active(const Tensor& active, const Graph& graph, Inputs inputs,
                         const Flags& batched) {
  const Tensor donors = where(active, arange(active.dim(0)), argmax(cast(active, DType::int32), 0));
  List safe(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < safe.size(); ++i) {
    if (batched[i]) safe[i] = gather(safe[i], donors);
  }
  return interpret_batched(graph, safe, batched);
}

Tensor select_entries(const Tensor& condition, const Tensor& a, const Tensor& b) {
  return where(reshape(condition, condition.shape() + Shape(Ints::repeat(1, a.rank() - 1))), a, b);
}

}  // namespace cornu::detail

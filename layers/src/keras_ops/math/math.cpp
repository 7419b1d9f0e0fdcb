// The functions of `keras.ops.math`.

#include "cornu/framework/ops.h"
#include "keras_ops/table.h"

namespace cornu::detail {

void add_math_ops(OpTable& table) {
  table.add_unary(kMath, {{"Erf", erf}, {"Erfc", erfc}, {"Erfinv", erfinv}, {"Rsqrt", rsqrt}});
  table.add({
      {kMath, "InTopK", "in_top_k(targets, predictions, k)",
       [](OpArguments& in) {
         return in_top_k(in.tensor("targets"), in.tensor("predictions"), in.setting("k", 1));
       }},
      {kMath, "TopK", "top_k(x, k, sorted, is_stable)",
       [](OpArguments& in) {
         in.ignore({"sorted", "is_stable"});
         const TopK top = top_k(in.tensor(), in.setting("k", 1));
         return Tree{top.values, top.indices};
       },
       "is_stable"},
      {kMath, "Logsumexp", "logsumexp(x, axis, keepdims)",
       [](OpArguments& in) {
         return logsumexp(in.tensor(), in.axes(), in.setting("keepdims", false));
       }},
  });
}

}  // namespace cornu::detail

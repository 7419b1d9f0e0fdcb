// The functions of `keras.ops.math`, and NumPy's special functions.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/special.h"
#include "keras_ops/math/families.h"

namespace cornu::detail {

void add_math_ops(OpTable& table) {
  add_ctc_ops(table);
  add_signal_ops(table);
  add_statistics_ops(table);
  table.add_unary(
      kMath,
      {{"Erf", erf}, {"Erfc", erfc}, {"Erfinv", erfinv}, {"Lgamma", lgamma}, {"Rsqrt", rsqrt}});
  table.add_unary(kNumpy, {{"I0", i0}, {"Sinc", sinc}});
  table.add_binary(kMath, {{"Gammainc", gammainc}});
  table.add({
      {kMath, "CDist", "cdist(x, y)",
       [](OpArguments& in) { return cdist(in.tensor(), in.tensor("y")); }},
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

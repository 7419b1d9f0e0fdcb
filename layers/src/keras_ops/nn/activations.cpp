// The activations of `keras.ops.nn`.

#include "functions/activations.h"

#include "cornu/framework/ops.h"
#include "functions/masked_softmax.h"
#include "keras_ops/nn/families.h"

namespace cornu::detail {
namespace {

/// An activation with one setting.
template <typename T>
void add_with_setting(OpTable& table, std::string_view name, Tensor (*function)(const Tensor&, T),
                      std::string_view key, std::type_identity_t<T> fallback) {
  table.add(kNn, name, concat("(x, ", key, ")"),
            [=](OpArguments& in) { return function(in.tensor(), in.setting(key, fallback)); });
}

Tree run_log_softmax(OpArguments& in) {
  const Tensor x = in.tensor();
  const Ints axes = in.axes("axis", -1).in(x.shape());
  return axes.size() == 1 ? log_softmax(x, static_cast<int>(axes[0]))
                          : x - logsumexp(x, axes, true);
}

Tree run_sparsemax(OpArguments& in) {
  const int axis = in.setting("axis", -1);
  return in.setting("running_sums", false) ? running_sum_sparsemax(in.tensor(), axis)
                                           : sparsemax(in.tensor(), axis);
}

}  // namespace

void add_nn_activations(OpTable& table) {
  table.add_unary(kNn, {{"HardSigmoid", hard_sigmoid},
                        {"HardSilu", hard_silu},
                        {"HardTanh", hard_tanh},
                        {"LogSigmoid", log_sigmoid},
                        {"Relu", relu},
                        {"Relu6", relu6},
                        {"Selu", selu},
                        {"Sigmoid", sigmoid},
                        {"Silu", silu},
                        {"Softplus", softplus},
                        {"Softsign", softsign},
                        {"SparsePlus", sparse_plus},
                        {"SparseSigmoid", sparse_sigmoid},
                        {"TanhShrink", tanh_shrink}});
  add_with_setting(table, "Celu", celu, "alpha", 1);
  add_with_setting(table, "Elu", elu, "alpha", 1);
  add_with_setting(table, "Gelu", gelu, "approximate", true);
  add_with_setting(table, "Glu", glu, "axis", -1);
  add_with_setting(table, "HardShrink", hard_shrink, "threshold", 0.5);
  add_with_setting(table, "LeakyRelu", leaky_relu, "negative_slope", 0.2);
  add_with_setting(table, "SoftShrink", soft_shrink, "threshold", 0.5);
  add_with_setting(table, "Squareplus", squareplus, "b", 4);
  table.add({
      {kNn, "LogSoftmax", "log_softmax(x, axis)", run_log_softmax},
      {kNn, "Softmax", "softmax(x, axis)",
       [](OpArguments& in) { return softmax_over(in.tensor(), in.axes("axis", -1)); }},
      {kNn, "Sparsemax", "sparsemax(x, axis)", run_sparsemax},
      {kNn, "", "tanh(x)", [](OpArguments& in) { return tanh(in.tensor()); }},
      {kNn, "Threshold", "threshold(x, threshold, default_value)",
       [](OpArguments& in) {
         return threshold(in.tensor(), in.setting("threshold", 0.0),
                          in.setting("default_value", 0.0));
       }},
      {kActivations, "ReLU", "relu(x, negative_slope, max_value, threshold)",
       [](OpArguments& in) {
         return rectify(in.tensor(), in.setting<std::optional<double>>("max_value"),
                        in.setting("negative_slope", 0.0), in.setting("threshold", 0.0));
       }},
  });
}

}  // namespace cornu::detail

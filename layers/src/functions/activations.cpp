#include "functions/activations.h"

#include "cornu/framework/ops.h"
#include "functions/keras_functions.h"

namespace cornu {
namespace detail {

Tensor rectify(const Tensor& x, std::optional<double> max_value, double negative_slope,
               double threshold) {
  if (!max_value && threshold == 0 && negative_slope != 0) return leaky_relu(x, negative_slope);
  Tensor y;
  if (threshold == 0 && max_value == 6) {
    y = relu6(x);
  } else {
    y = threshold == 0 ? relu(x) : cornu::threshold(x, threshold, 0);
    if (max_value) y = clip(y, 0, *max_value);
  }
  return negative_slope == 0 ? y : y - relu(threshold - x) * negative_slope;
}

Tensor running_sum_sparsemax(const Tensor& x, int axis) {
  const Tensor descending = -sort(-x, axis);
  const Tensor running = cumsum(descending, axis);
  const Tensor kept = descending > (running - 1) / cumsum(ones_like(x), axis);
  return relu(x - (sum(where(kept, running, 0), axis, true) - 1) / sum(kept, axis, true));
}

UnaryFunction op_as_activation(std::string_view name) {
  if (name == "gelu") return [](const Tensor& x) { return gelu(x, /*approximate=*/true); };
  const std::initializer_list<std::pair<std::string_view, UnaryFunction>> functions = {
      {"abs", abs}, {"absolute", abs}, {"arcsinh", arcsinh}, {"arctan", arctan}, {"cos", cos},
      {"erf", erf}, {"exp", exp},      {"expm1", expm1},     {"log", log},       {"log1p", log1p},
      {"sin", sin}, {"sqrt", sqrt},    {"square", square}};
  for (const auto& [known, function] : functions) {
    if (known == name) return function;
  }
  return nullptr;
}

FunctionClass<ActivationFunction> activation_class(std::string_view name,
                                                   const ActivationFunction& function,
                                                   std::string_view module) {
  return {.name = std::string(name),
          .read = [function](ConfigReader&) { return function; },
          .module = std::string(module)};
}

void add_keras_functions(std::vector<FunctionClass<ActivationFunction>>& classes) {
  using X = const Tensor&;
  const std::initializer_list<std::pair<std::string_view, Tensor (*)(X)>> functions = {
      {"celu", [](X x) { return celu(x); }},
      {"elu", [](X x) { return elu(x); }},
      {"exponential", exp},
      {"gelu", [](X x) { return gelu(x, /*approximate=*/false); }},
      {"glu", [](X x) { return glu(x); }},
      {"hard_shrink", [](X x) { return hard_shrink(x); }},
      {"hard_sigmoid", hard_sigmoid},
      {"hard_silu", hard_silu},
      {"hard_swish", hard_silu},
      {"hard_tanh", hard_tanh},
      {"keras2_hard_sigmoid", [](X x) { return clip(x * 0.2 + 0.5, 0, 1); }},
      {"leaky_relu", [](X x) { return leaky_relu(x); }},
      {"log_sigmoid", log_sigmoid},
      {"log_softmax", [](X x) { return log_softmax(x); }},
      {"mish", mish},
      {"relu", relu},
      {"relu6", relu6},
      {"running_sum_sparsemax", [](X x) { return running_sum_sparsemax(x, -1); }},
      {"selu", selu},
      {"sigmoid", sigmoid},
      {"silu", silu},
      {"soft_shrink", [](X x) { return soft_shrink(x); }},
      {"softmax", [](X x) { return softmax(x); }},
      {"softplus", softplus},
      {"softsign", softsign},
      {"sparse_plus", sparse_plus},
      {"sparse_sigmoid", sparse_sigmoid},
      {"sparsemax", [](X x) { return sparsemax(x); }},
      {"squareplus", [](X x) { return squareplus(x); }},
      {"swish", silu},
      {"tanh", tanh},
      {"tanh_shrink", tanh_shrink},
  };
  for (const auto& [name, function] : functions) {
    classes.push_back(activation_class(name, function, "keras.activations"));
  }
  classes.push_back(activation_class("linear", nullptr, "keras.activations"));
}

}  // namespace detail

void register_activation(std::string_view name, const ActivationFunction& function) {
  detail::register_function_class(detail::activation_class(name, function));
}

}  // namespace cornu

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cornu/layers/layer.h"
#include "cornu/models/run_options.h"

// Which losses, metrics, targets and weights belong to which of a model's outputs.

namespace cornu::detail {

/// What `compile` chose for one output.
struct Output {
  std::string name = {};
  LossSpec loss = {};
  double loss_weight = 1;
  std::vector<MetricSpec> metrics = {};
  std::vector<MetricSpec> weighted_metrics = {};
};

/// One for each of `y_pred.flatten()`, which `layer` gave. Throws if `options` do not fit them.
std::vector<Output> match_outputs(const CompileOptions& options, const Layer& layer,
                                  const Tree& y_pred);

/// `tensors` with the entries of each dictionary in the order that they have in `y_pred`.
Tree ordered_like(const Tree& tensors, const Tree& y_pred);

/// For each output its tensor in `tensors`, or an undefined one. `what` names them in messages.
std::vector<Tensor> tensors_for(const std::vector<Output>& outputs, const Tree& tensors,
                                std::string_view what);

/// Every value in `setting`, depth first.
template <typename T>
std::vector<T> flattened(const PerOutput<T>& setting) {
  if (setting.value()) return {*setting.value()};
  std::vector<T> values;
  for (const PerOutput<T>& item : setting.items()) {
    for (const T& value : flattened(item)) values.push_back(value);
  }
  return values;
}

}  // namespace cornu::detail

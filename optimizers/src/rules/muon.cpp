#include <algorithm>
#include <cmath>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/optimizers/optimizers.h"
#include "regex_set.h"
#include "update_rule.h"

namespace cornu {
namespace {

/// Finds the names of the variables that Adam updates although they are matrices.
detail::RegexSet exclusions(const MuonOptions& options) {
  std::vector<std::string> patterns = options.exclude_layers;
  if (options.exclude_embeddings) patterns.emplace_back("(?i)embedding");
  return {"exclude_layers", patterns};
}

/// `matrix` with its singular values pushed toward 1 by a Newton-Schulz iteration.
Tensor orthogonalized(const Tensor& matrix, const MuonOptions& options) {
  // The square products are smaller for the wide form.
  if (matrix.dim(0) > matrix.dim(1)) return transpose(orthogonalized(transpose(matrix), options));
  Tensor x = matrix / (sqrt(sum(square(matrix))) + 1e-7);
  for (int i = 0; i < options.ns_steps; ++i) {
    const Tensor gram = matmul(x, x, {.transpose_b = true});
    x = options.muon_a * x + matmul(options.muon_b * gram + options.muon_c * matmul(gram, gram), x);
  }
  return x;
}

}  // namespace

Muon::Muon(const Options& options, const OptimizerOptions& common)
    : OptimizerWith(options, detail::with_weight_decay(common, options.weight_decay)) {
  // Each step is unrolled into the graph; the paper takes five.
  constexpr int kMostSteps = 100;
  if (options.ns_steps < 0 || options.ns_steps > kMostSteps) {
    throw ValueError("expected `ns_steps` from 0 to ", kMostSteps, ", found ", options.ns_steps);
  }
  exclusions(options);  // Throws for a bad pattern.
}

void Muon::create_slots(const Variable& variable) {
  add_slot(variable, "momentum");
  if (variable.shape().rank() != 2 || exclusions(options()).matches_any(variable.name())) {
    adam_variables_.push_back(variable);
    add_slot(variable, "velocity");
  }
}

bool Muon::uses_adam(const Variable& variable) const {
  return std::ranges::find(adam_variables_, variable) != adam_variables_.end();
}

std::optional<double> Muon::weight_decay_of(const Variable& variable) const {
  return uses_adam(variable) ? options().adam_weight_decay : Optimizer::weight_decay_of(variable);
}

Tensor Muon::update_step(const Update& update) {
  const MuonOptions& own = options();
  const Variable momentum = get_slot(update.variable, "momentum");
  if (uses_adam(update.variable)) {
    Update scaled = update;
    scaled.learning_rate *= own.adam_lr_ratio;
    return detail::adam_step(scaled, momentum, get_slot(update.variable, "velocity"),
                             own.adam_beta_1, own.adam_beta_2, own.epsilon);
  }
  const Tensor total = own.momentum * momentum + update.gradient;
  momentum.assign(total);
  const Tensor direction = own.nesterov ? own.momentum * total + update.gradient : total;
  const auto longest = static_cast<double>(std::max(direction.dim(0), direction.dim(1)));
  const double scale = own.rms_rate ? *own.rms_rate * std::sqrt(longest) : 1;
  return update.weight - update.learning_rate * scale * orthogonalized(direction, own);
}

}  // namespace cornu

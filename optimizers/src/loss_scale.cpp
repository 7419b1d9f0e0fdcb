#include "cornu/framework/internal/checks.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/ops/reduce.h"
#include "cornu/optimizers/optimizers.h"
#include "state.h"

namespace cornu {
namespace {

constexpr std::size_t kCounterAndScale = 2;

OptimizerOptions only_name(const OptimizerOptions& common) {
  if (common.weight_decay || common.clipnorm || common.clipvalue || common.global_clipnorm ||
      common.use_ema || common.loss_scale_factor || common.gradient_accumulation_steps) {
    throw ValueError(
        "LossScaleOptimizer takes none of the shared options but the name. Give them "
        "to its inner optimizer.");
  }
  return common;
}

}  // namespace

LossScaleOptimizer::LossScaleOptimizer(const Options& options, const OptimizerOptions& common)
    : Optimizer(0.0, only_name(common)),
      options_(options),
      inner_(options.inner_optimizer.resolve()) {
  if (!inner_) throw ValueError("LossScaleOptimizer needs an `inner_optimizer`.");
  detail::require_positive("initial_scale", options.initial_scale);
  detail::require_positive("dynamic_growth_steps",
                           static_cast<double>(options.dynamic_growth_steps));
  options_.inner_optimizer = inner_;
  // These cannot wait for `build`, since a traced step scales its loss before that runs.
  finite_steps_ = add_non_slot("step_counter", tensor(0, DType::int64));
  scale_ = add_non_slot("dynamic_scale", tensor(options.initial_scale));
}

void LossScaleOptimizer::apply_gradients(const Gradients& gradients) {
  if (gradients.empty()) return;
  build(detail::variables_of(gradients));
  Tensor is_finite = tensor(true);
  Gradients unscaled = gradients;
  for (Gradient& gradient : unscaled) {
    if (!gradient.exists()) continue;
    const Tensor dense = gradient.dense();
    is_finite = logical_and(is_finite, all(isfinite(dense)));
    gradient = {gradient.variable(), dense / scale_};
  }
  detail::conditional_step(is_finite, *inner_, unscaled,
                           [&] { inner_->apply_gradients(unscaled); });
  const Tensor count = where(is_finite, finite_steps_ + 1, 0);
  const Tensor grows = count >= options_.dynamic_growth_steps;
  finite_steps_.assign(where(grows, 0, count));
  scale_.assign(scale_ * where(is_finite, where(grows, 2.0, 1.0), 0.5));
}

Tensor LossScaleOptimizer::update_step(const Update& /*update*/) {
  throw UsageError("LossScaleOptimizer has no rule: its inner optimizer takes the steps.");
}

Tensor LossScaleOptimizer::scale_loss(const Tensor& loss) const {
  return inner_->scale_loss(loss) * scale_;
}

void LossScaleOptimizer::build(const std::vector<Variable>& variables) {
  Optimizer::build({});
  inner_->build(variables);
}

void LossScaleOptimizer::finalize_variable_values() { inner_->finalize_variable_values(); }

Tensor LossScaleOptimizer::iterations() const { return inner_->iterations(); }

Tensor LossScaleOptimizer::learning_rate() const { return inner_->learning_rate(); }

void LossScaleOptimizer::set_learning_rate(double rate) { inner_->set_learning_rate(rate); }

std::vector<Tensor> LossScaleOptimizer::get_weights() const {
  const std::vector<Variable> own = detail::in_keras_files(own_variables());
  std::vector<Tensor> values = inner_->get_weights();
  values.insert(values.begin(), own.begin(), own.end());
  return values;
}

void LossScaleOptimizer::set_weights(const std::vector<Tensor>& values) {
  Optimizer::set_weights(values);
  // The inner optimizer may keep its state in another form than files do.
  const auto own_count = std::ssize(detail::in_keras_files(own_variables()));
  inner_->set_weights({values.begin() + own_count, values.end()});
}

Config LossScaleOptimizer::get_config() const {
  return options_config(options_).set("name", Optimizer::get_config()["name"]);
}

std::vector<TrackedVariable> LossScaleOptimizer::own_variables() const {
  std::vector<TrackedVariable> own = Optimizer::tracked_variables();
  // Keras makes these two when it builds.
  for (TrackedVariable& entry : std::span(own).last(kCounterAndScale))
    entry.in_keras_files = built();
  return own;
}

std::vector<TrackedVariable> LossScaleOptimizer::tracked_variables() const {
  std::vector<TrackedVariable> tracked = own_variables();
  // Keras's files hold the inner state twice: here, and under the child.
  for (TrackedVariable& entry : inner_->tracked_variables()) {
    entry.name.insert(0, "inner_");
    if (entry.in_keras_files) tracked.push_back(entry);
  }
  return tracked;
}

std::vector<TrackedChild> LossScaleOptimizer::tracked_children() const {
  return {{.name = "inner_optimizer", .object = inner_.get()}};
}

}  // namespace cornu

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cornu/optimizers/optimizer.h"

// Keras's optimizers, with its names, defaults and formulas. In those, w is a weight, g its
// gradient and lr the learning rate.

namespace cornu {

/// Options of `SGD`.
struct SGDOptions {
  LearningRate learning_rate = 0.01;  ///< A number or a schedule.
  double momentum = 0;                ///< From 0 to 1.
  bool nesterov = false;              ///< Steps from where the momentum is about to lead.
};
CORNU_FIELDS(SGDOptions, learning_rate, momentum, nesterov)

/// Gradient descent in Keras's form: v = momentum v - lr g; w += v. Slot: "momentum", if any.
class SGD : public OptimizerWith<SGDOptions> {
 public:
  /// Throws `ValueError` for an option out of range.
  explicit SGD(const Options& options = {}, const OptimizerOptions& common = {});

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `Momentum`.
struct MomentumOptions {
  LearningRate learning_rate = 0.01;  ///< A number or a schedule.
  double momentum = 0.9;              ///< From 0 to 1.
  bool nesterov = false;              ///< Steps from where the momentum is about to lead.
};
CORNU_FIELDS(MomentumOptions, learning_rate, momentum, nesterov)

/// Gradient descent with a = momentum a + g; w -= lr a. Unlike in `SGD`, a new rate applies to the
/// past gradients too. Slot: "momentum". Keras's files hold it as `SGD` with v = -lr a.
class Momentum : public OptimizerWith<MomentumOptions> {
 public:
  /// Throws `ValueError` for an option out of range.
  explicit Momentum(const Options& options = {}, const OptimizerOptions& common = {});

  /// The state of the `SGD` that would take the same next step.
  std::vector<Tensor> get_weights() const override;
  /// Takes the state of such an `SGD`.
  void set_weights(const std::vector<Tensor>& values) override;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
  std::vector<Variable> accumulators() const;
};

/// Options of `Adam`.
struct AdamOptions {
  LearningRate learning_rate = 0.001;  ///< A number or a schedule.
  double beta_1 = 0.9;                 ///< The decay of the gradients' mean.
  double beta_2 = 0.999;               ///< The decay of their mean square.
  double epsilon = 1e-7;               ///< Keeps the divisor from 0.
  bool amsgrad = false;                ///< Divides by the largest mean square so far.
};
CORNU_FIELDS(AdamOptions, learning_rate, beta_1, beta_2, epsilon, amsgrad)

/// Adam (Kingma and Ba, 2014). Slots: "m", "v", and "vhat" with `amsgrad`. Non-slots:
/// "beta1_power" and "beta2_power", which are those of the next step.
class Adam : public OptimizerWith<AdamOptions> {
 public:
  /// Throws `ValueError` for an option out of range.
  explicit Adam(const Options& options = {}, const OptimizerOptions& common = {});

 private:
  void create_slots(const Variable& variable) override;
  void create_non_slots() override;
  void begin_update(const Tensor& step) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `AdamW`.
struct AdamWOptions {
  LearningRate learning_rate = 0.001;  ///< A number or a schedule.
  double weight_decay = 0.004;         ///< Unless `OptimizerOptions` gives one.
  double beta_1 = 0.9;                 ///< The decay of the gradients' mean.
  double beta_2 = 0.999;               ///< The decay of their mean square.
  double epsilon = 1e-7;               ///< Keeps the divisor from 0.
  bool amsgrad = false;                ///< Divides by the largest mean square so far.
};
CORNU_FIELDS(AdamWOptions, learning_rate, weight_decay, beta_1, beta_2, epsilon, amsgrad)

/// `Adam` with weight decay (Loshchilov and Hutter, 2017).
class AdamW : public Adam {
 public:
  using Options = AdamWOptions;  ///< What `make` takes first.
  /// Throws `ValueError` for an option out of range.
  explicit AdamW(const Options& options = {}, const OptimizerOptions& common = {});
};

/// Options of `Adamax`, `Nadam` and `Lamb`.
struct MomentOptions {
  LearningRate learning_rate = 0.001;  ///< A number or a schedule.
  double beta_1 = 0.9;                 ///< The decay of the gradients' mean.
  double beta_2 = 0.999;               ///< The decay of their size.
  double epsilon = 1e-7;               ///< Keeps the divisor from 0.
};
CORNU_FIELDS(MomentOptions, learning_rate, beta_1, beta_2, epsilon)

/// Adam with the largest recent gradient as the divisor. Slots: "m", "u".
class Adamax : public OptimizerWith<MomentOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Adam with Nesterov's momentum (Dozat, 2015). Slots: "m", "v". Non-slot: "momentum_product".
class Nadam : public OptimizerWith<MomentOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  void create_non_slots() override;
  void begin_update(const Tensor& step) override;
  Tensor update_step(const Update& update) override;
  Tensor momentum_at(const Tensor& step) const;
};

/// Adam with each step scaled to its weight's norm, for large batches (You et al., 2019).
/// Slots: "m", "v".
class Lamb : public OptimizerWith<MomentOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `RMSprop`.
struct RMSpropOptions {
  LearningRate learning_rate = 0.001;  ///< A number or a schedule.
  double rho = 0.9;                    ///< The decay of the gradients' mean square.
  double momentum = 0;                 ///< The decay of the steps.
  double epsilon = 1e-7;               ///< Keeps the divisor from 0.
  bool centered = false;               ///< Divides by the gradients' deviation instead.
};
CORNU_FIELDS(RMSpropOptions, learning_rate, rho, momentum, epsilon, centered)

/// Divides each gradient by its recent root mean square. Slots: "velocity", and as the options ask
/// "momentum" and "average_gradient".
class RMSprop : public OptimizerWith<RMSpropOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `Adagrad`.
struct AdagradOptions {
  LearningRate learning_rate = 0.001;      ///< A number or a schedule.
  double initial_accumulator_value = 0.1;  ///< Where the sum of squares begins.
  double epsilon = 1e-7;                   ///< Keeps the divisor from 0.
};
CORNU_FIELDS(AdagradOptions, learning_rate, initial_accumulator_value, epsilon)

/// Divides each gradient by the root of all its squares so far (Duchi et al., 2011).
/// Slot: "accumulator".
class Adagrad : public OptimizerWith<AdagradOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `Adadelta`.
struct AdadeltaOptions {
  LearningRate learning_rate = 0.001;  ///< A number or a schedule. The paper has 1.
  double rho = 0.95;                   ///< The decay of both mean squares.
  double epsilon = 1e-7;               ///< Keeps both from 0.
};
CORNU_FIELDS(AdadeltaOptions, learning_rate, rho, epsilon)

/// Scales each gradient by the ratio of recent steps to recent gradients (Zeiler, 2012).
/// Slots: "accumulated_grad", "accumulated_delta_var".
class Adadelta : public OptimizerWith<AdadeltaOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `Adafactor`.
struct AdafactorOptions {
  LearningRate learning_rate = 0.001;  ///< A number or a schedule.
  double beta_2_decay = -0.8;          ///< The mean squares decay by 1 - step ^ this.
  double epsilon_1 = 1e-30;            ///< Added to each squared gradient.
  double epsilon_2 = 1e-3;             ///< The least size that a weight counts as.
  double clip_threshold = 1;           ///< Limits a step's root mean square.
  /// As in Keras, either way the rate is at most 1 / sqrt(step).
  bool relative_step = true;
};
CORNU_FIELDS(AdafactorOptions, learning_rate, beta_2_decay, epsilon_1, epsilon_2, clip_threshold,
             relative_step)

/// Keeps a matrix's mean squares by row and column (Shazeer and Stern, 2018). Slots: "r", "c", "v".
class Adafactor : public OptimizerWith<AdafactorOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `Ftrl`.
struct FtrlOptions {
  LearningRate learning_rate = 0.001;               ///< A number or a schedule.
  double learning_rate_power = -0.5;                ///< How fast the rate falls; at most 0.
  double initial_accumulator_value = 0.1;           ///< Where the sum of squares begins.
  double l1_regularization_strength = 0;            ///< Makes weights exactly 0.
  double l2_regularization_strength = 0;            ///< Steadies the weights.
  double l2_shrinkage_regularization_strength = 0;  ///< Shrinks the weights.
  double beta = 0;                                  ///< The paper's beta.
};
CORNU_FIELDS(FtrlOptions, learning_rate, learning_rate_power, initial_accumulator_value,
             l1_regularization_strength, l2_regularization_strength,
             l2_shrinkage_regularization_strength, beta)

/// Follows the regularized leader (McMahan et al., 2013). Slots: "accumulator", "linear".
class Ftrl : public OptimizerWith<FtrlOptions> {
 public:
  /// Throws `ValueError` for an option out of range.
  explicit Ftrl(const Options& options = {}, const OptimizerOptions& common = {});

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `Lion`.
struct LionOptions {
  LearningRate learning_rate = 0.001;  ///< A number or a schedule.
  double beta_1 = 0.9;                 ///< The momentum's weight in a step's direction.
  double beta_2 = 0.99;                ///< The decay of the momentum.
};
CORNU_FIELDS(LionOptions, learning_rate, beta_1, beta_2)

/// Steps by the sign of the momentum (Chen et al., 2023). Slot: "momentum".
class Lion : public OptimizerWith<LionOptions> {
 public:
  /// Throws `ValueError` for an option out of range.
  explicit Lion(const Options& options = {}, const OptimizerOptions& common = {});

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `Muon`.
struct MuonOptions {
  LearningRate learning_rate = 0.001;               ///< A number or a schedule.
  double adam_beta_1 = 0.9;                         ///< For the variables that Adam updates.
  double adam_beta_2 = 0.999;                       ///< Likewise.
  std::optional<double> adam_weight_decay = 0.004;  ///< Likewise.
  double epsilon = 1e-7;                            ///< Likewise.
  std::optional<double> weight_decay = 0.004;       ///< Unless `OptimizerOptions` gives one.
  /// Adam updates the variables in whose names one of these regular expressions is found.
  std::vector<std::string> exclude_layers = {};
  bool exclude_embeddings = true;        ///< Adam updates those with "embedding" in their names.
  double muon_a = 3.4445;                ///< The linear term of the Newton-Schulz polynomial.
  double muon_b = -4.775;                ///< Its cubic term.
  double muon_c = 2.0315;                ///< Its quintic term.
  double adam_lr_ratio = 1;              ///< Adam's rate, as a multiple of the rate.
  double momentum = 0.95;                ///< The decay of the gradients' sum.
  int ns_steps = 5;                      ///< How often the polynomial is applied.
  bool nesterov = true;                  ///< Steps from where the momentum is about to lead.
  std::optional<double> rms_rate = 0.2;  ///< The root mean square to scale a step to.
};
CORNU_FIELDS(MuonOptions, learning_rate, adam_beta_1, adam_beta_2, adam_weight_decay, epsilon,
             weight_decay, exclude_layers, exclude_embeddings, muon_a, muon_b, muon_c,
             adam_lr_ratio, momentum, ns_steps, nesterov, rms_rate)

/// Steps each matrix by its orthogonalized momentum (Jordan et al., 2024), and all else by Adam.
/// Slots: "momentum", and for Adam "velocity".
class Muon : public OptimizerWith<MuonOptions> {
 public:
  /// Throws `ValueError` for an option out of range.
  explicit Muon(const Options& options = {}, const OptimizerOptions& common = {});

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
  std::optional<double> weight_decay_of(const Variable& variable) const override;
  bool uses_adam(const Variable& variable) const;

  std::vector<Variable> adam_variables_;
};

/// Options of `ScheduleFreeAdamW`.
struct ScheduleFreeAdamWOptions {
  LearningRate learning_rate = 0.0025;  ///< A number or a schedule.
  double beta_1 = 0.9;                  ///< Interpolates from z to the average.
  double beta_2 = 0.999;                ///< The decay of the gradients' mean square.
  double epsilon = 1e-8;                ///< Keeps the divisor from 0.
  std::int64_t warmup_steps = 0;        ///< Steps over which the rate climbs from 0.
};
CORNU_FIELDS(ScheduleFreeAdamWOptions, learning_rate, beta_1, beta_2, epsilon, warmup_steps)

/// Averages its steps in place of lowering the rate (Defazio et al., 2024). Slots: "z", "v".
class ScheduleFreeAdamW : public OptimizerWith<ScheduleFreeAdamWOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override;
  Tensor update_step(const Update& update) override;
};

/// Options of `LossScaleOptimizer`.
struct LossScaleOptimizerOptions {
  OptimizerSpec inner_optimizer = {};        ///< What takes the steps; required.
  double initial_scale = 32768;              ///< The first factor of the loss.
  std::int64_t dynamic_growth_steps = 2000;  ///< The factor doubles after so many finite steps.
};
CORNU_FIELDS(LossScaleOptimizerOptions, inner_optimizer, initial_scale, dynamic_growth_steps)

/// Scales the loss so that float16 gradients do not underflow. A step whose gradients are not all
/// finite is skipped, and halves the scale. Non-slots: "step_counter", "dynamic_scale".
class LossScaleOptimizer : public Optimizer {
 public:
  using Options = LossScaleOptimizerOptions;  ///< What `make` takes first.

  /// Of `common` it takes only the name: give the rest to the inner optimizer.
  explicit LossScaleOptimizer(const Options& options, const OptimizerOptions& common = {});

  /// What takes the steps.
  const Ref<Optimizer>& inner_optimizer() const { return inner_; }

  /// @name As in `Optimizer`, for the inner one
  /// @{
  void apply_gradients(const Gradients& gradients) override;
  Tensor scale_loss(const Tensor& loss) const override;
  void build(const std::vector<Variable>& variables) override;
  void finalize_variable_values() override;
  Tensor iterations() const override;
  Tensor learning_rate() const override;
  void set_learning_rate(double rate) override;
  std::vector<Tensor> get_weights() const override;
  void set_weights(const std::vector<Tensor>& values) override;
  Config get_config() const override;
  std::vector<TrackedVariable> tracked_variables() const override;
  std::vector<TrackedChild> tracked_children() const override;
  /// @}

 private:
  Tensor update_step(const Update& update) override;
  std::vector<TrackedVariable> own_variables() const;

  Options options_;
  Ref<Optimizer> inner_;
  Variable finite_steps_;
  Variable scale_;
};

}  // namespace cornu

#include "commands/training/tabular_ensemble.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "commands/training/validation.h"
#include "console.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/initializers.h"
#include "cornu/layers/network.h"
#include "cornu/layers/pooling.h"
#include "cornu/optimizers/optimizers.h"

namespace cornu::cli {
namespace {

/// The layer that gives (batch, members, outputs).
constexpr std::string_view kMembersLayer = "ensemble_members";

constexpr std::int64_t kMemberUnits = 128;
constexpr int kHiddenLayers = 3;

/// How much an ensemble is trained.
struct Effort {
  std::int64_t batch_size;
  std::int64_t members;
  std::int64_t epochs;
};

/// Spends a fixed number of operations, so that the result does not depend on the machine: first on
/// enough epochs, then on members, and what is left on more epochs. A large table exceeds it.
Effort effort_for(std::int64_t samples, std::int64_t features, const DataDescription& data) {
  constexpr double kMultiplyAdds = 2e11;  // Of the forward passes: some ten seconds on one core.
  constexpr std::int64_t kSamplesPerUpdate = 40;  // What the optimizer's step costs.
  constexpr std::int64_t kEnoughEpochs = 60;
  constexpr std::int64_t kEnoughSteps = 400;
  constexpr std::int64_t kMostSteps = 4000;

  const auto batch_size = static_cast<std::int64_t>(
      std::bit_floor(std::clamp<std::uint64_t>(samples / 20 + 1, 16, 256)));
  const std::int64_t batches = (samples - 1) / batch_size + 1;
  const std::int64_t weights =
      kMemberUnits * (features + (kHiddenLayers - 1) * kMemberUnits + data.outputs);
  const double budget = samples < kFewRows ? 0.4 * kMultiplyAdds : kMultiplyAdds;  // For each fold.
  const auto member_epochs =
      static_cast<std::int64_t>(budget / static_cast<double>(weights) /
                                static_cast<double>(samples + kSamplesPerUpdate * batches));
  const std::int64_t enough = std::max(kEnoughEpochs, kEnoughSteps / batches);
  const std::int64_t members = std::clamp<std::int64_t>(member_epochs / enough, 3, 8);
  // Beyond that, a classifier only grows surer of what it has right.
  const std::int64_t most = data.class_counts.empty()
                                ? std::max(enough, std::min(kMostSteps / batches, kEnoughSteps))
                                : enough;
  return {batch_size, members, std::clamp<std::int64_t>(member_epochs / members, 3, most)};
}

/// A dense layer for each member, from features that all share or from each member's own. Its
/// sums begin `gain` times as large as its inputs.
Tensor dense_members(const Tensor& x, std::int64_t members, std::int64_t units,
                     const ActivationFunction& activation, const std::string& name, double gain) {
  const double limit = gain * std::sqrt(3.0 / static_cast<double>(x.dim(-1)));
  return make<EinsumDense>({.equation = x.rank() == 2 ? "bi,imo->bmo" : "bmi,mio->bmo",
                            .output_shape = {members, units},
                            .activation = activation,
                            .bias_axes = "mo",
                            .kernel_initializer = initializers::RandomUniform{-limit, limit}},
                           {.name = name})(x);
}

class EnsembleModel : public Model {
 public:
  EnsembleModel(Model model, Ref<Network> members)
      : Model(std::move(model)), members_(std::move(members)) {}

 private:
  void train_step(const Batch& batch) override {
    GradientTape tape;
    const Tensor answers = members_(batch.x, {.training = true});
    const auto for_each_member = [&](const Tensor& rows) {
      return repeat(rows, answers.dim(1), 0);
    };
    const Tensor loss = compute_loss(
        {batch.x, batch.y.map(for_each_member), batch.sample_weight.map(for_each_member)},
        reshape(answers, {-1, answers.dim(2)}));
    apply_gradients(tape.gradient(optimizer()->scale_loss(loss), layer()->trainable_variables()));
    track("loss", loss);
    compute_metrics(batch, mean(answers, 1));
  }

  Ref<Network> members_;
};

}  // namespace

Design design_tabular_ensemble(const DataDescription& data, std::int64_t samples) {
  const bool classifies = !data.class_counts.empty();
  const Tensor x = input(data.input.shape, {.name = "input"});
  Tensor y = data.preprocess(x);

  const auto [batch_size, members, epochs] = effort_for(samples, y.dim(1), data);
  for (int i = 0; i < kHiddenLayers; ++i) {
    y = dense_members(y, members, kMemberUnits, "gelu", i == 0 ? "dense" : concat("dense_", i),
                      i == 0 ? 1.5 : 2);
    if (classifies) y = make<Dropout>({.rate = 0.15})(y);  // It would blur a regression.
  }
  y = dense_members(y, members, data.outputs, classifies ? "softmax" : "linear", "head", 0.3);
  if (!classifies) y = data.postprocess(y, x);
  y = make<Identity>(LayerOptions{.name = std::string(kMembersLayer)})(y);
  y = make<GlobalAveragePooling1D>({}, {.name = "ensemble_mean"})(y);

  Model model(make<Network>(x, y, {.name = "mlp"}));
  model.compile(
      {.optimizer = make<AdamW>(
           {.learning_rate = 4e-3, .weight_decay = 0.1, .beta_2 = 0.98, .epsilon = 1e-12}),
       .loss = classifies              ? "sparse_categorical_crossentropy"
               : data.estimates_median ? "mae"
                                       : "mse",
       .metrics = {classifies ? "accuracy" : "mae"}});
  return {std::move(model), batch_size, epochs,
          /*patience=*/std::max<std::int64_t>(10, epochs / 4)};
}

std::unique_ptr<Model> for_training(Model model) {
  const Ref<Network> network = model.layer().as<Network>();
  if (!network || std::ranges::count(network->layers(), kMembersLayer, &Layer::name) == 0)
    return std::make_unique<Model>(std::move(model));
  auto members = make<Network>(network->inputs(), network->output_of(kMembersLayer));
  return std::make_unique<EnsembleModel>(std::move(model), std::move(members));
}

}  // namespace cornu::cli

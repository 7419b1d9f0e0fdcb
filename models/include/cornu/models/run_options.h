#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "cornu/data/dataset.h"
#include "cornu/metrics/metric.h"
#include "cornu/models/callback.h"
#include "cornu/models/per_output.h"
#include "cornu/optimizers/optimizer.h"

namespace cornu {

using Losses = PerOutput<LossSpec>;     ///< The losses of a model's outputs.
using LossWeights = PerOutput<double>;  ///< Their weights in the total.
using Metrics = PerOutput<MetricSpec>;  ///< The metrics of a model's outputs.

/// Options of `Model::compile`.
struct CompileOptions {
  OptimizerSpec optimizer = "rmsprop";  ///< What updates the weights.
  Losses loss = {};                     ///< May be left out if the layers add their own.
  LossWeights loss_weights = {};        ///< By default 1 for each output.
  /// A list for a single output. For several: one entry for each, which may be a list.
  Metrics metrics = {};
  Metrics weighted_metrics = {};  ///< Metrics that sample and class weights apply to.
  bool run_eagerly = false;       ///< Runs the steps op by op, for debugging.
  /// `fit` runs so many steps between calls of its callbacks.
  std::int64_t steps_per_execution = 1;
  /// Under the policy "mixed_float16", puts the optimizer in a `LossScaleOptimizer`.
  bool auto_scale_loss = true;
};

/// The inputs of one step, or all the samples of a run.
struct Batch {
  Tree x = {};              ///< The model's inputs.
  Tree y = {};              ///< The targets; nothing if no loss or metric needs them.
  Tree sample_weight = {};  ///< For all outputs, or in the structure of `y`; or nothing.
};

/// What `fit` validates on: `{x, y}`, `{x, y, sample_weight}` or a dataset of batches.
struct ValidationData {
  /// Nothing.
  ValidationData() = default;
  /// Samples.
  ValidationData(Tree x, Tree y, Tree sample_weight = {})
      : samples{std::move(x), std::move(y), std::move(sample_weight)} {}
  /// Batches.
  ValidationData(Dataset dataset) : batches(std::move(dataset)) {}

  Batch samples;                   ///< What the first form was given.
  std::optional<Dataset> batches;  ///< What the second was given.
};

/// Options of `Model::fit`. Those that split or order samples are refused for a dataset.
struct FitOptions {
  std::optional<std::int64_t> batch_size = {};  ///< By default 32.
  std::int64_t epochs = 1;                      ///< The epoch at which to end.
  /// On standard error, 1 draws a progress bar on a terminal and writes a line for each epoch
  /// elsewhere; 2 always writes those lines; 0 is silent.
  int verbose = 0;
  std::vector<Ref<Callback>> callbacks = {};  ///< Called in this order.
  double validation_split = 0;                ///< The last fraction of the samples, held out.
  ValidationData validation_data = {};        ///< Evaluated after each epoch.
  bool shuffle = true;  ///< Gives the samples a new order in each epoch. A dataset keeps its own.
  /// The weight of each class's samples in the loss, by class id; 1 for ids past the end.
  std::vector<double> class_weight = {};
  Tree sample_weight = {};         ///< The weight of each sample or time step in the loss.
  std::int64_t initial_epoch = 0;  ///< The epoch at which to begin.
  /// Batches in an epoch; by default one pass. Epochs then go on through the data, pass after pass.
  std::optional<std::int64_t> steps_per_epoch = {};
  std::optional<std::int64_t> validation_steps = {};       ///< By default all batches.
  std::optional<std::int64_t> validation_batch_size = {};  ///< By default `batch_size`.
  std::int64_t validation_freq = 1;                        ///< Validates once in so many epochs.
  /// The run ends after the current step once this is true. Another thread or a signal handler may
  /// set it.
  const std::atomic<bool>* cancel = nullptr;
};

/// Options of `Model::evaluate`.
struct EvaluateOptions {
  std::optional<std::int64_t> batch_size = {};  ///< By default 32.
  int verbose = 0;                              ///< As in `FitOptions`.
  Tree sample_weight = {};                      ///< As in `FitOptions`.
  std::optional<std::int64_t> steps = {};       ///< Batches to read; by default all.
  std::vector<Ref<Callback>> callbacks = {};    ///< Called in this order.
};

/// Options of `Model::predict`.
struct PredictOptions {
  std::optional<std::int64_t> batch_size = {};  ///< By default 32.
};

}  // namespace cornu

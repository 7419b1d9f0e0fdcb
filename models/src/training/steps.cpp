#include <algorithm>
#include <unordered_set>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/sharding.h"
#include "cornu/framework/internal/transaction.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/internal/added_metrics.h"
#include "cornu/saving/internal/deferred_state.h"
#include "model_state.h"
#include "training/outputs.h"

// The bodies of a model's steps. They run only while a step is traced, or eagerly.

namespace cornu {

using detail::concat;
using detail::LoggedMetric;
using detail::ModelState;
using detail::Output;

namespace {

/// One output's targets, predictions and weights in a batch.
struct OutputBatch {
  Output output;
  Tensor y_true;
  Tensor y_pred;
  Tensor sample_weight;

  const Tensor& targets() const {
    if (y_true.defined()) return y_true;
    throw ValueError("the output \"", output.name, "\" has a loss or metric, but `y` has no ",
                     "targets for it.");
  }
};

std::vector<OutputBatch> output_batches(ModelState& state, const Batch& batch, const Tree& y_pred) {
  const std::vector<Output> outputs =
      detail::match_outputs(state.compiled_for("a step").options, *state.layer, y_pred);
  const auto is_scored = [](const Output& output) {
    return output.loss || !output.metrics.empty() || !output.weighted_metrics.empty();
  };
  if (std::ranges::none_of(outputs, is_scored)) return {};
  const std::vector<Tensor> predictions = y_pred.flatten();
  const auto matched = [&](const Tree& tensors, std::string_view what) {
    return tensors_for(outputs, detail::ordered_like(tensors, y_pred), what);
  };
  const std::vector<Tensor> targets = matched(batch.y, "y");
  const std::vector<Tensor> weights =
      batch.sample_weight.is_tensor() ? std::vector(outputs.size(), batch.sample_weight.tensor())
                                      : matched(batch.sample_weight, "sample_weight");
  std::vector<OutputBatch> scored;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    scored.push_back({outputs[i], targets[i], predictions[i], weights[i]});
  }
  return scored;
}

/// Keras's key for a metric whose own name may be taken: "mae", "weighted_mae", "mae_1".
std::string free_key(const Model& model, const std::string& prefix, const std::string& name,
                     bool is_weighted) {
  std::string base = prefix + name;
  if (is_weighted && model.get_metric(base)) base = concat(prefix, "weighted_", name);
  std::string key = base;
  for (int i = 1; model.get_metric(key); ++i) key = concat(base, '_', i);
  return key;
}

/// The compiled metric number `index`, which is made from `spec` at its first use.
LoggedMetric& compiled_metric(ModelState& state, std::size_t index, const MetricSpec& spec,
                              const OutputBatch& scored, const std::string& prefix,
                              bool is_weighted) {
  std::vector<LoggedMetric>& metrics = state.compilation->metrics;
  const auto found = std::ranges::find(metrics, std::optional(index), &LoggedMetric::index);
  if (found != metrics.end()) return *found;
  const Ref<Metric> metric = spec.resolve(scored.targets().shape(), scored.y_pred.shape());
  if (std::ranges::count(metrics, metric, &LoggedMetric::metric) > 0) {
    throw ValueError("the metric \"", metric->name(), "\" is used twice, so it would mix what it ",
                     "measures. Make one for each output, or give its name.");
  }
  LoggedMetric& logged =
      state.log(free_key(*state.model, prefix, metric->name(), is_weighted), metric);
  logged.index = index;
  return logged;
}

/// The mean that is logged under `name`, for the current step to update.
Ref<Mean> logged_mean(ModelState& state, std::string_view name) {
  std::vector<LoggedMetric>& metrics = state.compiled_for("track").metrics;
  const auto found = std::ranges::find(metrics, name, &LoggedMetric::name);
  if (found != metrics.end() && found->index) {
    throw ValueError("cannot track \"", name, "\": a compiled metric has that name.");
  }
  const std::string key(name);
  LoggedMetric& logged =
      found != metrics.end() ? *found : state.log(key, make<Mean>({.name = key}));
  state.use(logged);
  return logged.metric.as<Mean>();
}

/// The weight of each sample's class. `y` holds class ids, or has the classes on its last axis.
Tensor class_weights(const Tree& y, const Tensor& weights) {
  const std::vector<Tensor> targets = y.flatten();
  if (targets.size() != 1) {
    throw ValueError("`class_weight` needs the targets of one output, but got ", describe(y),
                     ". Use `sample_weight`.");
  }
  Tensor ids = targets[0];
  if (ids.rank() >= 2) ids = ids.dim(-1) == 1 ? squeeze(ids, -1) : argmax(ids, -1);
  ids = cast(is_floating(ids.dtype()) ? round(ids) : ids, DType::int32);
  const std::int64_t count = weights.dim(0);
  const Tensor is_listed = logical_and(ids >= 0, ids < count);
  return where(is_listed, gather(weights, clip(ids, 0, count - 1)), 1);
}

/// The product of two sample weights, whose axes align from the left.
Tensor combined(Tensor a, Tensor b) {
  while (a.rank() < b.rank()) a = expand_dims(a, -1);
  while (b.rank() < a.rank()) b = expand_dims(b, -1);
  return a * b;
}

std::int64_t batch_size_of(const Batch& batch) {
  if (const detail::Shard& shard = detail::Shard::current()) return shard.total;
  const std::vector<Tensor> inputs = batch.x.flatten();
  return inputs.empty() || inputs[0].rank() == 0 ? 1 : inputs[0].dim(0);
}

/// Throws unless `layer` holds all the trainable variables that its call has `used`.
void refuse_untracked_weights(const Layer& layer, const std::vector<Variable>& used) {
  std::unordered_set<const detail::VariableBody*> held;
  for (const Variable& variable : layer.variables())
    held.insert(&detail::VariableBody::of(variable));
  for (const Variable& variable : used) {
    if (held.contains(&detail::VariableBody::of(variable))) continue;
    throw UsageError("fit: \"", layer.name(), "\" computes with \"", variable.name(),
                     "\", which is trainable but not among its weights, so it would be neither "
                     "trained nor saved. Hold its layer with add(\"name\", layer), or make it with "
                     "add_weight(). If it is meant to stay as it is, freeze it.");
  }
}

}  // namespace

Batch detail::batch_of(const Tree& element) {
  if (!element.is_list()) return {.x = element};
  const std::span<const Tree> parts = element.items();
  if (parts.empty() || parts.size() > 3) {
    throw ValueError("expected each batch to be x, {x, y} or {x, y, sample_weight}, but got ",
                     describe(element), ". Put several inputs in a list of their own.");
  }
  return {parts[0], parts.size() > 1 ? parts[1] : Tree(), parts.size() > 2 ? parts[2] : Tree()};
}

void ModelState::train(const Tree& element, const Tree& class_weight) {
  if (compilation->optimizer) detail::require_state(*compilation->optimizer);
  is_training = true;
  if (compilation->options.run_eagerly) return train_uncompiled(element, class_weight);
  compilation->train(element, class_weight);
}

void ModelState::test(const Tree& element) {
  is_training = false;
  if (compilation->options.run_eagerly) return test_uncompiled(element);
  compilation->test(element);
}

Tree ModelState::predict(const Tree& x) const {
  if (!compilation || !compilation->options.run_eagerly) return predict_function.call({&x, 1});
  detail::Transaction all_or_nothing;
  Tree outputs = predict_uncompiled(x);
  all_or_nothing.commit();
  return outputs;
}

Tree ModelState::predict_uncompiled(const Tree& x) const {
  // `stop_gradient` detaches the masks and logits of the outputs, which would otherwise be computed
  // and kept too.
  return model->predict_step(x).map([](const Tensor& output) { return stop_gradient(output); });
}

void ModelState::train_uncompiled(const Tree& element, const Tree& class_weight) {
  if (compilation->optimizer_problem) std::rethrow_exception(compilation->optimizer_problem);
  const auto step = [&](const Tree& rows) {
    Batch batch = detail::batch_of(rows);
    if (!class_weight.is_none()) {
      Tensor weights = class_weights(batch.y, class_weight);
      for (const Tensor& own : batch.sample_weight.flatten()) weights = combined(weights, own);
      batch.sample_weight = weights;
    }
    batch_size = batch_size_of(batch);
    model->train_step(batch);
  };
  compilation->sharded_train.run(step, element);
}

void ModelState::test_uncompiled(const Tree& element) {
  const auto step = [&](const Tree& rows) {
    const Batch batch = detail::batch_of(rows);
    batch_size = batch_size_of(batch);
    model->test_step(batch);
  };
  compilation->sharded_test.run(step, element);
}

LoggedMetric& ModelState::log(std::string name, const Ref<Metric>& metric) {
  const detail::Frame outside_traces;
  metric->reset_state();
  std::vector<LoggedMetric>& metrics = compiled_for("track").metrics;
  // The total is known after its parts, but is shown before them.
  const auto position = name == "loss" ? metrics.begin() : metrics.end();
  LoggedMetric& logged = *metrics.insert(position, {.name = std::move(name), .metric = metric});
  model->notify_growth();
  return logged;
}

void ModelState::use(LoggedMetric& logged) const {
  (is_training ? logged.in_training : logged.in_testing) = true;
}

void Model::train_step(const Batch& batch) {
  GradientTape tape;
  const Tree y_pred = layer()(batch.x, {.training = true});
  refuse_untracked_weights(*layer(), tape.watched_variables());
  const Tensor loss = compute_loss(batch, y_pred);
  if (!optimizer()) throw UsageError("fit: the model was compiled without an optimizer.");
  const std::vector<Variable> variables = layer()->trainable_variables();
  if (variables.empty()) warn("fit: the model has no trainable weights, so it will not learn.");
  // The tape sums a loss that is not reduced.
  const Tensor target = loss.rank() == 0 ? loss : detail::scale_to_batch(loss);
  apply_gradients(tape.gradient(optimizer()->scale_loss(target), variables));
  track("loss", loss);
  compute_metrics(batch, y_pred);
}

void Model::test_step(const Batch& batch) {
  const Tree y_pred = layer()(batch.x, {.training = false});
  track("loss", compute_loss(batch, y_pred));
  compute_metrics(batch, y_pred);
}

Tree Model::predict_step(const Tree& x) const { return layer()(x, {.training = false}); }

Tensor Model::compute_loss(const Batch& batch, const Tree& y_pred) {
  std::vector<OutputBatch> outputs = output_batches(ModelState::of(*this), batch, y_pred);
  std::erase_if(outputs, [](const OutputBatch& scored) { return !scored.output.loss; });
  Tensor total;
  const auto include = [&](const Tensor& term) { total = total.defined() ? total + term : term; };
  for (const OutputBatch& scored : outputs) {
    const Ref<Loss> loss =
        scored.output.loss.resolve(scored.targets().shape(), scored.y_pred.shape());
    const Tensor value = loss(scored.y_true, scored.y_pred, scored.sample_weight);
    // The outputs of one layer share its name, and Keras logs the last of them.
    const auto is_later_of_same_name = [&](const OutputBatch& other) {
      return &other > &scored && other.output.name == scored.output.name;
    };
    if (outputs.size() > 1 && std::ranges::none_of(outputs, is_later_of_same_name)) {
      track(scored.output.name + "_loss", value);
    }
    include(scored.output.loss_weight == 1 ? value : value * scored.output.loss_weight);
  }
  for (const Tensor& term : layer()->losses()) include(term);
  if (total.defined()) return total;
  throw ValueError("the model has no loss. Give compile a `loss`, or call add_loss in a layer.");
}

void Model::compute_metrics(const Batch& batch, const Tree& y_pred) {
  ModelState& state = ModelState::of(*this);
  const std::vector<OutputBatch> outputs = output_batches(state, batch, y_pred);
  std::size_t index = 0;
  for (const bool is_weighted : {false, true}) {
    for (const OutputBatch& scored : outputs) {
      const Output& output = scored.output;
      const std::string prefix = outputs.size() > 1 ? output.name + '_' : "";
      for (const MetricSpec& spec : is_weighted ? output.weighted_metrics : output.metrics) {
        if (!spec) continue;
        LoggedMetric& logged = compiled_metric(state, index++, spec, scored, prefix, is_weighted);
        state.use(logged);
        logged.metric->update_state(scored.targets(), scored.y_pred,
                                    is_weighted ? scored.sample_weight : Tensor());
      }
    }
  }
  for (const auto& [name, values] : detail::added_metrics(*layer())) {
    logged_mean(state, name)->update_state(values);
  }
}

void Model::apply_gradients(const Gradients& gradients) {
  detail::require_state(*optimizer());  // A file's state may have waited for this step's call.
  optimizer()->apply_gradients(gradients);
}

void Model::track(std::string_view name, const Tensor& value) {
  ModelState& state = ModelState::of(*this);
  logged_mean(state, name)->update_state(value, static_cast<double>(state.batch_size));
}

}  // namespace cornu

#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "cornu/framework/function.h"
#include "cornu/layers/layer.h"
#include "cornu/models/run_options.h"

namespace cornu {

class SummaryWriter;

/// Measures a layer with metrics, apart from any loss or training.
///
///     Evaluator evaluator(network);
///     evaluator.add_metric(make<AUC>());
///     Logs results = evaluator.evaluate(batches);
///
/// A subclass overrides `call` to feed its metrics something else than targets and predictions.
class Evaluator : public Trackable {
 public:
  /// An evaluator of `model`, without metrics.
  explicit Evaluator(Ref<Layer> model);

  /// The layer that it measures.
  const Ref<Layer>& model() const { return model_; }

  /// Holds `metric` and returns it. Two with one name are an error.
  template <std::derived_from<Metric> T>
  Ref<T> add_metric(const Ref<T>& metric) {
    hold(metric->name(), metric, nullptr);
    return metric;
  }

  /// Holds another evaluator, whose results get the prefix "`name`/". It sees the same batches, and
  /// if it has the same model, the same predictions.
  void add_evaluator(const std::string& name, const Ref<Evaluator>& evaluator);

  /// Takes in one batch, `{x, y}` or `{x, y, sample_weight}`. It may be part of a graph function.
  void operator()(const Tree& batch);

  /// Resets the metrics, takes in every batch through one graph function, and returns the results.
  Logs evaluate(const Dataset& batches);

  /// Resets its metrics and those of its evaluators.
  void reset_state();

  /// The results of those metrics, by name.
  Logs all_metric_results() const;
  /// The same, also written as summaries. Entry i of a vector is written as "<name>/i".
  Logs all_metric_results(const SummaryWriter& summaries, std::int64_t step) const;

  /// Its metrics and evaluators.
  std::vector<TrackedChild> tracked_children() const override;

 protected:
  /// Updates its own metrics. By default each gets the targets, predictions and weights.
  virtual void call(const Batch& batch, const Tree& y_pred);

 private:
  using NamedMetrics = std::vector<std::pair<std::string, Ref<Metric>>>;

  struct Part {
    std::string name;
    Ref<Metric> metric;
    Ref<Evaluator> evaluator;
  };

  void hold(const std::string& name, Ref<Metric> metric, Ref<Evaluator> evaluator);
  bool reaches(const Evaluator& other) const;
  void update(const Batch& batch, const Tree& y_pred);
  NamedMetrics all_metrics() const;

  Ref<Layer> model_;
  std::vector<Part> parts_;
  Function step_;
  NamedMetrics traced_metrics_;  // Those that `step_` updates.
};

}  // namespace cornu

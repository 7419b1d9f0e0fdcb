#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/layers/layer.h"
#include "cornu/models/file_options.h"
#include "cornu/models/run_options.h"

namespace cornu {
namespace detail {
struct ModelState;
}

/// Trains, evaluates and runs a layer, each step as one compiled graph.
///
///     Model model(make<Classifier>());
///     model.compile({.optimizer = "adam", .loss = "crossentropy", .metrics = {"accuracy"}});
///     History history = model.fit(x, y, {.batch_size = 128, .epochs = 5});
///     Tensor scores = model.predict(images);
///
/// Any number of threads may predict at once while none trains it. Separate models can train at
/// once.
class Model : public Trackable {
 public:
  /// A model of `layer`, which is often a `Sequential` or a `Network`.
  explicit Model(Ref<Layer> layer);
  /// Takes over `other`, which may then only be assigned to or destroyed.
  Model(Model&& other) noexcept;
  /// Takes over `other`, which may then only be assigned to or destroyed.
  Model& operator=(Model&& other) noexcept;
  ~Model() override;

  /// The layer that it runs.
  const Ref<Layer>& layer() const;
  /// The optimizer; empty before `compile`, or if a file named one that cornu lacks.
  const Ref<Optimizer>& optimizer() const;

  /// Chooses the optimizer, losses and metrics. Throws `UnsupportedError` for an unknown name.
  void compile(const CompileOptions& options);
  /// Whether it has been compiled.
  bool compiled() const;
  /// What `compile` was given, with the optimizer as an object. Change it and compile again to
  /// keep the rest.
  const CompileOptions& compile_options() const;
  /// Keras 3's `compile_config`; null if it has not been compiled.
  Config get_compile_config() const;
  /// Compiles from such a config. What is unknown in it fails only in `fit` and `evaluate`.
  void compile_from_config(const Config& config);

  /// Trains on samples. With several inputs or outputs, `x` and `y` are lists or dictionaries.
  History fit(const Tree& x, const Tree& y, const FitOptions& options = {});
  /// Trains on batches.
  History fit(const Dataset& batches, const FitOptions& options = {});
  /// For callbacks: ends the epoch after the current step, and `fit` with it.
  void stop_training();

  /// The loss and metrics over samples.
  Logs evaluate(const Tree& x, const Tree& y, const EvaluateOptions& options = {});
  /// The loss and metrics over batches.
  Logs evaluate(const Dataset& batches, const EvaluateOptions& options = {});

  /// The outputs for all samples.
  Tree predict(const Tree& x, const PredictOptions& options = {}) const;
  /// The outputs for all batches, joined. Targets and weights in them are passed over.
  Tree predict(const Dataset& batches) const;

  /// Takes one training step, and returns that batch's loss and metrics.
  Logs train_on_batch(const Tree& x, const Tree& y, const Tree& sample_weight = {});
  /// One batch's loss and metrics.
  Logs test_on_batch(const Tree& x, const Tree& y, const Tree& sample_weight = {});
  /// One batch's outputs.
  Tree predict_on_batch(const Tree& x) const;

  /// The loss and metrics over the batches since `reset_metrics`.
  Logs get_metrics_result() const;
  /// The metric that is logged as `name`, such as "loss"; empty before a step has used it.
  Ref<Metric> get_metric(std::string_view name) const;
  /// Forgets the batches so far. Each epoch and each evaluation begins with this.
  void reset_metrics();

  /// A table of the layers with their output shapes and numbers of weights.
  std::string summary() const;

  /// Writes the architecture, weights and optimizer, atomically, in the format of the path's
  /// ending: `.keras`, `.h5`, or `.weights.h5` for no architecture.
  void save(const std::string& path, const SaveOptions& options = {}) const;
  /// Throws what `save` would throw for this path and architecture, and writes nothing: a check to
  /// make before a long run.
  void check_save(const std::string& path, const SaveOptions& options = {}) const;
  /// Writes the weights and the optimizer's state, atomically, as a `.weights.h5` file.
  void save_weights(const std::string& path) const;
  /// Reads the weights from any of Keras's files. If that fails, the model stays as it was.
  /// A model that is not built yet takes them when it is, and a compiled one the optimizer's state.
  void load_weights(const std::string& path);

  /// Whatever should travel in the model's files, such as the names of classes; null at first.
  /// Keras passes over it.
  const Config& metadata() const;
  /// Replaces that.
  void set_metadata(Config metadata);

  /// The layer, the optimizer and the metrics, for checkpoints.
  std::vector<TrackedChild> tracked_children() const override;

 protected:
  /// One step of `fit`. It is traced and compiled, so it runs once for each shape of batch.
  virtual void train_step(const Batch& batch);
  /// One step of `evaluate` and of validation; compiled likewise.
  virtual void test_step(const Batch& batch);
  /// One step of `predict`; compiled likewise.
  virtual Tree predict_step(const Tree& x) const;

  /// The compiled losses plus the layer's own. The steps above log it as "loss".
  virtual Tensor compute_loss(const Batch& batch, const Tree& y_pred);
  /// Updates the compiled metrics.
  virtual void compute_metrics(const Batch& batch, const Tree& y_pred);
  /// Hands a step's gradients to the optimizer: the place to change or exchange them.
  virtual void apply_gradients(const Gradients& gradients);

  /// In a step: logs under `name` the mean of the scalar `value` over the samples.
  void track(std::string_view name, const Tensor& value);
  /// Makes `object`, such as a second optimizer, part of this model's checkpoints.
  void add_to_checkpoints(std::string_view name, Ref<Trackable> object);

 private:
  friend struct detail::ModelState;

  std::unique_ptr<detail::ModelState> state_;
};

/// Reads a model that any generation of Keras, or cornu, has saved, and executes nothing in it.
/// The format is told from the content. Throws `FileError` for a damaged file, and
/// `UnsupportedError`, listing them all, for layers or options that cornu lacks.
Model load_model(const std::string& path, const LoadOptions& options = {});

/// The same from a file's bytes, which are not needed afterwards.
Model load_model(std::span<const std::byte> content, const LoadOptions& options = {});

}  // namespace cornu

#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "cornu/framework/function.h"
#include "cornu/models/model.h"
#include "training/sharding.h"

namespace cornu::detail {

/// Keras's batch size, wherever none is given.
inline constexpr std::int64_t kDefaultBatchSize = 32;

/// A metric with its key in the logs.
struct LoggedMetric {
  std::string name = {};
  Ref<Metric> metric = {};
  /// For a metric from `compile`, its index among those of all outputs.
  std::optional<std::size_t> index = {};
  bool in_training = false;  ///< Whether the training step updates it.
  bool in_testing = false;   ///< Whether the test step does.
};

/// What `compile` chose, and all that has been made from it.
struct Compilation {
  CompileOptions options = {};
  Ref<Optimizer> optimizer = {};
  std::exception_ptr optimizer_problem = {};  ///< Why a file's optimizer could not be made.
  std::exception_ptr unused_state = {};       ///< What saving throws if that optimizer had state.
  std::vector<LoggedMetric> metrics = {};
  Function train = {};
  Function test = {};
  ShardedStep sharded_train = {};
  ShardedStep sharded_test = {};
};

/// What a `Model` holds. It stays where it is when the model moves, so graph functions refer to it.
struct ModelState {
  ModelState(Model& owner, Ref<Layer> network);

  static ModelState& of(const Model& model);

  /// Throws `UsageError` if the model is not compiled, as the method `caller` needs it to be.
  Compilation& compiled_for(std::string_view caller);
  void compile(const CompileOptions& options, bool from_file);

  /// @name One step on an element of a dataset, compiled unless the model runs eagerly
  /// @{
  void train(const Tree& element, const Tree& class_weight = {});
  void test(const Tree& element);
  Tree predict(const Tree& x) const;
  /// @}

  /// @name The bodies of those steps
  /// @{
  void train_uncompiled(const Tree& element, const Tree& class_weight);
  void test_uncompiled(const Tree& element);
  Tree predict_uncompiled(const Tree& x) const;
  /// @}

  /// Adds a metric to the logs and to checkpoints.
  LoggedMetric& log(std::string name, const Ref<Metric>& metric);
  /// Notes that the current step updates `logged`.
  void use(LoggedMetric& logged) const;

  Model* model;
  Ref<Layer> layer;
  Config metadata;
  bool from_keras = false;  ///< See `comes_from_keras`.
  std::optional<Compilation> compilation;
  Function predict_function;
  std::vector<std::pair<std::string, Ref<Trackable>>> added;  ///< By `add_to_checkpoints`.
  bool is_training = false;     ///< Whether the last step was one of training.
  std::int64_t batch_size = 1;  ///< Of the step whose body is running.
  std::atomic<bool> stop_requested = false;
};

/// An element of a dataset, taken apart.
Batch batch_of(const Tree& element);

/// `samples` in batches. Throws if their tensors differ in length.
Dataset batches_of(const Batch& samples, std::int64_t batch_size, bool shuffle = false);

/// Throws `ValueError` if `option` was given although a dataset has made the batches.
void refuse_for_dataset(std::string_view option, bool given);

}  // namespace cornu::detail

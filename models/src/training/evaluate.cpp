#include "callbacks/callback_list.h"
#include "cornu/distribute/internal/replicas.h"
#include "cornu/framework/internal/checks.h"
#include "cornu/framework/internal/transaction.h"
#include "model_state.h"
#include "training/sharding.h"

namespace cornu {

using detail::ModelState;

namespace {

/// The metrics of `step` alone. If it throws, they keep their earlier results.
Logs logs_of_one_step(Model& model, FunctionRef<void()> step) {
  detail::Transaction reset;
  model.reset_metrics();
  reset.stop_recording();
  step();
  reset.commit();
  return model.get_metrics_result();
}

}  // namespace

Dataset detail::batches_of(const Batch& samples, std::int64_t batch_size, bool shuffle) {
  const Dataset rows = Dataset::from_tensor_slices({samples.x, samples.y, samples.sample_weight});
  return (shuffle ? rows.shuffle() : rows).batch(batch_size);
}

void detail::refuse_for_dataset(std::string_view option, bool given) {
  if (!given) return;
  throw ValueError('`', option, "` is for samples given as tensors, but these are a Dataset, ",
                   "which makes its own batches. Use its batch, take, skip or map.");
}

std::optional<Logs> detail::run_evaluation(Model& model, const Dataset& batches,
                                           const CallbackList& callbacks,
                                           const std::atomic<bool>* cancel) {
  ModelState& state = ModelState::of(model);
  DatasetIterator iterator(shard_batches(batches));
  copy_from_chief(iterator);
  callbacks.call(&Callback::on_test_begin);
  model.reset_metrics();
  std::int64_t step = 0;
  while (const std::optional<Tree> element = iterator.next()) {
    if (on_any_replica(cancel != nullptr && *cancel)) return std::nullopt;
    try {
      state.test(*LocalBatch(*element));
    } catch (Error& error) {
      error.add_note(concat("while evaluating batch ", step + 1));
      throw;
    }
    callbacks.call(&Callback::on_test_batch_end, step++);
  }
  if (step == 0) throw ValueError("expected samples to evaluate on, but there are none.");
  Logs logs = model.get_metrics_result();
  callbacks.call(&Callback::on_test_end, logs);
  return logs;
}

Logs Model::evaluate(const Tree& x, const Tree& y, const EvaluateOptions& options) {
  const Dataset batches = detail::batches_of(
      {x, y, options.sample_weight}, options.batch_size.value_or(detail::kDefaultBatchSize));
  return evaluate(
      batches,
      {.verbose = options.verbose, .steps = options.steps, .callbacks = options.callbacks});
}

Logs Model::evaluate(const Dataset& batches, const EvaluateOptions& options) {
  ModelState::of(*this).compiled_for("evaluate");
  detail::refuse_for_dataset("batch_size", options.batch_size.has_value());
  detail::refuse_for_dataset("sample_weight", !options.sample_weight.is_none());
  detail::require_positive("steps", static_cast<double>(options.steps.value_or(1)));
  detail::copy_from_chief(*layer());
  const Dataset used = options.steps ? batches.take(*options.steps) : batches;
  const detail::CallbackList callbacks(options.callbacks, options.verbose, *this,
                                       {.steps = used.cardinality()});
  return *detail::run_evaluation(*this, used, callbacks);
}

Logs Model::test_on_batch(const Tree& x, const Tree& y, const Tree& sample_weight) {
  ModelState::of(*this).compiled_for("test_on_batch");
  return logs_of_one_step(*this, [&] { state_->test({x, y, sample_weight}); });
}

Logs Model::train_on_batch(const Tree& x, const Tree& y, const Tree& sample_weight) {
  ModelState::of(*this).compiled_for("train_on_batch");
  return logs_of_one_step(*this, [&] { state_->train({x, y, sample_weight}); });
}

}  // namespace cornu

#include "cornu/models/callback.h"

#include <algorithm>

#include "callbacks/callback_list.h"
#include "cornu/distribute/internal/replicas.h"
#include "cornu/models/callbacks.h"

namespace cornu {

void Callback::on_train_begin() {}
void Callback::on_train_end(const Logs& /*logs*/) {}
void Callback::on_epoch_begin(std::int64_t /*epoch*/) {}
void Callback::on_epoch_end(std::int64_t /*epoch*/, Logs& /*logs*/) {}
void Callback::on_train_batch_begin(std::int64_t /*batch*/) {}
void Callback::on_train_batch_end(std::int64_t /*batch*/) {}
void Callback::on_test_begin() {}
void Callback::on_test_batch_end(std::int64_t /*batch*/) {}
void Callback::on_test_end(const Logs& /*logs*/) {}

std::vector<TrackedVariable> Callback::tracked_variables() const { return variables_; }

Model& Callback::model() const {
  if (model_ == nullptr)
    throw UsageError("a callback has a model only while fit or evaluate runs.");
  return *model_;
}

Variable Callback::add_state(std::string_view name, const Tensor& initial_value) {
  const std::string key(name);
  Variable variable(initial_value, {.name = key, .trainable = false});
  std::erase_if(variables_, [&](const TrackedVariable& old) { return old.name == key; });
  variables_.push_back({.name = key, .variable = variable, .in_keras_files = false});
  notify_growth();
  return variable;
}

namespace detail {
namespace {

bool writes_files(const Ref<Callback>& callback) {
  return callback.as<ModelCheckpoint>() || callback.as<CSVLogger>() || callback.as<TensorBoard>();
}

}  // namespace

CallbackList::CallbackList(std::vector<Ref<Callback>> callbacks, int verbose, Model& model,
                           const RunParams& params)
    : callbacks_(std::move(callbacks)) {
  if (verbose < 0 || verbose > 2)
    throw ValueError("expected `verbose` of 0, 1 or 2, found ", verbose);
  std::erase(callbacks_, nullptr);
  if (!is_chief()) std::erase_if(callbacks_, writes_files);
  if (verbose > 0 && is_chief()) callbacks_.push_back(make_progress_logger(verbose));
  outer_.reserve(callbacks_.size());
  for (const Ref<Callback>& callback : callbacks_) {
    outer_.push_back(
        {std::exchange(callback->model_, &model), std::exchange(callback->params_, params)});
  }
}

void CallbackList::set_epoch(std::int64_t epoch) const {
  for (const Ref<Callback>& callback : callbacks_) callback->params_.epoch = epoch;
}

CallbackList::~CallbackList() {
  for (std::size_t i = callbacks_.size(); i-- > 0;) {
    callbacks_[i].get()->model_ = outer_[i].model;
    callbacks_[i].get()->params_ = outer_[i].params;
  }
}

}  // namespace detail
}  // namespace cornu

#include "cornu/models/model.h"

#include <algorithm>

#include "cornu/models/internal/origin.h"
#include "model_state.h"

namespace cornu {

using detail::LoggedMetric;
using detail::ModelState;

ModelState::ModelState(Model& owner, Ref<Layer> network)
    : model(&owner),
      layer(std::move(network)),
      predict_function(
          function([this](const Tree& x) { return predict_uncompiled(x); }, {.name = "predict"})) {
  if (!layer) throw ValueError("a Model needs a layer, but was given an empty Ref.");
}

ModelState& ModelState::of(const Model& model) {
  if (!model.state_) throw UsageError("this Model has been moved from.");
  return *model.state_;
}

detail::Compilation& ModelState::compiled_for(std::string_view caller) {
  if (compilation) return *compilation;
  throw UsageError(caller, ": the model has no loss or optimizer yet. Call compile first.");
}

bool detail::comes_from_keras(const Model& model) { return ModelState::of(model).from_keras; }

Model::Model(Ref<Layer> layer) : state_(std::make_unique<ModelState>(*this, std::move(layer))) {}

Model::Model(Model&& other) noexcept { *this = std::move(other); }

Model& Model::operator=(Model&& other) noexcept {
  state_ = std::move(other.state_);
  if (state_) state_->model = this;
  return *this;
}

Model::~Model() = default;

const Ref<Layer>& Model::layer() const { return ModelState::of(*this).layer; }

const Ref<Optimizer>& Model::optimizer() const {
  static const Ref<Optimizer> none;
  return compiled() ? state_->compilation->optimizer : none;
}

bool Model::compiled() const { return ModelState::of(*this).compilation.has_value(); }

const CompileOptions& Model::compile_options() const {
  return ModelState::of(*this).compiled_for("compile_options").options;
}

const Config& Model::metadata() const { return ModelState::of(*this).metadata; }

void Model::set_metadata(Config metadata) { ModelState::of(*this).metadata = std::move(metadata); }

void Model::stop_training() { ModelState::of(*this).stop_requested = true; }

Logs Model::get_metrics_result() const {
  Logs logs;
  if (!compiled()) return logs;
  for (const LoggedMetric& logged : state_->compilation->metrics) {
    if (state_->is_training ? logged.in_training : logged.in_testing) {
      logs.set(logged.name, logged.metric->result());
    }
  }
  return logs;
}

Ref<Metric> Model::get_metric(std::string_view name) const {
  if (!compiled()) return {};
  const std::vector<LoggedMetric>& metrics = state_->compilation->metrics;
  const auto found = std::ranges::find(metrics, name, &LoggedMetric::name);
  return found == metrics.end() ? nullptr : found->metric;
}

void Model::reset_metrics() {
  if (!compiled()) return;
  for (const LoggedMetric& logged : state_->compilation->metrics) logged.metric->reset_state();
}

void Model::add_to_checkpoints(std::string_view name, Ref<Trackable> object) {
  const std::vector<TrackedChild> children = tracked_children();
  if (std::ranges::count(children, name, &TrackedChild::name) > 0 || name == "optimizer") {
    throw ValueError("the model's checkpoints already hold an object named \"", name, "\".");
  }
  state_->added.emplace_back(name, std::move(object));
  notify_growth();
}

std::vector<TrackedChild> Model::tracked_children() const {
  std::vector<TrackedChild> children = {{.name = "network", .object = layer().get()}};
  if (optimizer()) children.push_back({.name = "optimizer", .object = optimizer().get()});
  for (const auto& [name, object] : state_->added) children.push_back({name, &*object});
  if (!compiled()) return children;
  for (const LoggedMetric& logged : state_->compilation->metrics) {
    children.push_back({.name = "metrics/" + logged.name, .object = logged.metric.get()});
  }
  return children;
}

}  // namespace cornu

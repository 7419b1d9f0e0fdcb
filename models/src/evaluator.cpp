#include "cornu/models/evaluator.h"

#include <algorithm>

#include "cornu/saving/summary_writer.h"
#include "model_state.h"

namespace cornu {

Evaluator::Evaluator(Ref<Layer> model) : model_(std::move(model)) {
  if (!model_) throw ValueError("an Evaluator needs a layer, but was given an empty Ref");
}

void Evaluator::hold(const std::string& name, Ref<Metric> metric, Ref<Evaluator> evaluator) {
  if (std::ranges::count(parts_, name, &Part::name) > 0) {
    throw ValueError("this Evaluator already has a metric or evaluator named \"", name,
                     "\". Give each a name of its own.");
  }
  parts_.push_back({name, std::move(metric), std::move(evaluator)});
  notify_growth();
}

bool Evaluator::reaches(const Evaluator& other) const {
  return this == &other || std::ranges::any_of(parts_, [&](const Part& part) {
           return part.evaluator && part.evaluator->reaches(other);
         });
}

void Evaluator::add_evaluator(const std::string& name, const Ref<Evaluator>& evaluator) {
  if (evaluator->reaches(*this)) throw ValueError("the evaluator \"", name, "\" would hold itself");
  hold(name, nullptr, evaluator);
}

void Evaluator::call(const Batch& batch, const Tree& y_pred) {
  for (const Part& part : parts_) {
    if (part.metric) part.metric->update_state(batch.y, y_pred, batch.sample_weight);
  }
}

void Evaluator::update(const Batch& batch, const Tree& y_pred) {
  const Tree predictions = y_pred.is_none() ? model_(batch.x, {.training = false}) : y_pred;
  call(batch, predictions);
  for (const Part& part : parts_) {
    if (!part.evaluator) continue;
    part.evaluator->update(batch, part.evaluator->model_ == model_ ? predictions : Tree());
  }
}

void Evaluator::operator()(const Tree& batch) { update(detail::batch_of(batch), {}); }

Logs Evaluator::evaluate(const Dataset& batches) {
  if (!step_ || traced_metrics_ != all_metrics()) {
    step_ = function([this](const Tree& batch) { (*this)(batch); }, {.name = "evaluate"});
    traced_metrics_ = all_metrics();
  }
  reset_state();
  const Ref<DatasetIterator> iterator = batches.iterator();
  while (const std::optional<Tree> batch = iterator->next()) step_(*batch);
  return all_metric_results();
}

Evaluator::NamedMetrics Evaluator::all_metrics() const {
  NamedMetrics all;
  for (const Part& part : parts_) {
    if (part.metric) {
      all.emplace_back(part.name, part.metric);
      continue;
    }
    for (const auto& [name, metric] : part.evaluator->all_metrics()) {
      all.emplace_back(part.name + '/' + name, metric);
    }
  }
  return all;
}

void Evaluator::reset_state() {
  for (const auto& [name, metric] : all_metrics()) metric->reset_state();
}

Logs Evaluator::all_metric_results() const {
  Logs results;
  for (const auto& [name, metric] : all_metrics()) results.set(name, metric->result());
  return results;
}

Logs Evaluator::all_metric_results(const SummaryWriter& summaries, std::int64_t step) const {
  Logs results = all_metric_results();
  for (const auto& [name, result] : results) {
    const std::vector<double> values = result.to_vector<double>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      summaries.scalar(result.rank() == 0 ? name : detail::concat(name, '/', i), values[i], step);
    }
  }
  return results;
}

std::vector<TrackedChild> Evaluator::tracked_children() const {
  std::vector<TrackedChild> children;
  for (const Part& part : parts_) {
    Trackable* const metric = part.metric.get();
    children.push_back({part.name, metric != nullptr ? metric : part.evaluator.get()});
  }
  return children;
}

}  // namespace cornu

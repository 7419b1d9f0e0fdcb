#include "cornu/framework/internal/checks.h"
#include "cornu/layers/network.h"
#include "cornu/optimizers/optimizers.h"
#include "model_state.h"
#include "training/outputs.h"

namespace cornu {

using detail::ModelState;

template <typename T>
static Config to_config(const PerOutput<T>& setting) {
  if (setting.value()) return to_config(*setting.value());
  if (setting.items().empty()) return {};
  if (setting.keys().empty()) return to_config(setting.items());
  Config entries = Config::dict();
  for (std::size_t i = 0; i < setting.keys().size(); ++i) {
    entries.set(setting.keys()[i], to_config(setting.items()[i]));
  }
  return entries;
}

template <typename T>
static void from_config(const Config& config, PerOutput<T>& setting) {
  if (config.is_null()) {
    setting = {};
  } else if (config.get("class_name") == "__tuple__") {
    from_config(config["config"]["value"], setting);
  } else if (config.is_list()) {
    std::vector<PerOutput<T>> items;
    from_config(config, items);
    setting = PerOutput<T>::list(std::move(items));
  } else if (config.is_dict() && !config.contains("class_name")) {
    std::vector<std::pair<std::string, PerOutput<T>>> entries;
    for (const auto& [key, item] : config.entries()) {
      from_config(item, entries.emplace_back(key, PerOutput<T>()).second);
    }
    setting = PerOutput<T>::dict(entries);
  } else {
    T value = {};
    from_config(config, value);
    setting = value;
  }
}

CORNU_FIELDS(CompileOptions, optimizer, loss, loss_weights, metrics, weighted_metrics, run_eagerly,
             steps_per_execution, auto_scale_loss)

namespace {

void check_compile_options(const CompileOptions& options) {
  for (const LossSpec& loss : detail::flattened(options.loss)) loss.check();
  for (const Metrics& metrics : {options.metrics, options.weighted_metrics}) {
    for (const MetricSpec& metric : detail::flattened(metrics)) metric.check();
  }
}

/// `metrics` as Keras wants them: a dictionary, or a list that for several outputs has an entry for
/// each.
Metrics spelled_out(const Metrics& metrics, const Layer& layer) {
  if (!metrics.keys().empty() || detail::flattened(metrics).empty()) return metrics;
  const auto* network = dynamic_cast<const Network*>(&layer);
  const std::size_t outputs = network != nullptr ? network->outputs().flatten().size() : 1;
  Metrics list = metrics.value() ? Metrics::list({metrics}) : metrics;
  if (outputs <= 1 || metrics.items().size() == outputs) return list;
  return Metrics::list(std::vector(outputs, list));
}

}  // namespace

void ModelState::compile(const CompileOptions& options, bool from_file) {
  detail::require_positive("steps_per_execution", static_cast<double>(options.steps_per_execution));
  if (!from_file) check_compile_options(options);
  detail::Compilation next = {.options = options};
  try {
    next.optimizer = options.optimizer.resolve();
  } catch (const Error&) {
    if (!from_file) throw;
    next.optimizer_problem = std::current_exception();
  }
  if (next.optimizer) {
    if (options.auto_scale_loss && layer->dtype_policy() == DTypePolicy("mixed_float16") &&
        !next.optimizer.as<LossScaleOptimizer>()) {
      next.optimizer = make<LossScaleOptimizer>({.inner_optimizer = next.optimizer});
    }
    next.options.optimizer = next.optimizer;
  }
  next.train =
      function([this](const Tree& element,
                      const Tree& class_weight) { train_uncompiled(element, class_weight); },
               {.name = "train_step"});
  next.test =
      function([this](const Tree& element) { test_uncompiled(element); }, {.name = "test_step"});
  compilation = std::move(next);
  model->notify_growth();
}

void Model::compile(const CompileOptions& options) {
  ModelState::of(*this).compile(options, /*from_file=*/false);
}

void Model::compile_from_config(const Config& config) {
  // Keras's other keys, such as "jit_compile", change no result.
  ModelState::of(*this).compile(ConfigReader(config).options<CompileOptions>(), /*from_file=*/true);
}

Config Model::get_compile_config() const {
  if (!compiled()) return {};
  CompileOptions options = compile_options();
  options.metrics = spelled_out(options.metrics, *layer());
  options.weighted_metrics = spelled_out(options.weighted_metrics, *layer());
  Config config = options_config(options);
  if (options.auto_scale_loss) config.erase("auto_scale_loss");
  return config;
}

}  // namespace cornu

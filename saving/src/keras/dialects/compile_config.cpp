#include <algorithm>

#include "cornu/io/ascii.h"
#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

constexpr const char* kMetricKeys[] = {"metrics", "weighted_metrics"};

// Abbreviations that `compile` takes, but that Keras 3 cannot read from a legacy file.
struct Abbreviation {
  std::string_view name;
  std::string_view function;
  std::string_view metric_class;
};

constexpr Abbreviation kAbbreviations[] = {
    {"mse", "mean_squared_error", "MeanSquaredError"},
    {"mae", "mean_absolute_error", "MeanAbsoluteError"},
    {"mape", "mean_absolute_percentage_error", "MeanAbsolutePercentageError"},
    {"msle", "mean_squared_logarithmic_error", "MeanSquaredLogarithmicError"},
    {"kld", "kl_divergence", "KLDivergence"},
    {"bce", "binary_crossentropy", "BinaryCrossentropy"},
};

const Abbreviation* abbreviation_in(const Config& name) {
  if (!name.is_string()) return nullptr;
  const std::string lower = io::lower_case(name.string());
  const auto* found = std::ranges::find(kAbbreviations, lower, &Abbreviation::name);
  return found == std::end(kAbbreviations) ? nullptr : found;
}

// Visits each name or object in a structure of losses or metrics.
void for_each_item(Config& items, FunctionRef<void(Config&)> visit) {
  if (items.is_string() || !class_of(items).empty()) return visit(items);
  for_each_child(items, [&](Config& child) { for_each_item(child, visit); });
}

void for_each_item(Config& compile, std::string_view key, FunctionRef<void(Config&)> visit) {
  if (Config* items = compile.find(key)) for_each_item(*items, visit);
}

// The part of a structure of losses or metrics that is for one of several outputs; null if none is.
Config* part_for(Config& items, const std::vector<std::string>& outputs, std::size_t output) {
  if (items.is_string() || !class_of(items).empty()) return &items;
  if (items.is_dict() && output < outputs.size()) return items.find(outputs[output]);
  if (outputs.size() <= 1) return &items;
  return items.is_list() && output < items.items().size() ? &items.items()[output] : nullptr;
}

std::vector<std::string> output_names(const Config& architecture) {
  std::vector<std::string> names;
  Config outputs = architecture.get("config").get("output_layers");
  for_each_reference(outputs, [&](Config& reference) { names.push_back(reference[0].string()); });
  return names;
}

void upgrade_optimizer(Config& optimizer) {
  if (class_of(optimizer).empty()) return;
  std::string name = class_of(optimizer);
  for (const std::string_view prefix : {"Custom>", "experimentalOptimizer>"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  Config config = optimizer["config"];
  if (Config* inner = config.find("inner_optimizer")) {
    upgrade_optimizer(*inner);
    erase_if_equal(config, "dynamic", true);
    name = "LossScaleOptimizer";
  }
  rename(config, "lr", "learning_rate");
  for_each_word("jit_compile is_legacy_optimizer name", [&](auto key) { config.erase(key); });
  erase_if_equal(config, "adaptive_epsilon", false);
  if (config.get("use_ema") != Config(true)) config.erase("ema_overwrite_frequency");

  // Nadam's decay is that of its momentum, which Keras 3 fixes.
  const Config decay = config.erase(config.contains("schedule_decay") ? "schedule_decay" : "decay");
  if (name != "Nadam" && decay.is_number() && decay.real() != 0 &&
      config.get("learning_rate").is_number()) {
    config.set("learning_rate",
               object_config("InverseTimeDecay",
                             Config::dict({{"initial_learning_rate", config["learning_rate"]},
                                           {"decay_steps", 1},
                                           {"decay_rate", decay}})));
  }
  optimizer = object_config(name, config);
}

void upgrade_loss(Config& loss) {
  Config* config = loss.find("config");
  if (config == nullptr || !config->is_dict()) return;
  if (config->get("reduction") == Config("auto")) config->set("reduction", "sum_over_batch_size");
  if (class_of(loss) != "LossFunctionWrapper") config->erase("fn");
}

// Replaces the name "accuracy" or "crossentropy" by the metric of one `form`, such as "Binary",
// which is logged under that name.
void choose_form(Config& metric, const std::string& form) {
  if (!metric.is_string()) return;
  const bool is_accuracy = is_among(metric.string(), "accuracy acc");
  if (!is_accuracy && !is_among(metric.string(), "crossentropy ce")) return;
  metric = object_config(form + (is_accuracy ? "Accuracy" : "Crossentropy"),
                         Config::dict({{"name", metric}}))
               .set("module", "keras.metrics");
}

// Keras 2's legacy files hold the objects that `compile` made from the names of metrics, with an
// output's name as a prefix. This recovers the names that `compile` was given.
void upgrade_metric(Config& metric, const std::vector<std::string>& outputs) {
  Config* config = metric.find("config");
  if (config == nullptr || !config->get("name").is_string()) return;
  std::string name = (*config)["name"].string();
  for (const std::string& output : outputs) {
    if (outputs.size() == 1 || !name.starts_with(output + "_")) continue;
    name.erase(0, output.size() + 1);
    break;
  }
  config->set("name", name);
  if (class_of(metric) != "MeanMetricWrapper" || config->entries().size() > 3) return;
  // By its name alone the metric would be chosen by shape, which is never binary for several
  // columns.
  if (config->get("fn") == Config("binary_accuracy") && is_among(name, "accuracy acc")) {
    metric = name;
    return choose_form(metric, "Binary");
  }
  if (config->get("fn") == Config(name) || abbreviation_in(name) != nullptr ||
      is_among(name, "accuracy acc crossentropy ce")) {
    metric = name;
  }
}

// Keras 2 took a flat list for all outputs, and saved a list of lists even for one output.
void upgrade_metric_structure(Config& metrics, std::size_t output_count) {
  if (!metrics.is_list() || metrics.items().empty()) return;
  const bool is_flat = std::ranges::none_of(metrics.items(), &Config::is_list);
  if (output_count > 1 && is_flat) {
    metrics = Config::list(std::vector<Config>(output_count, metrics));
  } else if (output_count <= 1 && !is_flat && metrics.items().size() == 1) {
    metrics = metrics[0];
  }
}

void upgrade_keras2_items(Config& compile, const std::vector<std::string>& outputs) {
  if (Config* optimizer = compile.find("optimizer")) upgrade_optimizer(*optimizer);
  for_each_item(compile, "loss", &upgrade_loss);
  for (const char* key : kMetricKeys) {
    for_each_item(compile, key, [&](Config& metric) { upgrade_metric(metric, outputs); });
    if (Config* metrics = compile.find(key)) upgrade_metric_structure(*metrics, outputs.size());
  }
  for_each_word("sample_weight_mode run_eagerly steps_per_execution jit_compile",
                [&](std::string_view key) { compile.erase(key); });
}

// Keras 3.16 always writes this option, with which no older Keras could open the model again.
void drop_new_default(Config& object) {
  if (class_of(object) == "SparseCategoricalCrossentropy" && object["config"].is_dict())
    erase_if_equal(entry(object, "config"), "label_smoothing", 0);
}

// Keras 3 finds a class by its module. Legacy files name none, and Keras 2 had others.
void place_in_module(Config& object, std::string_view module) {
  if (class_of(object).empty() || !object.contains("config")) return;
  const Config& given = object.get("module");
  if (given.is_string() && given.string().find("keras") == std::string::npos) return;
  // A loss that serves as a metric stays among the losses.
  if (given != Config("keras.losses")) object.set("module", module);
  if (!object.contains("registered_name")) object.set("registered_name", class_of(object));
  Config* function = entry(object, "config").find("fn");
  if (function == nullptr || !function->is_string()) return;
  *function =
      object_config("function", *function).set("module", module).set("registered_name", *function);
}

Config keras2_optimizer(Config optimizer, Problems& problems) {
  const std::string name = class_of(optimizer);
  Config& config = entry(optimizer, "config");
  if (!is_among(name, "SGD Adam AdamW Adamax Adadelta Adagrad Nadam RMSprop Ftrl")) {
    problems.push_back("the optimizer " + name + " is not in Keras 2's legacy files");
  }
  for (const char* key : {"loss_scale_factor", "gradient_accumulation_steps"}) {
    if (!erase_if_equal(config, key, {})) problems.push_back(concat(name, ": the option ", key));
  }
  config.set("is_legacy_optimizer", false);
  return object_config(name, config);
}

void check_for_keras2(const Config& item, Problems& problems) {
  constexpr std::string_view kNewNames =
      "CTC ctc Circle circle Dice dice Tversky tversky CategoricalGeneralizedCrossEntropy "
      "categorical_generalized_cross_entropy ConcordanceCorrelation concordance_correlation "
      "PearsonCorrelation pearson_correlation SparseCategoricalFocalCrossentropy "
      "sparse_categorical_focal_crossentropy";
  const std::string name = item.is_string() ? item.string() : class_of(item);
  if (is_among(name, kNewNames)) problems.push_back("the loss or metric " + name);
  if (name == "SparseCategoricalCrossentropy" && item.get("config").contains("label_smoothing")) {
    problems.push_back(name + ": the option label_smoothing");
  }
  if (item.get("config").get("reduction") == Config("mean_with_sample_weight")) {
    problems.push_back(name + ": the reduction mean_with_sample_weight");
  }
}

// A legacy file names a function by a plain string, and an object by its class alone. A user's
// class keeps its package as a prefix.
void strip_modules(Config& item) {
  for_each_object(item, [](Config& object) {
    object.erase("module");
    const Config registered = object.erase("registered_name");
    if (class_of(object) == "function") {
      object = object["config"];
    } else if (registered.is_string() && registered.string().find('>') != std::string::npos) {
      object.set("class_name", registered);
    }
  });
}

// Gives `form` to the metrics of each output whose loss has one of the names `losses`.
void choose_form_by_loss(Config& compile, const std::vector<std::string>& outputs,
                         std::string_view losses, const std::string& form) {
  if (!compile.contains("loss")) return;
  const auto is_meant = [&](const Config& name) {
    return name.is_string() && is_among(name.string(), losses);
  };
  for (std::size_t i = 0; i < std::max<std::size_t>(outputs.size(), 1); ++i) {
    const Config* loss = part_for(entry(compile, "loss"), outputs, i);
    if (loss == nullptr || !any_within(*loss, is_meant)) continue;
    for (const char* key : kMetricKeys) {
      Config* all = compile.find(key);
      if (Config* metrics = all == nullptr ? nullptr : part_for(*all, outputs, i))
        for_each_item(*metrics, [&](Config& metric) { choose_form(metric, form); });
    }
  }
}

// With several outputs, Keras 2 expects a saved metric's name to begin with that of its output.
void name_after_outputs(Config& all, const std::vector<std::string>& outputs) {
  for (std::size_t i = 0; outputs.size() > 1 && i < outputs.size(); ++i) {
    Config* metrics = part_for(all, outputs, i);
    if (metrics == nullptr || metrics == &all) continue;
    for_each_item(*metrics, [&](Config& metric) {
      Config* config = metric.find("config");
      if (config == nullptr || !config->get("name").is_string()) return;
      config->set("name", concat(outputs[i], '_', (*config)["name"].string()));
    });
  }
}

}  // namespace

void upgrade_compile_config(Config& compile, const Config& architecture, bool before_keras3) {
  rename(compile, "optimizer_config", "optimizer");
  for_each_object(compile, &drop_new_default);
  if (before_keras3) upgrade_keras2_items(compile, output_names(architecture));
  for_each_item(compile, "loss", [](Config& loss) { place_in_module(loss, "keras.losses"); });
  for (const char* key : kMetricKeys) {
    for_each_item(compile, key, [](Config& metric) { place_in_module(metric, "keras.metrics"); });
  }
}

void choose_metrics_by_loss(ModelConfigs& configs) {
  choose_form_by_loss(configs.compile, output_names(configs.architecture),
                      "binary_crossentropy BinaryCrossentropy", "Binary");
}

Config training_config(const ModelConfigs& configs, bool for_keras2, Problems& problems) {
  Config compile = configs.compile;
  const std::vector<std::string> outputs = output_names(configs.architecture);
  // On loading, Keras 2 chooses the form as if the targets had the shape of the outputs, so it
  // would never choose the sparse one.
  if (for_keras2) {
    choose_form_by_loss(compile, outputs,
                        "sparse_categorical_crossentropy SparseCategoricalCrossentropy",
                        "SparseCategorical");
  }
  for_each_item(compile, "loss", [&](Config& loss) {
    strip_modules(loss);
    if (for_keras2) check_for_keras2(loss, problems);
    if (const Abbreviation* known = abbreviation_in(loss)) loss = known->function;
    if (Config* config = loss.find("config"); for_keras2 && config != nullptr) {
      config->erase("dtype");
      if (config->get("reduction") == Config("mean"))
        config->set("reduction", "sum_over_batch_size");
      if (class_of(loss) == "SparseCategoricalCrossentropy") erase_if_equal(*config, "axis", -1);
    }
  });
  for (const char* key : kMetricKeys) {
    for_each_item(compile, key, [&](Config& metric) {
      strip_modules(metric);
      if (for_keras2) check_for_keras2(metric, problems);
      if (const Abbreviation* known = abbreviation_in(metric)) {
        metric = object_config(known->metric_class, Config::dict({{"name", metric}}));
      }
    });
    if (for_keras2 && compile.contains(key)) name_after_outputs(entry(compile, key), outputs);
  }
  Config optimizer = compile.erase("optimizer");
  if (for_keras2 && optimizer.is_dict()) {
    strip_modules(optimizer);
    optimizer = keras2_optimizer(optimizer, problems);
  }
  compile.set("optimizer_config", optimizer);
  if (!compile.contains("loss_weights")) compile.set("loss_weights", {});
  return compile;
}

}  // namespace cornu::detail::saving

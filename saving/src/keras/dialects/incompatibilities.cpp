// Finds where two readers of one file would compute different things, for warnings.

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

// The call rules for how masks propagate, and those for what a layer outputs at a masked step.
constexpr std::string_view kPropagationRules =
    "ignores_mask drops_mask consumes_masks intersects_masks";
constexpr std::string_view kOutputRules = "repeats_masked_output starts_output_from_state";

// One call of a layer, without the layers within it if that is a network.
struct CallRecord {
  Config layer;
  Config node;
  Config rules;
};

std::vector<CallRecord> calls_in(Config architecture) {
  std::vector<CallRecord> calls;
  for_each_call(architecture, [&](const Config& layer, const Config& node, const Config& rules) {
    Config options = layer["config"];
    if (is_among(class_of(layer), "Functional Sequential")) options.erase("layers");
    calls.push_back({object_config(class_of(layer), std::move(options)), node, rules});
  });
  return calls;
}

bool differ_in(std::string_view rules, const CallRecord& one, const CallRecord& other) {
  bool differ = false;
  for_each_word(rules, [&](std::string_view name) {
    differ |= (one.rules.get(name) == Config(true)) != (other.rules.get(name) == Config(true));
  });
  return differ;
}

// The layers of the calls that `differ` between two versions of an architecture.
std::vector<Config> layers_where(const Config& one, const Config& other,
                                 FunctionRef<bool(const CallRecord&, const CallRecord&)> differ) {
  const std::vector<CallRecord> ours = calls_in(one);
  const std::vector<CallRecord> theirs = calls_in(other);
  std::vector<Config> layers;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (differ(ours[i], theirs.at(i))) layers.push_back(ours[i].layer);
  }
  return layers;
}

// The layers for which `reader` would not follow one of these `rules`.
std::vector<Config> incompatible_layers(const Config& architecture, const Release& reader,
                                        std::string_view rules) {
  ModelConfigs as_read = {architecture};
  for_each_call(as_read.architecture, [](Config&, Config&, Config& own) { own = Config::dict(); });
  make_explicit(as_read, reader);
  return layers_where(architecture, as_read.architecture,
                      [&](const CallRecord& ours, const CallRecord& theirs) {
                        return differ_in(rules, ours, theirs);
                      });
}

void append_item(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

std::string layer_list(const std::vector<Config>& layers) {
  std::string list;
  for (const Config& layer : layers) append_item(list, describe_layer(layer));
  return list;
}

bool uses_training_flag(const Config& object) {
  const std::string name = class_of(object);
  const auto is_positive = [&](const char* key) {
    const Config& rate = object.get("config").get(key);
    return rate.is_number() && rate.real() > 0;
  };
  return is_among(name, "BatchNormalization GaussianNoise SpectralNormalization") ||
         name.find("Dropout") != std::string::npos || is_positive("dropout") ||
         is_positive("recurrent_dropout") ||
         (name.starts_with("Random") && object.get("config").contains("name"));
}

// The layers to which Keras 3.16 would pass an earlier call's training flag, where cornu does not.
std::string layers_after_a_flag(Config architecture) {
  std::string layers;
  bool is_after_flag = false;
  for_each_call(architecture, [&](Config& layer, Config& node, Config& rules) {
    if (node.get("kwargs").contains("training")) {
      is_after_flag = rules.get("training_persists") != Config(true);
    } else if (is_after_flag && any_within(layer, &uses_training_flag)) {
      append_item(layers, describe_layer(layer));
    }
  });
  return layers;
}

// The options of a layer, loss or metric that choose between formulas, less those that cannot
// affect its results.
Config formulas_of(const Config& config, bool has_masks) {
  Config formulas = Config::dict();
  for_each_word(kFormulaOptions, [&](std::string_view key) { formulas.set(key, config.get(key)); });
  // Heads without dropout give the same outputs in every mode.
  const bool has_plain_heads = config.contains("use_bias") && config.get("dropout") == Config(0);
  if (!has_masks || has_plain_heads) formulas.erase("mask_mode");
  for (const char* key : kActivationKeys)
    formulas.set(key, config.get(key) == Config(kOldSparsemax));
  return formulas;
}

// The layers, losses and metrics for which `reader` has another formula under the same name.
std::string objects_with_other_formulas(ModelConfigs configs, const Release& reader) {
  const bool has_masks = makes_masks(configs.architecture);
  std::string objects;
  const auto compare = [&](const Config& object) {
    if (is_among(class_of(object), "Functional Sequential")) return;
    ModelConfigs as_read = {object};
    Problems refused_elsewhere;
    lower_for_reader(as_read, reader, refused_elsewhere);
    make_explicit(as_read, reader);
    if (formulas_of(object["config"], has_masks) !=
        formulas_of(as_read.architecture["config"], has_masks))
      append_item(objects, describe_layer(object));
  };
  for (Config* part : {&configs.architecture, &configs.compile}) for_each_object(*part, compare);
  return objects;
}

}  // namespace

std::string layers_that_differ(const Config& one, const Config& other) {
  const std::string rules = concat(
      "resumes_state ", makes_masks(one) ? concat(kPropagationRules, ' ', kOutputRules) : "");
  return layer_list(layers_where(one, other, [&](const CallRecord& a, const CallRecord& b) {
    return a.layer != b.layer || a.node != b.node || differ_in(rules, a, b);
  }));
}

std::vector<std::string> layers_with_incompatible_rules(const Config& architecture) {
  const std::string rules =
      concat("time_major ", makes_masks(architecture) ? kPropagationRules : "");
  std::vector<std::string> names;
  for (const Config& layer : incompatible_layers(architecture, kNewestKeras3, rules)) {
    names.push_back(layer["config"]["name"].string());
  }
  return names;
}

void warn_of_incompatibilities(const std::string& path, const ModelConfigs& configs,
                               const Release& reader) {
  if (const std::string objects = objects_with_other_formulas(configs, reader); !objects.empty()) {
    warn(concat('"', path, "\": ", to_string(reader), " has another formula for ", objects,
                " than this model, so its results may differ. cornu's stay the same."));
  }
  const Config& architecture = configs.architecture;
  const std::string rules =
      concat(kOutputRules, ' ', configs.masks_are_explicit ? "" : kPropagationRules);
  const std::string incompatible =
      makes_masks(architecture) ? layer_list(incompatible_layers(architecture, reader, rules)) : "";
  if (!incompatible.empty()) {
    warn(concat('"', path, "\": ", to_string(reader), " treats masks in its own way at ",
                incompatible,
                ", so its results for padded sequences may differ. cornu's stay the same."));
  }
  if (!reader.is_keras3()) return;
  if (const std::string layers = layers_after_a_flag(architecture); !layers.empty()) {
    warn(concat('"', path, "\": ", to_string(reader),
                " passes an earlier call's `training` flag on to ", layers, ". cornu does not."));
  }
}

}  // namespace cornu::detail::saving

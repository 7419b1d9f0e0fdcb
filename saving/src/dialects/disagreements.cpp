// Where two readers of one file would compute different things.

#include "dialects/dialects.h"
#include "dialects/editing.h"

namespace cornu::detail::saving {
namespace {

constexpr std::string_view kMaskRules =
    "ignores_mask drops_mask consumes_masks intersects_masks repeats_masked_output "
    "starts_output_from_state";

// What decides the result of one call.
struct CallMeaning {
  std::string layer;
  Config mask_rules = Config::dict();  // Those that are set, if the model has masks at all.
  Config rest = {};
};

std::vector<CallMeaning> meanings_in(Config architecture) {
  const bool has_masks = makes_masks(architecture);
  std::vector<CallMeaning> meanings;
  for_each_call(architecture, [&](Config& layer, Config& node, Config& rules) {
    CallMeaning& meaning = meanings.emplace_back(CallMeaning{describe_layer(layer)});
    for_each_word(kMaskRules, [&](std::string_view name) {
      if (has_masks && rules.get(name) == Config(true)) meaning.mask_rules.set(name, true);
    });
    const bool is_network = is_among(class_of(layer), "Functional Sequential");
    meaning.rest =
        Config::list({node, rules.get("resumes_state"), is_network ? Config() : layer["config"]});
  });
  return meanings;
}

void append(std::string& list, const std::string& item) {
  list += (list.empty() ? "" : ", ") + item;
}

std::string list_where(const Config& one, const Config& other, bool masks_only) {
  const std::vector<CallMeaning> ours = meanings_in(one);
  const std::vector<CallMeaning> theirs = meanings_in(other);
  std::string layers;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (ours[i].mask_rules != theirs.at(i).mask_rules ||
        (!masks_only && ours[i].rest != theirs[i].rest)) {
      append(layers, ours[i].layer);
    }
  }
  return layers;
}

bool heeds_training(const Config& object) {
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
    } else if (is_after_flag && any_within(layer, heeds_training)) {
      append(layers, describe_layer(layer));
    }
  });
  return layers;
}

// The options of a layer, loss or metric that choose between formulas, where that shows.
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
    insert_stand_ins(as_read, reader, refused_elsewhere);
    make_explicit(as_read, reader);
    if (formulas_of(object["config"], has_masks) !=
        formulas_of(as_read.architecture["config"], has_masks))
      append(objects, describe_layer(object));
  };
  for (Config* part : {&configs.architecture, &configs.compile}) for_each_object(*part, compare);
  return objects;
}

}  // namespace

std::string layers_that_differ(const Config& one, const Config& other) {
  return list_where(one, other, false);
}

void warn_of_disagreements(const std::string& path, const ModelConfigs& configs,
                           const Release& reader) {
  if (const std::string objects = objects_with_other_formulas(configs, reader); !objects.empty()) {
    warn(concat('"', path, "\": ", to_string(reader), " has another formula for ", objects,
                " than this model, so its results may differ. cornu's stay the same."));
  }
  const Config& architecture = configs.architecture;
  ModelConfigs as_read = {architecture};
  for_each_call(as_read.architecture,
                [](Config&, Config&, Config& rules) { rules = Config::dict(); });
  make_explicit(as_read, reader);
  if (const std::string layers = list_where(architecture, as_read.architecture, true);
      !layers.empty()) {
    warn(concat('"', path, "\": ", to_string(reader), " treats masks in its own way at ", layers,
                ", so its results for padded sequences may differ. cornu's stay the same."));
  }
  if (!reader.is_keras3()) return;
  if (const std::string layers = layers_after_a_flag(architecture); !layers.empty()) {
    warn(concat('"', path, "\": ", to_string(reader),
                " passes an earlier call's `training` flag on to ", layers, ". cornu does not."));
  }
}

}  // namespace cornu::detail::saving

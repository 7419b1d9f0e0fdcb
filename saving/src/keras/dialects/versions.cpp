// The one table of what each release of Keras computes differently. A row turns a difference into
// an explicit option or call rule, so that no layer, op or metric knows where it came from.

#include <functional>

#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

// The releases from `first` until just before `end`.
struct ReleaseRange {
  Lineage lineage;
  Version first;
  Version end;
};

constexpr Version kOnward = {99};

ReleaseRange keras(Version first, Version end = kOnward) { return {Lineage::keras, first, end}; }
ReleaseRange tf_keras(Version first, Version end = kOnward) {
  return {Lineage::tf_keras, first, end};
}

// One call of a layer in a network.
struct Call {
  Config& layer;
  Config& node;  // Null in a sequential model.
  Config& rules;

  const Config& keyword(std::string_view key) const { return node.get("kwargs").get(key); }

  // An option of the layer, or of the one that it wraps.
  const Config& option(std::string_view key) const {
    const Config& config = layer["config"];
    return (config.contains("layer") ? config["layer"]["config"] : config).get(key);
  }
};

using Edit = std::function<void(ModelConfigs&)>;

// Whether `object` is of one of Keras's own `classes`, or wraps a function of such a name.
bool is_keras_own(const Config& object, std::string_view classes) {
  const Config& module = object.get("module");
  if (object.contains("module") && !(module.is_string() && module.string().starts_with("keras.")))
    return false;
  const Config& function = object["config"].get("fn").get("config");
  return is_among(function.is_string() ? function.string() : class_of(object), classes);
}

// Edits each layer, loss or metric whose class is among `classes`; any if that is empty.
Edit objects(std::string_view classes, const std::function<void(Config&)>& edit) {
  return [=](ModelConfigs& configs) {
    for (Config* part : {&configs.architecture, &configs.compile}) {
      for_each_object(*part, [&](Config& object) {
        const bool is_meant = classes.empty() || is_keras_own(object, classes);
        if (is_meant && object["config"].is_dict()) edit(entry(object, "config"));
      });
    }
  };
}

// Replaces the value `written` of an option by `meant`.
Edit replace_value(std::string_view classes, std::string_view key, const Config& written,
                   const Config& meant) {
  return objects(classes, [=](Config& config) {
    if (config.get(key) == written) config.set(key, meant);
  });
}

// Sets an option that only cornu has, in those objects of `classes` for whose config it `matters`.
Edit option(std::string_view classes, std::string_view key, const Config& value,
            bool (*matters)(const Config&) = nullptr) {
  return objects(classes, [=](Config& config) {
    if (matters == nullptr || matters(config)) config.set(key, value);
  });
}

// `replace_value` for an activation.
Edit activation(std::string_view written, std::string_view meant) {
  return objects("", [=](Config& config) {
    for (const char* key : kActivationKeys) {
      const Config& given = config.get(key);
      const Config& name = class_of(given) == "function" ? given["config"] : given;
      if (name == Config(written)) config.set(key, meant);
    }
  });
}

// Sets a rule, unless the file states it, for those calls of `classes` for which it `matters`.
Edit rule(std::string_view classes, std::string_view name, bool (*matters)(const Call&) = nullptr) {
  return [=](ModelConfigs& configs) {
    for_each_call(configs.architecture, [&](Config& layer, Config& node, Config& rules) {
      if (!is_among(class_of(layer), classes) || rules.contains(name)) return;
      if (matters == nullptr || matters({layer, node, rules})) rules.set(name, true);
    });
  };
}

bool gives_sequences(const Call& call) { return call.option("return_sequences") == Config(true); }

bool is_given_a_state(const Call& call) { return !call.keyword("initial_state").is_null(); }
bool is_given_only_a_state(const Call& call) {
  return is_given_a_state(call) && call.keyword("mask").is_null();
}
bool is_stateful(const Call& call) { return call.option("stateful") == Config(true); }
bool is_stateful_and_given_a_state(const Call& call) {
  return is_stateful(call) && is_given_a_state(call);
}

bool loops_from_a_state(const Call& call) {
  return (is_stateful(call) || is_given_a_state(call)) && call.option("unroll") != Config(true);
}

double number(const Config& config, std::string_view key, double fallback) {
  return config.get(key).is_number() ? config[key].real() : fallback;
}

bool is_asymmetric(const Config& loss) {
  return number(loss, "alpha", 0.5) != number(loss, "beta", 0.5);
}
bool is_adjusted(const Config& metric) { return number(metric, "num_regressors", 0) != 0; }
bool smooths_another_axis(const Config& loss) {
  return number(loss, "label_smoothing", 0) != 0 && number(loss, "axis", -1) != -1;
}

// A legacy file names no modules, and users call their own layers "Attention" too.
bool has_keras_scores(const Config& layer) {
  return layer.contains("use_scale") && layer.contains("dropout");
}
bool has_keras_heads(const Config& layer) {
  return layer.contains("attention_axes") || layer.contains("num_key_value_heads");
}
// The op of the same name takes no mask.
bool is_softmax_layer(const Config& config) {
  return config.contains("axis") && config.contains("trainable");
}

// tf_keras has an option of its own for the choice between "add" and "replace".
Edit robust_masking(std::string_view class_name) {
  return objects(class_name, [=](Config& config) {
    if (config.erase(robust_masking_key(class_name)) == Config(true))
      config.set("mask_mode", "replace");
  });
}

// Keras 3.0 to 3.15: the `training` flag of `fit` or `predict` overrides that of a call. Most flags
// in such files are only the layers' defaults, which Keras recorded: true for augmentation, false
// for the others.
void training_flags_are_defaults(ModelConfigs& configs) {
  for_each_call(configs.architecture, [](Config&, Config& node, Config& rules) {
    if (!node.get("kwargs").contains("training") || rules.contains("default_training")) return;
    if (entry(node, "kwargs").erase("training") == Config(true))
      rules.set("default_training", true);
  });
}

// Keras 3.16: the `training` flag of a call wins, and stays in force after the call. So after
// `base(x, training=False)` the dropout of a new head is off too.
void training_flags_persist(ModelConfigs& configs) {
  for_each_call(configs.architecture, [](Config& layer, Config&, Config& rules) {
    const auto has_flag = [](const Config& node) {
      return node.get("kwargs").contains("training");
    };
    if (any_within(layer, has_flag)) rules.set("training_persists", true);
  });
}

// A row of the table: the releases that differ from cornu, and the edit that makes this explicit.
struct Difference {
  std::vector<ReleaseRange> releases;
  Edit edit;
};

const std::vector<Difference>& differences() {
  constexpr std::string_view kMerges = "Add Average Concatenate Maximum Minimum Multiply Subtract";
  constexpr std::string_view kMultiHead =
      "MultiHeadAttention GroupQueryAttention GroupedQueryAttention";
  static const std::vector<Difference> table = {
      // Training flags
      {{keras({3}, {3, 16})}, training_flags_are_defaults},
      {{keras({3, 16})}, training_flags_persist},

      // Masks
      {{keras({1}, {3, 4}), tf_keras({1})}, rule(kMerges, "intersects_masks")},
      {{keras({3})}, rule(kRecurrentLayers, "ignores_mask", is_given_only_a_state)},
      {{keras({3, 8})}, rule("MultiHeadAttention", "consumes_masks")},
      {{keras({3, 16})}, rule(kRecurrentLayers, "drops_mask", gives_sequences)},
      {{keras({3, 16})}, rule("TimeDistributed", "drops_mask")},
      {{keras({1}, {3, 16}), tf_keras({1})},
       option("Attention AdditiveAttention", "mask_mode", "add", has_keras_scores)},
      {{keras({1}, {3, 10}), tf_keras({1})},
       option(kMultiHead, "mask_mode", "add", has_keras_heads)},
      {{keras({1}, {3, 10}), tf_keras({1})},
       option("Softmax", "mask_mode", "add", is_softmax_layer)},
      {{keras({2, 4}, {3})}, robust_masking("Softmax")},
      {{keras({2, 4}, {3})}, robust_masking("MultiHeadAttention")},

      // Recurrent layers
      {{keras({1}, {2, 4}), tf_keras({1}, {1, 13})},
       rule("Bidirectional", "repeats_masked_output", gives_sequences)},
      {{keras({1}, {2, 2, 5}), tf_keras({1}, {1, 13})},
       rule(kRecurrentLayers, "starts_output_from_state", loops_from_a_state)},
      {{keras({2, 4}, {3}), tf_keras({2, 1})},
       rule(kRecurrentLayers, "resumes_state", is_stateful_and_given_a_state)},

      // Formulas
      {{keras({1}, {3}), tf_keras({1})}, activation("hard_sigmoid", kOldHardSigmoid)},
      {{keras({1}, {2, 4}), tf_keras({1}, {1, 15})},
       replace_value("UpSampling2D", "interpolation", "bilinear", "asymmetric_bilinear")},
      {{keras({3}, {3, 16})}, activation("sparsemax", kOldSparsemax)},
      {{keras({3}, {3, 16})}, option("Sparsemax", "running_sums", true)},
      // The op stores its method, but does not pass it on.
      {{keras({3})}, option("Quantile", "method", "linear")},
      {{keras({3, 8})}, option("RandomCrop", "resize_at_inference", false)},
      // No layer has this option, so it is refused by name.
      {{keras({3, 6}, {3, 8})}, option("RandomCrop", "crop_off_centre_at_inference", true)},

      // Losses and metrics
      {{keras({1}, {2, 4}), tf_keras({1}, {2, 2})}, choose_metrics_by_loss},
      {{keras({2, 4}, {3})}, replace_value("AUC", "curve", "PR_GAIN", "PRGAIN")},
      {{keras({3}, {3, 16})}, option("Tversky tversky", "swap_alpha_beta", true, is_asymmetric)},
      {{keras({1}, {3, 16})}, option("R2Score", "count_elements", true, is_adjusted)},
      {{keras({3}, {3, 16})},
       option("CategoricalCrossentropy categorical_crossentropy", "smooth_by_last_axis", true,
              smooths_another_axis)},
      {{keras({1}, {3, 16})},
       option("CategoricalFocalCrossentropy categorical_focal_crossentropy", "smooth_by_last_axis",
              true, smooths_another_axis)},
  };
  return table;
}

}  // namespace

void make_explicit(ModelConfigs& configs, const Release& writer) {
  const auto includes_writer = [&](const ReleaseRange& range) {
    return range.lineage == writer.lineage && range.first <= writer.version &&
           writer.version < range.end;
  };
  for (const auto& [releases, edit] : differences()) {
    if (std::ranges::any_of(releases, includes_writer)) edit(configs);
  }
}

}  // namespace cornu::detail::saving

#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "cornu/framework/config.h"
#include "cornu/framework/error.h"
#include "cornu/framework/support/function_ref.h"

// Small edits of configs, for the translations between dialects.

namespace cornu::detail::saving {

/// The layers that take an initial state.
inline constexpr std::string_view kRecurrentLayers =
    "RNN SimpleRNN LSTM GRU ConvLSTM1D ConvLSTM2D ConvLSTM3D Bidirectional";

/// The options that hold an activation.
inline constexpr const char* kActivationKeys[] = {"activation", "recurrent_activation"};

/// The name of the activation that Keras 1 and 2 called "hard_sigmoid".
inline constexpr std::string_view kOldHardSigmoid = "keras2_hard_sigmoid";

/// The name of the activation that Keras called "sparsemax" before 3.16.
inline constexpr std::string_view kOldSparsemax = "running_sum_sparsemax";

/// The options that choose between the formulas of two releases of Keras, and that neither has.
inline constexpr std::string_view kFormulaOptions =
    "mask_mode running_sums swap_alpha_beta smooth_by_last_axis count_elements";

/// tf_keras's option for the `mask_mode` "replace" in a layer of this class.
inline std::string_view robust_masking_key(std::string_view class_name) {
  return class_name == "Softmax" ? "robust_masking" : "softmax_robust_masking";
}

/// `{class_name, config}`: how Keras describes an object.
Config object_config(std::string_view class_name, Config config);

/// The class that `value` describes an object of; empty if it is no such description.
std::string class_of(const Config& value);

/// A layer as messages name it: `Dense "head"`.
std::string describe_layer(const Config& layer);

/// The entry under `key`. Throws `NotFoundError` if it is absent.
Config& entry(Config& dict, std::string_view key);

/// Visits the items of a list or the values of a dictionary.
void for_each_child(Config& value, FunctionRef<void(Config&)> visit);

/// Visits every object within `value`, the inner ones first, but no arguments of a graph's nodes.
void for_each_object(Config& value, FunctionRef<void(Config&)> visit);

/// Whether `holds` is true of `value` or of anything within it.
bool any_within(const Config& value, FunctionRef<bool(const Config&)> holds);

/// Moves an entry, if there is one, to another key.
void rename(Config& dict, std::string_view from, std::string_view to);

/// Removes an entry if it is null or equals `value`. Says whether it is absent now.
bool erase_if_equal(Config& dict, std::string_view key, const Config& value);

/// Whether `word` is among the space-separated `words`.
bool is_among(std::string_view word, std::string_view words);

/// Visits each of the space-separated `words`.
void for_each_word(std::string_view words, FunctionRef<void(std::string_view)> visit);

/// Whether `value` starts with `[layer, node, tensor]`: a reference to a tensor in a graph.
bool is_reference(const Config& value);

/// Visits each such reference in a structure of lists and dictionaries.
void for_each_reference(Config& value, FunctionRef<void(Config&)> visit);

/// Keras 3's argument of a node for the tensor that `reference` names.
Config tensor_argument(const Config& reference);

/// Visits each call of each layer in every network within `architecture`. `visit` gets the layer's
/// entry, the call's node (null in a sequential model) and the call's rules, and may edit all
/// three. Rules that stay empty are not written.
void for_each_call(Config& architecture,
                   FunctionRef<void(Config& layer, Config& node, Config& rules)> visit);

/// Whether a layer within `architecture` makes a mask.
bool makes_masks(const Config& architecture);

/// Whether `layer` is an operation such as `x + y`, in Keras 3's dialect.
bool is_operation(const Config& layer);

}  // namespace cornu::detail::saving

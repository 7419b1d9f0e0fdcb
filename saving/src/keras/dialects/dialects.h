#pragma once

#include <string>
#include <vector>

#include "cornu/saving/internal/model_file.h"
#include "keras/dialects/release.h"

// The only place that knows how each release of Keras describes a model, and what it means by it.

namespace cornu::detail::saving {

/// Rewrites the configs of `file` in the dialect of Keras 3. `version` is the writer's, or empty.
void upgrade(ModelFile& file, const std::string& version);

/// What a dialect cannot express, one line for each layer or option.
using Problems = std::vector<std::string>;

/// Turns what `writer` computes differently from cornu into explicit options and call rules.
void make_explicit(ModelConfigs& configs, const Release& writer);

/// Lowers the options that `reader` lacks to equivalent layers or options that it has. Each
/// rewritten object keeps its original under a key that Keras ignores.
void lower_for_reader(ModelConfigs& configs, const Release& reader, Problems& problems);

/// Whether `layer` stands for a `Lambda`. Its calls are numbered as a layer's, even if it is a
/// model.
bool is_lowered_lambda(const Config& layer);

/// Puts those originals back, in an architecture or a compile config.
void undo_lowering(Config& config);

/// Lists, for a message, the layers that two versions of an architecture compute differently.
std::string layers_that_differ(const Config& one, const Config& other);

/// Warns of the places at which `reader` will not follow this model's formulas or call rules.
void warn_of_incompatibilities(const std::string& path, const ModelConfigs& configs,
                               const Release& reader);

/// Keeps Keras 3.15 from adding ops for masks, which would give it another order of layers than
/// 3.16 has.
void keep_mask_ops_out(Config& architecture);

/// Works around what Keras 3 cannot read from a legacy file.
void adapt_to_legacy_keras3(Config& architecture);

/// Numbers the calls of a layer that several models share so that Keras 3 finds them in a `.keras`
/// file, wherever a model calls that layer once.
void refer_to_latest_shared_calls(Config& architecture);

/// Rewrites an architecture in the dialect of Keras 2.
void downgrade(Config& architecture, Problems& problems);

/// The compile config as legacy files hold it, for Keras 2 or 3.
Config training_config(const ModelConfigs& configs, bool for_keras2, Problems& problems);

// Steps of the functions above.

/// Gives a layer of Keras 1 the class and options that it had in Keras 2.
void upgrade_keras1_layer(Config& layer, ModelFile& file);

/// Rewrites the nodes, inputs and outputs of a functional model of Keras 1 or 2.
void upgrade_graph(Config& graph);

/// Whether `layer` is one of Keras 2's wrappers of a TensorFlow function.
bool wraps_function(const Config& layer);

/// Turns such a layer, or one from `add_loss` or `add_metric`, into an operation, if cornu has one
/// for it. Its nodes must be in Keras 3's form already.
void upgrade_operation(Config& layer);

/// Rewrites the call `node` of a layer that holds a node of TensorFlow's graph, as TensorFlow saved
/// before 2.4, as the call of a function. Returns that function's name.
std::string graph_node_to_function(const Config& config, Config& node);

/// Whether `layer` is an operation that has no equivalent in Keras 3, such as `tf.shape`.
bool is_tensorflow_operation(const Config& layer);

/// Turns an operation of Keras 3 into Keras 2's wrapper. Returns false if there is no equivalent.
bool downgrade_operation(Config& layer);

/// Rewrites a compile config or a legacy training config, given the upgraded architecture.
void upgrade_compile_config(Config& compile, const Config& architecture, bool before_keras3);

/// Makes "accuracy" and "crossentropy" binary for the outputs whose loss is the binary one.
void choose_metrics_by_loss(ModelConfigs& configs);

}  // namespace cornu::detail::saving

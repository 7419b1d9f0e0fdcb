#pragma once

#include <string>
#include <vector>

#include "cornu/saving/internal/model_file.h"

// The only place that knows how Keras 1 and 2 describe a model.

namespace cornu::detail::saving {

/// Rewrites the configs of `file` in the dialect of Keras 3. `version` is the writer's, or empty.
void upgrade(ModelFile& file, const std::string& version);

/// What a dialect cannot say, one line for each layer or option.
using Problems = std::vector<std::string>;

/// Finds what an architecture has from Keras 2 that Keras 3 lacks.
void check_for_keras3(Config architecture, Problems& problems);

/// Replaces the ellipses in indices, which Keras 3 cannot read from a legacy file.
void simplify_for_legacy_keras3(Config& architecture);

/// Rewrites an architecture in the dialect of Keras 2.
void downgrade(Config& architecture, Problems& problems);

/// A compile config as legacy files hold it, for Keras 2 or 3.
Config training_config(Config compile, bool for_keras2, Problems& problems);

// The parts of these.

/// Gives a layer of Keras 1 the class and options that it had in Keras 2.
void upgrade_keras1_layer(Config& layer, ModelFile& file);

/// Rewrites the nodes, inputs and outputs of a functional model of Keras 1 or 2.
void upgrade_graph(Config& graph);

/// Whether `layer` is one of Keras 2's wrappers of a TensorFlow function.
bool wraps_function(const Config& layer);

/// Turns such a layer, whose nodes are in Keras 3's form already, into Keras 3's operation if there
/// is one.
void upgrade_operation(Config& layer);

/// The inverse, if there is one. Says whether there is.
bool downgrade_operation(Config& layer);

/// Rewrites a compile config or a legacy training config, given the upgraded architecture.
void upgrade_compile_config(Config& compile, const Config& architecture, bool before_keras3);

/// Warns if Keras 3 would pass the masks of this architecture on by other rules than its own.
void warn_of_other_mask_rules(Config architecture, const std::string& path);

}  // namespace cornu::detail::saving

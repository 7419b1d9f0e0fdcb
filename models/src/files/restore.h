#pragma once

#include <cstdint>
#include <string>

#include "cornu/models/model.h"
#include "cornu/saving/internal/model_file.h"

namespace cornu::detail::saving {

/// Where a model's optimizer comes from, which decides what state must fit it.
enum class OptimizerOrigin : std::uint8_t {
  same_file,  ///< The state is its own, so all of it must fit.
  elsewhere,  ///< It may have been chosen for another run, to which the state does not apply.
};

/// Gives `model` the weights in `file` once it is built, and its optimizer the state. Throws
/// `FileError`, and changes nothing, if the weights do not fit. State that the optimizer should
/// take but cannot goes to `block_training`.
///
/// A weight that cannot be read leaves its variable without a value, so call `read_all` first
/// unless the model is then discarded.
void restore(ModelFile& file, const Model& model, LayerMatching matching, OptimizerOrigin origin);

/// Makes training and saving throw, because the optimizer could not take a file's state and either
/// would lose it. `cause` names the file.
void block_training(Optimizer& optimizer, const std::string& cause);

}  // namespace cornu::detail::saving

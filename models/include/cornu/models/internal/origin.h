#pragma once

#include "cornu/models/model.h"

namespace cornu::detail {

/// Whether the model's weights came from a file that Keras wrote. Training, saving and loading
/// keep that. Such a model expects its pictures as Keras reads them.
bool comes_from_keras(const Model& model);

}  // namespace cornu::detail

#pragma once

#include "cornu/layers/layer.h"
#include "cornu/saving/internal/model_file.h"

namespace cornu::detail::saving {

/// Makes the layers of `file`'s architecture so that a layer which several models share is one
/// object, even if the file does not record that. Sharing is inferred from `saved`, the weights of
/// that architecture. `make` makes the layers, and runs again after sharing has been recorded in
/// `file`.
Ref<Layer> make_with_shared_layers(ModelFile& file, const SavedWeights& saved,
                                   FunctionRef<Ref<Layer>()> make);

}  // namespace cornu::detail::saving

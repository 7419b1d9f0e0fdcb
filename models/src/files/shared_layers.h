#pragma once

#include "cornu/layers/layer.h"
#include "cornu/saving/internal/model_file.h"

namespace cornu::detail::saving {

/// The layers of `file`'s architecture, in which a layer that several of its models share is one
/// object even if the file does not say so. `saved` are weights of that architecture, and are the
/// evidence. `make` makes the layers; it runs again after sharing has been marked in `file`.
Ref<Layer> make_with_shared_layers(ModelFile& file, const SavedWeights& saved,
                                   FunctionRef<Ref<Layer>()> make);

}  // namespace cornu::detail::saving

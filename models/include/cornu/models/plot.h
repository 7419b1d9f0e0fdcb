#pragma once

#include <string>

#include "cornu/layers/layer.h"

namespace cornu {

/// Draws a model as an SVG document, like Keras's `plot_model`: a box for each step of a `Network`
/// with its shape and number of weights, and arrows from top to bottom. Any other layer's
/// connections are hidden in its `call`, so the layers that it holds are drawn without arrows.
///
///     std::ofstream("model.svg") << to_svg(*model.layer());
std::string to_svg(const Layer& model);

}  // namespace cornu

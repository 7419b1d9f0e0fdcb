#pragma once

#include <vector>

#include "cornu/layers/registry.h"

namespace cornu {

/// Options of `RevBlock`.
struct RevBlockOptions {
  std::vector<Ref<Layer>> f = {};  ///< For each stage, the layer that is added to the first half.
  std::vector<Ref<Layer>> g = {};  ///< For each stage, the layer that is added to the second half.
};
CORNU_FIELDS(RevBlockOptions, f, g)

/// A stack of reversible residual stages, each `y1 = x1 + f(x2); y2 = x2 + g(y1)`.
///
/// Input and output: the list `{x1, x2}`. The gradient rebuilds each stage's inputs from its
/// outputs, so the memory for activations does not grow with the number of stages. The layers are
/// traced, eagerly too, and cannot `add_loss`.
///
///     auto deep = make<RevBlock>({.f = {f1, f2}, .g = {g1, g2}});
///     Tree halves = deep({x1, x2});
class RevBlock : public Layer {
 public:
  using Options = RevBlockOptions;  ///< The first argument of `make`.

  /// Throws `ValueError` unless `f` and `g` have the same length.
  explicit RevBlock(const Options& options, const LayerOptions& common = {});

  /// Its layers. Keras lacks this class, so a file holds one only after `register_layer`.
  const Options& options() const { return options_; }

 private:
  Tree call(const Tree& halves) override;

  Options options_;
};

}  // namespace cornu

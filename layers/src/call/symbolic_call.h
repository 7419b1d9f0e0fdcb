#pragma once

#include "core/call_rules.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/layers/layer.h"

namespace cornu::detail {

/// The inputs of a call and its keyword arguments, the mask among them, as a list of those two.
Tree bundle(const Tree& inputs, const CallOptions& options);

/// The keyword arguments in the second item of such a list.
CallOptions unbundle_options(const Tree& bundled);

/// A call of a layer on symbolic tensors: the `attrs` of an `Origin` that has no op.
struct LayerStep {
  Ref<Layer> layer = {};
  Tree arguments = {};  ///< The structure of the call's `bundle`, whose tensors the origin holds.
  Tree results = {};    ///< The structure, shapes and dtypes of its outputs.
  std::optional<bool> training = {};
  CallSite site = {"", 0};  ///< Line 0 is no line.
  CallRules rules = {};

  bool operator==(const LayerStep& other) const { return this == &other; }
};

}  // namespace cornu::detail

#pragma once

#include "call/call_rules.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/layers/layer.h"

namespace cornu::detail {

/// The record of a layer's call on symbolic tensors, from which a `Network` repeats the call. It is
/// the `attrs` of the outputs' `Origin`, which has no op.
struct SymbolicCall {
  Ref<Layer> layer = {};
  /// From `pack_arguments`, with placeholders for the origin's inputs. Nothing for an `InputLayer`.
  Tree arguments = {};
  Tree results = {};                  ///< Placeholders for the outputs.
  std::optional<bool> training = {};  ///< The flag that this call was given, if any.
  CallSite site = {"", 0};            ///< Line 0 means that it is unknown.
  CallRules rules = {};

  bool operator==(const SymbolicCall& other) const { return this == &other; }
};

/// The call that `origin` records; null if it is an op or a placeholder.
inline const SymbolicCall* call_of(const Origin& origin) {
  return origin.op == nullptr ? origin.attrs.get_if<SymbolicCall>() : nullptr;
}

/// Whether `origin` is that of an `input`.
inline bool is_input(const Origin& origin) {
  const SymbolicCall* call = call_of(origin);
  return call != nullptr && call->arguments.is_none();
}

}  // namespace cornu::detail

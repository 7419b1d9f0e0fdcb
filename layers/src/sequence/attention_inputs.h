#pragma once

#include "cornu/framework/tree.h"

namespace cornu::detail {

/// The inputs of an attention layer.
struct AttentionInputs {
  /// From {query, value} or {query, value, key}.
  explicit AttentionInputs(const Tree& inputs) {
    if (!inputs.is_list() || inputs.size() < 2 || inputs.size() > 3 || !inputs[0].is_tensor() ||
        !inputs[1].is_tensor()) {
      throw TypeError("expected {query, value} or {query, value, key}, but got ", describe(inputs),
                      ". For self-attention, pass {x, x}.");
    }
    query = inputs[0];
    value = inputs[1];
    key = inputs.size() == 3 && !inputs[2].is_none() ? inputs[2] : inputs[1];
  }

  Tensor query;
  Tensor value;
  Tensor key;
};

/// Whether a named argument was given, and true.
inline bool is_set(const Tree& argument) {
  return !argument.is_none() && argument.scalar().real() != 0;
}

/// The masks of an attention layer's outputs. The result has the query's, and the scores have none.
inline Tree attention_output_mask(const Tree& mask, bool with_scores) {
  const Tree own = mask.is_list() && mask.size() > 0 ? mask[0] : Tree();
  return with_scores ? Tree{own, Tree()} : own;
}

}  // namespace cornu::detail

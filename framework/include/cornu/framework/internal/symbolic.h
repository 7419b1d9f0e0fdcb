#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The step that made symbolic tensors in the functional style: an input, an op or a layer's call.
/// A Network walks these back from its outputs once, and keeps its own flat list of steps.
struct Origin {
  ~Origin();

  const Op* op = nullptr;      ///< Null for an input or a layer, which `attrs` then describe.
  Attrs attrs;                 ///< The op's settings, or whatever the producer needs to call again.
  std::vector<Tensor> inputs;  ///< Symbolic tensors and constants.
  std::uint64_t serial = 0;    ///< Grows with time, so sorting by it gives a valid order.
};

/// Whether `tensor` is defined and symbolic.
bool is_symbolic(const Tensor& tensor);

/// Records a step and returns its symbolic results. `TensorBody::origin` and `value` lead back.
std::vector<Tensor> record_symbolic(const Op* op, Attrs attrs, Inputs inputs,
                                    std::span<const TensorSpec> results);

/// The shapes and dtypes of what `body` returns for `inputs`, some of whose sizes may be unknown.
///
/// Nothing is computed and no variable changes. `body` is traced with a stand-in for each input,
/// and if sizes are unknown, twice with different stand-in sizes: a size that differs between the
/// two results is unknown. So shape rules and users' layers only ever see known shapes.
std::vector<TensorSpec> infer_specs(std::span<const TensorSpec> inputs,
                                    FunctionRef<std::vector<Tensor>(Inputs)> body);

}  // namespace cornu::detail

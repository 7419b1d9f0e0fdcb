#pragma once

#include <cstdint>
#include <vector>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The node that made a symbolic tensor in Keras's functional style: an input, an op or a layer's
/// call. A `Network` walks these back from its outputs once, and keeps its own flat list.
struct Origin {
  ~Origin();

  const Op* op = nullptr;      ///< Null for an input or a layer, which `attrs` then describe.
  Attrs attrs;                 ///< The op's settings, or whatever the producer needs to call again.
  std::vector<Tensor> inputs;  ///< Symbolic tensors and constants.
  std::uint64_t serial = 0;    ///< Grows with time, so sorting by it gives a valid order.
};

/// Whether `tensor` is defined and symbolic.
bool is_symbolic(const Tensor& tensor);

/// Makes an `Origin` and returns its symbolic results, which point to it by `TensorBody::origin`.
std::vector<Tensor> record_symbolic(const Op* op, Attrs attrs, Inputs inputs,
                                    std::span<const TensorSpec> results);

/// Shape inference for any code: the shapes and dtypes that `body` returns for `inputs`, some of
/// whose sizes may be unknown. Nothing is computed and no variable changes.
///
/// `body` is traced on placeholders. If sizes are unknown it is traced twice, with different
/// numbers in their place, and a size that differs between the results is unknown. So shape rules
/// and users' layers only ever see known shapes.
std::vector<TensorSpec> infer_specs(std::span<const TensorSpec> inputs,
                                    FunctionRef<std::vector<Tensor>(Inputs)> body);

}  // namespace cornu::detail

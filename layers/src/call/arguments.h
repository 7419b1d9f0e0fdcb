#pragma once

#include "cornu/layers/layer.h"

namespace cornu::detail {

class CallContext;

/// All the tensors of a call in one tree: the list of `inputs` and a dictionary of the keyword
/// arguments, among which is the "mask".
Tree pack_arguments(const Tree& inputs, const CallOptions& options);

/// The options in a result of `pack_arguments`. They have no training flag.
CallOptions unpack_options(const Tree& packed);

/// Whether any tensor of a call is symbolic.
bool has_symbolic_argument(const Tree& inputs, const CallOptions& options);

/// The inputs as `Layer::call` takes them: `given` and those passed by keyword, in the compute
/// dtype. Throws for a keyword that the layer does not take.
Tree gather_inputs(const CallContext& call, const Tree& given);

}  // namespace cornu::detail

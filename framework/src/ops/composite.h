#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cornu/framework/internal/op.h"

// Functions that pick their primitive ops by looking at sizes. A symbolic tensor may not know its
// sizes yet, so there the whole function is recorded as one step, to run when they are known.

namespace cornu::detail {

using CompositeBody = std::function<std::vector<Tensor>(Inputs)>;

/// Whether some input is symbolic.
bool any_symbolic(Inputs inputs);

/// Records `body` as a step of the functional style. `name` must be a literal.
std::vector<Tensor> record_composite(std::string_view name, Inputs inputs, CompositeBody body);

/// Makes the message of `error` begin with `name`, unless it does.
void name_error(Error& error, std::string_view name);

/// `body(inputs)`, now or once the sizes are known. `body` must capture by value.
template <typename Body>
auto compose_all(std::string_view name, Inputs inputs, const Body& body) -> decltype(body(inputs)) {
  try {
    if (!any_symbolic(inputs)) return body(inputs);
    if constexpr (std::same_as<decltype(body(inputs)), Tensor>) {
      return record_composite(name, inputs, [body](Inputs in) { return std::vector{body(in)}; })[0];
    } else {
      return record_composite(name, inputs, body);
    }
  } catch (Error& error) {
    name_error(error, name);
    throw;
  }
}

/// The same for a function of one tensor.
template <typename Body>
auto compose(std::string_view name, const Tensor& x, Body body) {
  return compose_all(name, {&x, 1}, [body = std::move(body)](Inputs in) { return body(in[0]); });
}

}  // namespace cornu::detail

#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cornu/framework/internal/function_call.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/indexing.h"

// A composite is a public function that has no kernel or rule of its own, but is written in other
// ops. Many choose those by looking at sizes. A symbolic tensor may not know its sizes yet, so
// there `compose` records the whole function as one step, to run when they are known.

namespace cornu::detail {

/// A composite's code, on tensors of known sizes.
using CompositeBody = std::function<std::vector<Tensor>(Inputs)>;

/// The op of a recorded composite. It only decomposes, by running the body.
extern const Op kComposite;

/// Whether some input is symbolic.
bool any_symbolic(Inputs inputs);

/// @name An argument as a setting of a `FunctionCall`
/// @{
inline Config setting_of(Config value) { return value; }
inline Config setting_of(std::integral auto value) { return value; }
Config setting_of(Scalar value);
Config setting_of(const Ints& values);
Config setting_of(const PadWidths& widths);
Config setting_of(const Slice& slice);
Config setting_of(const std::vector<Slice>& slices);
Config setting_of(const Axes& axes, const Shape& input);
Config setting_of(const auto& value, const Shape& /*input*/) { return setting_of(value); }
/// @}

/// Records `body` as a step of the functional style. The call's name must be a literal.
std::vector<Tensor> record_composite(FunctionCall call, Inputs inputs, CompositeBody body);

/// Makes the message of `error` begin with `name`, unless it does.
void name_error(Error& error, std::string_view name);

/// Runs `body(inputs)` now or, if an input is symbolic, once the sizes are known. So `body` must
/// capture by value. `settings` are the function's other arguments, which a model file stores.
/// Errors begin with `name`.
template <typename Body, typename... Settings>
auto compose_all(std::string_view name, Inputs inputs, const Body& body,
                 const Settings&... settings) -> decltype(body(inputs)) {
  try {
    if (!any_symbolic(inputs)) return body(inputs);
    const FunctionCall call{name, {setting_of(settings, inputs[0].shape())...}};
    if constexpr (std::same_as<decltype(body(inputs)), Tensor>) {
      return record_composite(call, inputs, [body](Inputs in) { return std::vector{body(in)}; })[0];
    } else {
      return record_composite(call, inputs, body);
    }
  } catch (Error& error) {
    name_error(error, name);
    throw;
  }
}

/// The same for a function of one tensor.
template <typename Body, typename... Settings>
auto compose(std::string_view name, const Tensor& x, Body body, const Settings&... settings) {
  return compose_all(
      name, {&x, 1}, [body = std::move(body)](Inputs in) { return body(in[0]); }, settings...);
}

}  // namespace cornu::detail

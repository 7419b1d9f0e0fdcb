#include "call/arguments.h"

#include <algorithm>

#include "call/call_context.h"
#include "core/trees.h"
#include "cornu/framework/internal/registry.h"
#include "cornu/framework/internal/symbolic.h"

namespace cornu::detail {
namespace {

void refuse_unknown_keywords(const LayerTraits& traits, const CallOptions& options) {
  for (const auto& [name, value] : options.arguments) {
    if (value.is_none() || std::ranges::count(traits.input_names, name) > 0) continue;
    if (std::ranges::count(traits.argument_names, name) > 0) continue;
    throw UnsupportedError("it takes no argument named \"", name, "\".",
                           suggestion(name, traits.argument_names));
  }
}

/// The list of the `positional` inputs and those passed by keyword, in the order of `input_names`.
Tree with_keyword_inputs(const CallContext& call, const Tree& positional) {
  const std::vector<std::string>& names = call.state.traits.input_names;
  std::vector<Tree> items;
  if (positional.is_list()) items.assign(positional.items().begin(), positional.items().end());
  if (!positional.is_list() && !positional.is_none()) items.push_back(positional);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Tree& named = call.argument(names[i]);
    if (named.is_none()) continue;
    if (i < items.size()) throw ValueError('"', names[i], "\" was passed twice");
    items.resize(i);
    items.push_back(named);
  }
  return items;
}

Tree cast_floating_inputs(const Tree& inputs, DType dtype) {
  return inputs.map([&](const Tensor& x) {
    if (!is_floating(x.dtype()) || x.dtype() == dtype) return x;
    return is_symbolic(x) ? placeholder({x.shape(), dtype}) : cast_with_mask(x, dtype);
  });
}

}  // namespace

Tree pack_arguments(const Tree& inputs, const CallOptions& options) {
  std::vector<std::pair<std::string, Tree>> keywords = options.arguments;
  if (!options.mask.is_none()) keywords.emplace_back("mask", options.mask);
  return {inputs, Tree::dict(keywords)};
}

CallOptions unpack_options(const Tree& packed) {
  CallOptions options;
  const Tree& keywords = packed[1];
  for (const std::string& key : keywords.keys()) {
    if (key == "mask") {
      options.mask = keywords[key];
    } else {
      options.arguments.emplace_back(key, keywords[key]);
    }
  }
  return options;
}

bool has_symbolic_argument(const Tree& inputs, const CallOptions& options) {
  bool found = false;
  const auto look = [&](const Tensor& tensor) { found = found || is_symbolic(tensor); };
  inputs.for_each(look);
  options.mask.for_each(look);
  for (const auto& argument : options.arguments) argument.second.for_each(look);
  return found;
}

Tree gather_inputs(const CallContext& call, const Tree& given) {
  const LayerTraits& traits = call.state.traits;
  refuse_unknown_keywords(traits, *call.options);
  const Tree inputs = traits.input_names.empty() ? given : with_keyword_inputs(call, given);
  const DType dtype = call.state.policy.compute_dtype();
  return traits.autocast && is_floating(dtype) ? cast_floating_inputs(inputs, dtype) : inputs;
}

}  // namespace cornu::detail

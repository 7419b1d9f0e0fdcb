#include "cornu/framework/host_function.h"

#include <algorithm>

#include "control/host_function.h"
#include "control/lists.h"
#include "cornu/framework/internal/shard.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/tree.h"
#include "ops/vmap_rule.h"

namespace cornu {
namespace detail {
namespace {

struct HostCall {
  HostCode code;
  std::vector<TensorSpec> outputs;
  HostGradient gradient;
  bool takes_batches = false;  // Whether vmap may pass a whole batch to one call.
};

using HostCallPointer = std::shared_ptr<const HostCall>;

List checked(const List& results, std::span<const TensorSpec> expected) {
  const auto fits = [](const Tensor& result, const TensorSpec& spec) {
    return result.defined() && result.spec() == spec;
  };
  if (std::ranges::equal(results, expected, fits)) return results;
  std::string promised;
  for (const TensorSpec& spec : expected) promised += concat(promised.empty() ? "" : ", ", spec);
  throw TypeError("the code must return [", promised, "], but returned ", describe(results), ".");
}

Tensors host_function_vjp(const Call& call, Inputs cotangents, const Flags& wanted) {
  const HostGradient& gradient = call.attrs.as<HostCallPointer>()->gradient;
  if (!gradient) {
    throw UsageError(
        "host_function: a gradient is asked for, but it was given none. Give it one, or ",
        "pass its inputs through stop_gradient.");
  }
  const auto code = [gradient, wanted](const List& operands) {
    const auto middle = operands.begin() + std::ssize(wanted);
    const List inputs(operands.begin(), middle);
    const List results = gradient(inputs, {middle, operands.end()});
    if (results.size() != inputs.size()) {
      throw TypeError("the gradient must return ", inputs.size(),
                      " tensors, one for each input, but ", "returned ", results.size(), ".");
    }
    return chosen(zero_filled(results, inputs), wanted);
  };
  const List operands = joined({call.inputs, zero_filled(cotangents, call.outputs)});
  return as_outputs(
      spread(host_function(code, operands, specs_of(chosen(call.inputs, wanted))), wanted));
}

}  // namespace

const Op kHostFunction = {
    .name = "host_function",
    .traits = kEffect | kAnyDType,
    .infer =
        [](Inputs, const Attrs& attrs) {
          const std::vector<TensorSpec>& specs = attrs.as<HostCallPointer>()->outputs;
          return Specs(specs.begin(), specs.end());
        },
    .vjp = host_function_vjp,
    .vmap =
        [](Inputs inputs, const Flags& batched, const Attrs& attrs) {
          return attrs.as<HostCallPointer>()->takes_batches
                     ? apply_all(kHostFunction, inputs, attrs)
                     : apply_to_each(kHostFunction, inputs, batched, attrs);
        },
};

void check_on_host(HostCode code, const Tensor& input) {
  const auto call = std::make_shared<const HostCall>(HostCall{std::move(code), {}, {}, true});
  apply_all(kHostFunction, {&input, 1}, call);
}

Kernel bind_host_function(const Signature& signature, Backend& backend) {
  const auto run = [&backend, call = signature.attrs.as<HostCallPointer>(),
                    specs = std::vector(signature.inputs.begin(), signature.inputs.end())](
                       const Buffers& buffers) {
    const Frame unobserved;
    const ShardScope no_part_of_a_step;
    const DeviceScope on_the_host{Device()};
    // Copies, since the code may keep them and the plan reuses its memory.
    List inputs;
    for (std::size_t i = 0; i < specs.size(); ++i) {
      inputs.push_back(Tensor::written_by(specs[i], [&](std::span<std::byte> bytes) {
        backend.copy(bytes.data(), buffers.inputs[i], bytes.size(), Backend::Direction::download);
      }));
    }
    for (std::size_t i = 0; const Tensor& result : checked(call->code(inputs), call->outputs)) {
      const std::span<const std::byte> bytes = result.bytes();
      backend.copy(buffers.outputs[i++], bytes.data(), bytes.size(), Backend::Direction::upload);
    }
  };
  return {.run = run};
}

}  // namespace detail

std::vector<Tensor> host_function(HostCode code, const std::vector<Tensor>& inputs,
                                  const std::vector<TensorSpec>& outputs, HostGradient gradient) {
  if (!code) throw ValueError("host_function: the code is empty.");
  const auto call = std::make_shared<const detail::HostCall>(
      detail::HostCall{std::move(code), outputs, std::move(gradient)});
  return detail::joined({detail::apply_all(detail::kHostFunction, inputs, call)});
}

}  // namespace cornu

// The dispatcher: sends each op to its kernel, to the current trace or to a symbolic graph.

#include <algorithm>

#include "compiler/fallback.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/kernel_hook.h"
#include "cornu/framework/internal/memory.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/internal/tracer.h"
#include "cornu/framework/scope.h"
#include "ops/complex_rule.h"
#include "runtime/binding.h"

namespace cornu::detail {
namespace {

bool follows_variable(const Tensor& tensor) { return TensorBody::of(tensor).follows_variable; }

Specs infer(const Op& op, Inputs inputs, const Attrs& attrs) {
  try {
    for (const Tensor& input : inputs) TensorBody::of(input);
    return op.infer(inputs, attrs);
  } catch (Error& error) {
    error.add_context(op.name);
    throw;
  }
}

void run_kernel(const Op& op, const Kernel& kernel, Backend& backend, Inputs inputs,
                Inputs outputs) {
  Tensors copies;
  SmallVector<void*, 8> addresses;
  for (const Tensor& input : inputs) {
    const bool is_there = &Backend::of(input.device()) == &backend;
    if (!is_there) copies.push_back(placed_on(backend, input));
    addresses.push_back(address_of(is_there ? input : copies.back()));
  }
  for (const Tensor& output : outputs) addresses.push_back(address_of(output));
  const Memory scratch(backend, kernel.scratch_bytes);
  const base::FlushDenormals flush;
  const Buffers buffers{addresses.data(), addresses.data() + inputs.size(), scratch.data()};
  if (!KernelHook::any()) return kernel.run(buffers);
  const KernelInfo info{.op = &op,
                        .scope = VariableScope::current(),
                        .inputs = specs_of(inputs),
                        .outputs = specs_of(outputs),
                        .flops = kernel.flops,
                        .label = kernel.label};
  KernelHook::run_hooked(info, backend, buffers, [&] { kernel.run(buffers); });
}

Tensors run(const Op& op, Inputs inputs, const Specs& specs, const Attrs& attrs) {
  Tensors outputs;
  if (op.has(kView)) {
    outputs.push_back(alias(inputs[0], specs[0].shape));
    return outputs;
  }
  Backend& backend = backend_for(inputs);
  SmallVector<TensorSpec, 3> input_specs;
  for (const Tensor& input : inputs) input_specs.push_back(input.spec());
  const Signature signature{op, input_specs, specs, attrs};
  const bool is_idle = !has_work(signature);
  const Kernel kernel = is_idle ? Kernel() : kernel_for(signature, backend);
  if (!is_idle && !kernel) {
    const Frame unobserved;
    for (const Tensor& output : apply_fallback(op, inputs, specs, attrs)) {
      outputs.push_back(alias(output, output.shape()));
    }
    return outputs;
  }
  for (const TensorSpec& spec : specs) outputs.push_back(allocate(spec, backend));
  try {
    if (!is_idle) run_kernel(op, kernel, backend, inputs, outputs);
  } catch (Error& error) {
    error.add_context(op.name);
    throw;
  }
  return outputs;
}

Tensors apply_symbolically(const Op& op, Inputs inputs, const Attrs& attrs) {
  const std::vector<TensorSpec> specs = infer_specs(specs_of(inputs), [&](Inputs placeholders) {
    const Tensors outputs = apply_all(op, placeholders, attrs);
    return std::vector<Tensor>(outputs.begin(), outputs.end());
  });
  const std::vector<Tensor> outputs = record_symbolic(&op, attrs, inputs, specs);
  return {outputs.begin(), outputs.end()};
}

}  // namespace

Tensors apply_all(const Op& op, Inputs inputs, const Attrs& attrs) {
  if (std::ranges::any_of(inputs, is_symbolic)) return apply_symbolically(op, inputs, attrs);
  if (needs_complex_rule(op, inputs, attrs)) return apply_complex_rule(op, inputs, attrs);
  const Specs specs = infer(op, inputs, attrs);
  Frame& frame = Frame::current();
  Tensors outputs = frame.tracer() ? frame.tracer()->record(op, inputs, specs, attrs)
                                   : run(op, inputs, specs, attrs);
  if (&op != &kStopGradient && std::ranges::any_of(inputs, follows_variable)) {
    for (const Tensor& output : outputs) TensorBody::of(output).follows_variable = true;
  }
  if (frame.is_observed()) {
    frame.for_each_observer(
        [&](Observer& observer) { observer.observe({op, inputs, outputs, attrs}); });
  }
  return outputs;
}

Tensor apply(const Op& op, std::initializer_list<Tensor> inputs, const Attrs& attrs) {
  return std::move(apply_all(op, {inputs.begin(), inputs.size()}, attrs)[0]);
}

}  // namespace cornu::detail

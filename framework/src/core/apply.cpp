#include <algorithm>

#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/kernels/thread_pool.h"
#include "graph/tracer.h"
#include "runtime/memory.h"

namespace cornu::detail {
namespace {

bool is_half(DType dtype) { return dtype == DType::float16 || dtype == DType::bfloat16; }

Specs infer(const Op& op, Inputs inputs, const Attrs& attrs) {
  try {
    for (const Tensor& input : inputs) TensorBody::of(input);
    return op.infer(inputs, attrs);
  } catch (Error& error) {
    error.add_context(op.name);
    throw;
  }
}

void run_kernel(const Kernel& kernel, Backend& backend, Inputs inputs, Inputs outputs) {
  Tensors copies;
  SmallVector<void*, 8> addresses;
  for (const Tensor& input : inputs) {
    const bool is_there = &Backend::of(input.device()) == &backend;
    if (!is_there) copies.push_back(placed_on(backend, input));
    addresses.push_back(address_of(is_there ? input : copies.back()));
  }
  for (const Tensor& output : outputs) addresses.push_back(address_of(output));
  const Memory scratch(backend, kernel.scratch_bytes);
  const kernels::FlushDenormals flush;
  kernel.run({addresses.data(), addresses.data() + inputs.size(), scratch.data()});
}

Tensors run(const Op& op, Inputs inputs, const Specs& specs, const Attrs& attrs) {
  Tensors outputs;
  if (op.has(kView)) {
    outputs.push_back(alias(inputs[0], specs[0].shape));
    return outputs;
  }
  Backend& backend = backend_for(inputs);
  const bool has_work = op.has(kEffect) || std::ranges::any_of(specs, [](const TensorSpec& spec) {
                          return spec.shape.size() > 0;
                        });
  SmallVector<TensorSpec, 3> input_specs;
  for (const Tensor& input : inputs) input_specs.push_back(input.spec());
  const Kernel kernel = has_work ? backend.bind({op, input_specs, specs, attrs}) : Kernel();
  if (has_work && !kernel) {
    const Frame unobserved;
    for (const Tensor& output : apply_fallback(op, inputs, specs, attrs)) {
      outputs.push_back(alias(output, output.shape()));
    }
    return outputs;
  }
  for (const TensorSpec& spec : specs) outputs.push_back(allocate(spec, backend));
  try {
    if (has_work) run_kernel(kernel, backend, inputs, outputs);
  } catch (Error& error) {
    error.add_context(op.name);
    throw;
  }
  return outputs;
}

Tensors apply_symbolically(const Op& op, Inputs inputs, const Attrs& attrs) {
  const std::vector<TensorSpec> specs = infer_specs(specs_of(inputs), [&](Inputs stand_ins) {
    const Tensors outputs = apply_all(op, stand_ins, attrs);
    return std::vector<Tensor>(outputs.begin(), outputs.end());
  });
  const std::vector<Tensor> outputs = record_symbolic(&op, attrs, inputs, specs);
  return {outputs.begin(), outputs.end()};
}

}  // namespace

Tensors apply_all(const Op& op, Inputs inputs, const Attrs& attrs) {
  if (std::ranges::any_of(inputs, is_symbolic)) return apply_symbolically(op, inputs, attrs);
  const Specs specs = infer(op, inputs, attrs);
  Frame& frame = Frame::current();
  Tensors outputs = frame.tracer() ? frame.tracer()->record(op, inputs, specs, attrs)
                                   : run(op, inputs, specs, attrs);
  if (frame.is_observed()) {
    frame.for_each_observer(
        [&](Observer& observer) { observer.observe({op, inputs, outputs, attrs}); });
  }
  return outputs;
}

Tensor apply(const Op& op, std::initializer_list<Tensor> inputs, const Attrs& attrs) {
  return std::move(apply_all(op, {inputs.begin(), inputs.size()}, attrs)[0]);
}

Tensors apply_fallback(const Op& op, Inputs inputs, std::span<const TensorSpec> outputs,
                       const Attrs& attrs) {
  if (std::ranges::any_of(inputs, is_half, &Tensor::dtype)) {
    Tensors widened;
    for (const Tensor& x : inputs)
      widened.push_back(is_half(x.dtype()) ? cast(x, DType::float32) : x);
    Tensors results = apply_all(op, widened, attrs);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i] = cast(results[i], outputs[i].dtype);
    return results;
  }
  if (op.decompose != nullptr) return op.decompose(inputs, attrs);
  std::string given;
  for (const Tensor& input : inputs) given += concat(given.empty() ? "" : ", ", input.spec());
  throw UnsupportedError(op.name, ": there is no kernel for ", given, ". Cast to float32 first.");
}

}  // namespace cornu::detail

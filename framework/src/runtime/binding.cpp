#include "runtime/binding.h"

#include "compiler/fallback.h"
#include "cornu/framework/internal/custom_call.h"
#include "cornu/framework/internal/memory.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/warn_once.h"

namespace cornu::detail {
namespace {

/// Wraps the CPU's kernel in copies from and to `backend`.
Kernel cpu_fallback_kernel(const Signature& signature, Backend& backend) {
  Kernel on_host = cpu_backend().bind(signature);
  if (!on_host) return {};
  warn_once(concat(signature.op.name, " has no kernel on ", backend.name(),
                   ", so it runs on the CPU, between copies."));
  std::vector<std::size_t> sizes;
  for (const TensorSpec& spec : signature.inputs) sizes.push_back(byte_size(spec));
  for (const TensorSpec& spec : signature.outputs) sizes.push_back(byte_size(spec));
  const auto run = [=, &backend, inputs = signature.inputs.size()](const Buffers& buffers) {
    std::vector<Memory> copies;
    std::vector<void*> addresses;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      addresses.push_back(copies.emplace_back(cpu_backend(), sizes[i]).data());
      if (i < inputs)
        backend.copy(addresses[i], buffers.inputs[i], sizes[i], Backend::Direction::download);
    }
    const Memory scratch(cpu_backend(), on_host.scratch_bytes);
    on_host.run({addresses.data(), addresses.data() + inputs, scratch.data()});
    for (std::size_t i = inputs; i < sizes.size(); ++i) {
      backend.copy(buffers.outputs[i - inputs], addresses[i], sizes[i], Backend::Direction::upload);
    }
  };
  return {.run = run, .flops = on_host.flops, .may_throw = on_host.may_throw};
}

}  // namespace

Kernel kernel_for(const Signature& signature, Backend& backend) {
  const auto* custom = signature.op.has(kEffect) ? signature.attrs.get_if<CustomCall>() : nullptr;
  if (custom != nullptr) return custom->bind(signature, backend);
  Kernel kernel = backend.bind(signature);
  if (!kernel) kernel = bind_control(signature, backend);
  if (!kernel && &backend != &cpu_backend() && !has_fallback(signature)) {
    kernel = cpu_fallback_kernel(signature, backend);
  }
  return kernel;
}

}  // namespace cornu::detail

#include "ops/primitives/for_each.h"

#include "cornu/framework/internal/tensor_body.h"
#include "cpu/bind/binders.h"

namespace cornu::detail::cpu {
namespace {

using Strides = SmallVector<std::size_t, 4>;

/// The spec of one entry of each array, whose byte sizes are appended to `strides`.
Specs entries_of(std::span<const TensorSpec> arrays, Strides& strides) {
  Specs entries;
  for (const auto& [shape, dtype] : arrays) {
    entries.push_back({shape.slice(1), dtype});
    strides.push_back(byte_size(entries.back()));
  }
  return entries;
}

Kernel bind_for_each(const Signature& signature) {
  const auto& [op, attrs] = signature.attrs.as<ForEachAttrs>();
  Strides from;
  Strides to;
  const Kernel inner = cpu_backend().bind(
      {*op, entries_of(signature.inputs, from), entries_of(signature.outputs, to), attrs});
  if (!inner) return {};
  const auto count = static_cast<std::size_t>(signature.inputs[0].shape[0]);
  const auto run = [inner, from, to, count](const Buffers& buffers) {
    for (std::size_t entry = 0; entry < count; ++entry) {
      SmallVector<const void*, 4> inputs;
      SmallVector<void*, 4> outputs;
      for (int i = 0; i < std::ssize(from); ++i) {
        inputs.push_back(buffers.in<std::byte>(i) + entry * from[i]);
      }
      for (int i = 0; i < std::ssize(to); ++i) {
        outputs.push_back(buffers.out<std::byte>(i) + entry * to[i]);
      }
      inner.run({inputs.data(), outputs.data(), buffers.scratch});
    }
  };
  return {.run = run, .scratch_bytes = inner.scratch_bytes, .may_throw = inner.may_throw};
}

}  // namespace

void add_for_each_kernels(KernelTable& table) { table[&kForEach] = bind_for_each; }

}  // namespace cornu::detail::cpu

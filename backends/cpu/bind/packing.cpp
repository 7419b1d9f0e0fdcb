// The kernel that prepacks weights, and its inverse.

#include <bit>
#include <cstdint>
#include <vector>

#include "cpu/bind/binders.h"
#include "cpu/ops.h"

namespace cornu::detail::cpu {
namespace {

// The weight at position i is labelled with the i-th normal float.
constexpr std::uint32_t kFirstLabel = 0x00800000;
constexpr std::int64_t kLabelCount = 0x7F800000 - kFirstLabel;

/// Packing labels in the place of the weights shows where each one went, whatever the layout.
void unpack(const kernels::Packer& packer, const float* packed, std::int64_t count,
            float* weights) {
  const kernels::PackedLayout layout = packer.packed_layout();
  for (std::uint32_t i = 0; i < count; ++i) weights[i] = std::bit_cast<float>(kFirstLabel + i);
  std::vector<float> labels(layout.floats);
  packer.pack(weights, labels.data());
  for (std::int64_t i = layout.copies_begin; i < layout.copies_end; ++i) {
    const auto label = std::bit_cast<std::uint32_t>(labels[i]);
    if (label != 0) weights[label - kFirstLabel] = packed[i];
  }
}

Kernel bind_pack_weights(const Signature& signature) {
  const auto& packer = signature.attrs.as<PackAttrs>().packer;
  Kernel kernel{
      .run = [packer](const Buffers& at) { packer->pack(at.in<float>(0), at.out<float>()); }};
  if (const std::int64_t count = signature.inputs[0].shape.size(); count <= kLabelCount) {
    kernel.undo = [packer, count](const void* packed, void* weights) {
      unpack(*packer, static_cast<const float*>(packed), count, static_cast<float*>(weights));
    };
  }
  return kernel;
}

}  // namespace

void add_packing_kernel(KernelTable& table) { table[&kPackWeights] = bind_pack_weights; }

}  // namespace cornu::detail::cpu

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"

// Fused scaled dot-product attention in float32, in the manner of FlashAttention: the scores exist
// only a block at a time. Arrays are (batch, position, head, depth). Those with one number for each
// query and head lack the depth.

namespace cornu::kernels {

/// The strides of a mask, in bytes. 0 broadcasts it along that axis.
struct MaskStrides {
  std::int64_t batch = 0;
  std::int64_t head = 0;
  std::int64_t key = 0;
  std::int64_t query = 0;  ///< 0 or 1.
};

/// The sizes of an attention, none of them 0.
struct AttentionShape {
  std::int64_t batch = 1;
  std::int64_t queries = 1;
  std::int64_t keys = 1;
  std::int64_t heads = 1;
  std::int64_t key_heads = 1;  ///< Divides `heads`; less for grouped-query attention.
  std::int64_t key_depth = 1;
  std::int64_t value_depth = 1;
  MaskStrides mask = {};
};

/// What both passes read.
struct AttentionInputs {
  const float* query = nullptr;
  const float* key = nullptr;
  const float* value = nullptr;
  const std::uint8_t* mask = nullptr;  ///< 0 hides a key from a query; or null.
  const std::uint8_t* dropout_mask =
      nullptr;  ///< (batch, head, key, query): 0 drops a weight; or null.
};

/// The results of the forward pass. They are all 0 for a query that sees no key.
struct AttentionForward {
  float* output = nullptr;
  float* logsumexp = nullptr;        ///< Of each query's scores, in base 2.
  std::uint8_t* has_keys = nullptr;  ///< Whether the query sees a key.
};

/// The arrays of the backward pass.
struct AttentionBackward {
  const float* logsumexp = nullptr;
  const float* output_grad = nullptr;
  const float* delta = nullptr;  ///< The sum over the depth of output * output_grad.
  float* query_grad = nullptr;
  float* key_grad = nullptr;
  float* value_grad = nullptr;
};

/// One pass, planned for fixed sizes, the current thread count and the current instruction set.
template <typename Arrays>
class AttentionPass {
 public:
  virtual ~AttentionPass() = default;

  /// How much scratch memory `run` needs. It grows with the keys, but not with the queries.
  virtual std::size_t scratch_bytes() const = 0;

  /// Runs the pass. Concurrent callers each need their own scratch.
  virtual void run(const AttentionInputs& inputs, const Arrays& arrays, void* scratch) const = 0;
};

/// Plans the forward pass.
std::unique_ptr<AttentionPass<AttentionForward>> plan_attention(const AttentionRule& rule,
                                                                const AttentionShape& shape);

/// Plans the backward pass.
std::unique_ptr<AttentionPass<AttentionBackward>> plan_attention_gradient(
    const AttentionRule& rule, const AttentionShape& shape);

}  // namespace cornu::kernels

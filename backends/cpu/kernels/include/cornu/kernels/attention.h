#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cornu/kernels/base.h"

// Dot-product attention in float32, a block of scores at a time. Arrays are laid out as
// (batch, position, head, depth), or without the depth for one number for each query and head.

namespace cornu::kernels {

/// How many bytes a step along each axis moves in a mask. 0 broadcasts it.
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
  std::int64_t key_heads = 1;  ///< Divides `heads`: neighbouring heads share keys and values.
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
  const std::uint8_t* kept = nullptr;  ///< (batch, head, key, query): 0 drops a weight; or null.
};

/// The results of the forward pass. They are all 0 for a query that sees no key.
struct AttentionForward {
  float* output = nullptr;
  float* log_total = nullptr;    ///< The base-2 logarithm of the sum of exp(score).
  std::uint8_t* sees = nullptr;  ///< Whether the query sees a key.
};

/// The arrays of the backward pass.
struct AttentionBackward {
  const float* log_total = nullptr;
  const float* output_grad = nullptr;
  const float* expected_grad = nullptr;  ///< The sum over the depth of output * output_grad.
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

  /// Callers with their own scratch may run one plan at the same time.
  virtual void run(const AttentionInputs& inputs, const Arrays& arrays, void* scratch) const = 0;
};

std::unique_ptr<AttentionPass<AttentionForward>> plan_attention(const AttentionRule& rule,
                                                                const AttentionShape& shape);

std::unique_ptr<AttentionPass<AttentionBackward>> plan_attention_gradient(
    const AttentionRule& rule, const AttentionShape& shape);

}  // namespace cornu::kernels

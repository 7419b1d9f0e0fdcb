#include "attention/attention_plan.h"

#include <algorithm>
#include <limits>
#include <numbers>

#include "cornu/base/machine.h"

namespace cornu::kernels {

AttentionPlan::AttentionPlan(const AttentionRule& rule, const AttentionShape& shape)
    : rule_(rule),
      shape_(shape),
      ukernels_(current_microkernels()),
      functions_(current_score_functions()),
      block_queries_(round_up(even_block_size(shape.queries, kBlockQueries), ukernels_.lanes)),
      head_blocks_(divide_up(shape.queries, block_queries_)),
      // A block of scores takes half of the first-level cache.
      block_keys_(std::min<std::int64_t>(
          shape.keys, base::cache_sizes().level1 / 2 / (kBlockQueries * sizeof(float)))) {
  const std::int64_t longest =
      std::max({block_keys_, kBlockQueries, shape.key_depth, shape.value_depth});
  key_rows_ = multiples_of(round_up(shape.key_depth, ukernels_.lanes), longest);
  value_rows_ = multiples_of(round_up(shape.value_depth, ukernels_.lanes), longest);
  block_rows_ = multiples_of(kBlockStride, longest);
  adjacent_ = multiples_of(1, longest);
  const std::int64_t everywhere = shape.queries + shape.keys;
  max_distance_ = rule.window > 0 ? std::min(rule.window - 1, everywhere) : everywhere;
  min_distance_ = rule.causal ? 0 : -max_distance_;
}

Rows AttentionPlan::Allocator::take(std::int64_t rows, const Offsets& offsets) {
  const Rows taken{memory == nullptr ? nullptr : memory + used, &offsets};
  used += round_up(rows * taken.stride(), kLineFloats);
  return taken;
}

AttentionPlan::Workspace AttentionPlan::workspace(Allocator& allocator) const {
  return {.keys = allocator.take(shape_.keys, key_rows_),
          .values = allocator.take(shape_.keys, value_rows_),
          .query_columns = allocator.take(shape_.key_depth, block_rows_),
          .scores = allocator.take(block_keys_, block_rows_)};
}

int AttentionPlan::parts_worth(int gemms) const {
  const std::int64_t vectors =
      shape_.batch * shape_.heads * shape_.keys * divide_up(shape_.queries, ukernels_.lanes);
  return parts_for(vectors * gemms * (shape_.key_depth + shape_.value_depth) / 2, kGemmGrain);
}

QueryBlock AttentionPlan::query_block(std::int64_t group, std::int64_t index) const {
  // Early and late blocks alternate, so that threads get equal shares of causal work.
  const std::int64_t turn = index % head_blocks_;
  const std::int64_t first =
      (turn % 2 == 0 ? turn / 2 : head_blocks_ - 1 - turn / 2) * block_queries_;
  return {
      .sample = group / shape_.key_heads,
      .head = group % shape_.key_heads * (shape_.heads / shape_.key_heads) + index / head_blocks_,
      .first = first,
      .count = std::min(block_queries_, shape_.queries - first)};
}

std::int64_t AttentionPlan::query_offset(const QueryBlock& block) const {
  return (block.sample * shape_.queries + block.first) * shape_.heads + block.head;
}

std::int64_t AttentionPlan::key_offset(std::int64_t group) const {
  return group / shape_.key_heads * shape_.keys * shape_.key_heads + group % shape_.key_heads;
}

void AttentionPlan::gather_group(const AttentionInputs& inputs, std::int64_t group,
                                 const Workspace& work) const {
  const auto gather = [&](const float* array, std::int64_t depth, float factor, Rows to) {
    functions_.copy_padded({array + key_offset(group) * depth, shape_.key_heads * depth, to.data,
                            to.stride(), shape_.keys, depth, &factor});
  };
  gather(inputs.key, shape_.key_depth, static_cast<float>(rule_.scale * std::numbers::log2e),
         work.keys);
  gather(inputs.value, shape_.value_depth, 1, work.values);
}

void AttentionPlan::gather_columns(const float* array, std::int64_t depth, const QueryBlock& block,
                                   Rows columns) const {
  ukernels_.pack_transposed(array + query_offset(block) * depth, shape_.heads * depth, depth,
                            block.count, columns.data, columns.stride());
}

BlockMask AttentionPlan::mask_at(const AttentionInputs& inputs, const QueryBlock& block,
                                 std::int64_t key) const {
  const MaskStrides& strides = shape_.mask;
  return {inputs.mask + block.sample * strides.batch + block.head * strides.head +
              key * strides.key + block.first * strides.query,
          strides.key, strides.query != 0};
}

Range AttentionPlan::visible_keys(const AttentionInputs& inputs, const QueryBlock& block) const {
  Range keys{std::max<std::int64_t>(block.first - max_distance_, 0),
             std::min(block.first + block.count - min_distance_, shape_.keys)};
  if (inputs.mask != nullptr && shape_.mask.query == 0) {
    const auto is_masked = [&](std::int64_t key) {
      return *mask_at(inputs, block, key).flags == 0;
    };
    while (keys.begin < keys.end && is_masked(keys.begin)) ++keys.begin;
    while (keys.begin < keys.end && is_masked(keys.end - 1)) --keys.end;
  }
  return keys;
}

ScoreBlock AttentionPlan::score(const AttentionInputs& inputs, const QueryBlock& block, Range keys,
                                const Workspace& work) const {
  const ScoreBlock scores{work.scores.data, keys.end - keys.begin, block.count};
  multiply(work.keys.from(keys.begin), work.query_columns, work.scores,
           {scores.keys, scores.queries, shape_.key_depth});
  const std::int64_t distance = block.first - keys.begin;
  if (distance - (scores.keys - 1) < min_distance_ ||
      distance + scores.queries - 1 > max_distance_) {
    functions_.mask_band(scores, min_distance_ - distance, max_distance_ - distance);
  }
  if (inputs.mask != nullptr) {
    functions_.apply_mask(scores, mask_at(inputs, block, keys.begin), 1,
                          -std::numeric_limits<float>::infinity());
  }
  return scores;
}

void AttentionPlan::apply_dropout(const AttentionInputs& inputs, const QueryBlock& block,
                                  Range keys, Rows weights) const {
  if (inputs.dropout_mask == nullptr) return;
  const std::int64_t row = (block.sample * shape_.heads + block.head) * shape_.keys + keys.begin;
  functions_.apply_mask(
      {weights.data, keys.end - keys.begin, block.count},
      {inputs.dropout_mask + row * shape_.queries + block.first, shape_.queries, true},
      static_cast<float>(rule_.kept_scale), 0);
}

void AttentionPlan::multiply(Rows a, Rows b, Rows c, const GemmSizes& sizes) const {
  GemmBlock block{.a = a.data,
                  .a_rows = (sizes.transpose_a ? adjacent_ : *a.offsets).data(),
                  .a_depth = (sizes.transpose_a ? *a.offsets : adjacent_).data(),
                  .b_depth = b.offsets->data(),
                  .c_rows = c.offsets->data(),
                  .rows = sizes.rows,
                  .depth = sizes.depth,
                  .accumulate = sizes.accumulate,
                  .run = sizes.depth};
  const std::int64_t columns = round_up(sizes.columns, ukernels_.lanes);
  const std::int64_t width = ukernels_.panel_width(columns);
  for (std::int64_t first = 0; first < columns; first += width) {
    block.b = b.data + first;
    block.c = c.data + first;
    block.columns = std::min(width, columns - first);
    ukernels_.gemm(block);
  }
}

}  // namespace cornu::kernels

#pragma once

#include <cstdint>

#include "attention/scores.h"
#include "cornu/kernels/attention.h"
#include "cornu/kernels/base.h"
#include "gemm/microkernels.h"

namespace cornu::kernels {

/// A matrix in a thread's scratch, with rows of whole vectors.
struct Rows {
  float* data;
  const Offsets* offsets;  ///< Of the rows, of which there are at least two.

  std::int64_t stride() const { return (*offsets)[1]; }
  Rows from(std::int64_t row) const { return {data + row * stride(), offsets}; }
};

/// Some queries of one head.
struct QueryBlock {
  std::int64_t sample;
  std::int64_t head;
  std::int64_t first;
  std::int64_t count;
};

/// What the two passes of attention share: the blocking, and the scores of a block. A "group" is
/// one key head of one sample, with the query heads that attend to it.
///
/// The rows of a head lie far apart and would compete for a few cache sets, so a thread gathers
/// those that it works on in its scratch.
class AttentionPlan {
 protected:
  AttentionPlan(const AttentionRule& rule, const AttentionShape& shape);

  /// The keys and values of one head, and the current queries and their scores.
  struct Workspace {
    Rows keys;  ///< Times scale * log2(e), so that scores are in base 2.
    Rows values;
    Rows query_columns;
    Rows scores;
  };

  /// Hands out a thread's scratch. Without memory it only counts.
  struct Allocator {
    Rows take(std::int64_t rows, const Offsets& offsets);

    float* memory = nullptr;
    std::int64_t used = 0;
  };

  Workspace workspace(Allocator& allocator) const;

  /// How many groups the batch has.
  std::int64_t groups() const { return shape_.batch * shape_.key_heads; }
  /// How many blocks of queries a group has.
  std::int64_t group_blocks() const { return shape_.heads / shape_.key_heads * head_blocks_; }
  /// How many parts a pass is worth that has `gemms` GEMMs of the scores' size.
  int parts_worth(int gemms) const;
  /// Block `index` of the queries of a group.
  QueryBlock query_block(std::int64_t group, std::int64_t index) const;

  /// The position of the block's first query in an array of (batch, queries, heads).
  std::int64_t query_offset(const QueryBlock& block) const;
  /// The position of the group's first key in an array of (batch, keys, key heads).
  std::int64_t key_offset(std::int64_t group) const;

  /// Copies a group's keys and values to the workspace.
  void gather_group(const AttentionInputs& inputs, std::int64_t group, const Workspace& work) const;
  /// Gathers the block's part of an array like the queries, transposed.
  void gather_columns(const float* array, std::int64_t depth, const QueryBlock& block,
                      Rows columns) const;

  /// Calls `body(keys, is_first)` for each block of keys, but for those that no query can see.
  template <typename Body>
  void for_each_key_block(const AttentionInputs& inputs, const QueryBlock& block,
                          const Body& body) const {
    const Range seen = visible_keys(inputs, block);
    if (seen.begin >= seen.end) return;
    const std::int64_t length = even_block_size(seen.end - seen.begin, block_keys_);
    for (std::int64_t first = seen.begin; first < seen.end; first += length) {
      body(Range{first, std::min(first + length, seen.end)}, first == seen.begin);
    }
  }

  /// Computes `work.scores`, with minus infinity for the masked ones.
  ScoreBlock score(const AttentionInputs& inputs, const QueryBlock& block, Range keys,
                   const Workspace& work) const;
  /// Applies the dropout, if any.
  void apply_dropout(const AttentionInputs& inputs, const QueryBlock& block, Range keys,
                     Rows weights) const;

  struct GemmSizes {
    std::int64_t rows;
    std::int64_t columns;
    std::int64_t depth;
    bool transpose_a = false;
    bool accumulate = false;
  };

  /// c = a b, or c += a b, on the micro-kernel.
  void multiply(Rows a, Rows b, Rows c, const GemmSizes& sizes) const;

  AttentionRule rule_;
  AttentionShape shape_;
  const Microkernels& ukernels_;
  const ScoreFunctions& functions_;
  std::int64_t block_queries_;
  std::int64_t head_blocks_;
  std::int64_t block_keys_;
  Offsets key_rows_;    // Of a matrix that is `key_depth` wide.
  Offsets value_rows_;  // Of one that is `value_depth` wide.
  Offsets block_rows_;  // Of one with a column for each query.

 private:
  Range visible_keys(const AttentionInputs& inputs, const QueryBlock& block) const;
  BlockMask mask_at(const AttentionInputs& inputs, const QueryBlock& block, std::int64_t key) const;

  Offsets adjacent_;
  // A query at i sees a key at j if i - j is in this range, ends included.
  std::int64_t min_distance_;
  std::int64_t max_distance_;
};

}  // namespace cornu::kernels

#pragma once

#include <cstdint>

namespace cornu::kernels {

/// The most queries in a block of scores: the widest micro-kernel of any instruction set.
inline constexpr std::int64_t kBlockQueries = 64;

/// From one row of a block to the next. The spare line spreads a column over all cache sets.
inline constexpr std::int64_t kBlockStride = kBlockQueries + 16;

/// A block of base-2 scores, with a row for each key and whole vectors of queries. In this layout
/// the softmax needs no horizontal sums.
struct ScoreBlock {
  float* scores;
  std::int64_t keys;
  std::int64_t queries;
};

/// A mask with a byte for each score of a block.
struct BlockMask {
  const std::uint8_t* flags;
  std::int64_t key_stride;
  bool by_query;  ///< Otherwise one byte serves a whole row.
};

/// The online softmax of each query, over the blocks of keys seen so far.
struct OnlineSoftmax {
  float largest[kBlockQueries];
  float total[kBlockQueries];    ///< Of 2^(score - largest).
  float rescale[kBlockQueries];  ///< The factor by which the last block rescaled the earlier terms.
};

/// to[i * to_stride + j] = from[i * from_stride + j] * factors[i * factor_stride].
struct RowCopy {
  const float* from;
  std::int64_t from_stride;
  float* to;
  std::int64_t to_stride;
  std::int64_t rows;
  std::int64_t columns;
  const float* factors;
  std::int64_t factor_stride = 0;
};

/// The elementwise parts of attention, for one instruction set.
struct ScoreFunctions {
  /// The causal or sliding-window mask: sets a score to -inf unless its column minus its row is in
  /// [least, most].
  void (*mask_band)(const ScoreBlock& block, std::int64_t least, std::int64_t most);

  /// Scales the scores whose flag is set, and replaces the others by `filler`.
  void (*apply_mask)(const ScoreBlock& block, const BlockMask& flags, float scale, float filler);

  /// Updates `softmax` with the block, and replaces each score by 2^(score - largest).
  void (*softmax_forward)(const ScoreBlock& block, OnlineSoftmax& softmax);

  /// Replaces scores by softmax weights, and the weights' gradients in `grads` by the scores'.
  void (*softmax_backward)(const ScoreBlock& block, const float* logsumexp, const float* delta,
                           float* grads);

  /// Copies rows, and fills them with zeros up to the next whole vector.
  void (*copy_padded)(const RowCopy& copy);

  /// Copies rows.
  void (*copy)(const RowCopy& copy);
};

/// The functions that dispatch currently chooses.
const ScoreFunctions& current_score_functions();

}  // namespace cornu::kernels

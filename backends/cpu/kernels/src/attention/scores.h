#pragma once

#include <cstdint>

namespace cornu::kernels {

/// The most queries in a block of scores: the widest tile of any instruction set.
inline constexpr std::int64_t kBlockQueries = 64;

/// From one row of a block to the next. The spare line spreads a column over all cache sets.
inline constexpr std::int64_t kBlockStride = kBlockQueries + 16;

/// Scores in powers of 2, with a row for each key and whole vectors of queries. This way round,
/// the softmax never adds across the lanes of a vector.
struct ScoreBlock {
  float* scores;
  std::int64_t keys;
  std::int64_t queries;
};

/// A byte for each score of a block.
struct BlockFlags {
  const std::uint8_t* flags;
  std::int64_t key_stride;
  bool by_query;  ///< Otherwise one byte serves a whole row.
};

/// The softmax of each query over the blocks seen so far.
struct RunningSoftmax {
  float largest[kBlockQueries];
  float total[kBlockQueries];   ///< Of 2^(score - largest).
  float shrink[kBlockQueries];  ///< By which the last block scaled the earlier terms.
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
  /// Gives minus infinity to each score whose column less its row is outside [least, most].
  void (*keep_band)(const ScoreBlock& block, std::int64_t least, std::int64_t most);

  /// Scales the scores whose flag is set, and replaces the others by `filler`.
  void (*keep_flagged)(const ScoreBlock& block, const BlockFlags& flags, float scale, float filler);

  /// Takes the block into `softmax`, and leaves 2^(score - largest) in it.
  void (*exponentiate)(const ScoreBlock& block, RunningSoftmax& softmax);

  /// Turns scores into weights, and the gradients of the weights into those of the scores.
  void (*differentiate)(const ScoreBlock& block, const float* log_total, const float* expected_grad,
                        float* grads);

  /// Copies rows, and fills them with zeros up to the next whole vector.
  void (*copy_padded)(const RowCopy& copy);

  /// Copies rows.
  void (*copy)(const RowCopy& copy);
};

/// The functions that dispatch currently chooses.
const ScoreFunctions& current_score_functions();

}  // namespace cornu::kernels

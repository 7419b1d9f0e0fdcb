#include "cornu/kernels/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "attention/attention_plan.h"

namespace cornu::kernels {
namespace {

// Each block of queries goes through the blocks of keys, and rescales what it has summed whenever
// a larger score turns up (Milakov and Gimelshein, 2018).
class ForwardAttention final : public AttentionPass<AttentionForward>, AttentionPlan {
 public:
  ForwardAttention(const AttentionRule& rule, const AttentionShape& shape)
      : AttentionPlan(rule, shape),
        parts_(
            static_cast<int>(std::min<std::int64_t>(parts_worth(2), groups() * group_blocks()))) {
    Allocator counter;
    lay_out(counter);
    part_floats_ = counter.used;
  }

  std::size_t scratch_bytes() const override { return parts_ * part_floats_ * sizeof(float); }

  void run(const AttentionInputs& inputs, const AttentionForward& arrays,
           void* scratch) const override {
    run_parts(parts_, [&](int part) {
      Allocator allocator{static_cast<float*>(scratch) + part * part_floats_};
      const Scratch work = lay_out(allocator);
      const Range tasks = share_of(groups() * group_blocks(), part, parts_);
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t group = task / group_blocks();
        const std::int64_t index = task % group_blocks();
        if (task == tasks.begin || index == 0) gather_group(inputs, group, work);
        attend(inputs, arrays, query_block(group, index), work);
      }
    });
  }

 private:
  struct Scratch : Workspace {
    Rows sums;
  };

  Scratch lay_out(Allocator& allocator) const {
    return {workspace(allocator), allocator.take(block_queries_, value_rows_)};
  }

  void attend(const AttentionInputs& inputs, const AttentionForward& arrays,
              const QueryBlock& block, const Scratch& work) const {
    const std::int64_t depth = shape_.value_depth;
    const Rows sums = work.sums;
    alignas(64) RunningSoftmax softmax{};
    // Finite, so that a hidden score less it is minus infinity and not NaN.
    std::ranges::fill(softmax.largest, std::numeric_limits<float>::lowest());
    gather_columns(inputs.query, shape_.key_depth, block, work.query_columns);
    for_each_key_block(inputs, block, [&](Range keys, bool is_first) {
      const ScoreBlock scores = score(inputs, block, keys, work);
      functions_.exponentiate(scores, softmax);
      drop(inputs, block, keys, work.scores);
      if (!is_first) {
        functions_.copy({sums.data, sums.stride(), sums.data, sums.stride(), block.count,
                         sums.stride(), softmax.shrink, 1});
      }
      multiply(work.scores, work.values.from(keys.begin), sums,
               {block.count, depth, scores.keys, /*transpose_a=*/true, /*accumulate=*/!is_first});
    });

    const std::int64_t first = query_offset(block);
    float factors[kBlockQueries];
    for (std::int64_t i = 0; i < block.count; ++i) {
      const float total = softmax.total[i];
      const bool sees = total != 0;
      if (!sees) std::fill_n(sums.from(i).data, depth, 0.0F);
      factors[i] = sees ? 1 / total : 0;
      arrays.log_total[first + i * shape_.heads] = sees ? softmax.largest[i] + std::log2(total) : 0;
      arrays.sees[first + i * shape_.heads] = sees;
    }
    functions_.copy({sums.data, sums.stride(), arrays.output + first * depth, shape_.heads * depth,
                     block.count, depth, factors, 1});
  }

  int parts_;
  std::int64_t part_floats_;
};

// Recomputes each block of weights from `log_total` (Dao et al., 2022). A thread takes all the
// queries that look at one head of keys; with fewer such heads than threads, it takes a share of
// them, and the shares' gradients are added at the end.
class BackwardAttention final : public AttentionPass<AttentionBackward>, AttentionPlan {
 public:
  BackwardAttention(const AttentionRule& rule, const AttentionShape& shape)
      : AttentionPlan(rule, shape),
        shares_(static_cast<int>(
            std::clamp<std::int64_t>(parts_worth(5) / groups(), 1, group_blocks()))),
        parts_(static_cast<int>(std::min<std::int64_t>(parts_worth(5), groups() * shares_))) {
    Allocator counter;
    lay_out(counter);
    part_floats_ = counter.used;
  }

  std::size_t scratch_bytes() const override { return parts_ * part_floats_ * sizeof(float); }

  void run(const AttentionInputs& inputs, const AttentionBackward& arrays,
           void* scratch) const override {
    const auto scratch_of = [&](std::int64_t part) {
      Allocator allocator{static_cast<float*>(scratch) + part * part_floats_};
      return lay_out(allocator);
    };
    run_parts(parts_, [&](int part) {
      const Scratch work = scratch_of(part);
      const Range tasks = share_of(groups() * shares_, part, parts_);
      for (std::int64_t task = tasks.begin; task < tasks.end; ++task) {
        const std::int64_t group = task / shares_;
        gather_group(inputs, group, work);
        for (const Rows sums : {work.key_grads, work.value_grads}) {
          std::fill_n(sums.data, shape_.keys * sums.stride(), 0.0F);
        }
        const Range blocks = share_of(group_blocks(), static_cast<int>(task % shares_), shares_);
        for (std::int64_t index = blocks.begin; index < blocks.end; ++index) {
          unwind(inputs, arrays, query_block(group, index), work);
        }
        if (shares_ == 1) write_group(arrays, group, work);
      }
    });
    if (shares_ == 1) return;
    // Each part had one task, whose sums are still in its scratch.
    run_parts(static_cast<int>(groups()), [&](int group) {
      const Scratch work = scratch_of(group * shares_);
      for (const Rows sums : {work.key_grads, work.value_grads}) {
        tile_.add_up(sums.data, shares_, part_floats_, shape_.keys * sums.stride(), sums.data, {});
      }
      write_group(arrays, group, work);
    });
  }

 private:
  struct Scratch : Workspace {
    Rows queries;
    Rows output_grads;
    Rows output_grad_columns;
    Rows score_grads;
    Rows query_grads;
    Rows key_grads;
    Rows value_grads;
  };

  Scratch lay_out(Allocator& allocator) const {
    return {workspace(allocator),
            allocator.take(block_queries_, key_rows_),
            allocator.take(block_queries_, value_rows_),
            allocator.take(shape_.value_depth, block_rows_),
            allocator.take(block_keys_, block_rows_),
            allocator.take(block_queries_, key_rows_),
            allocator.take(shape_.keys, key_rows_),
            allocator.take(shape_.keys, value_rows_)};
  }

  void gather_both_ways(const float* array, std::int64_t depth, const QueryBlock& block, Rows rows,
                        Rows columns) const {
    constexpr float kOne = 1;
    functions_.copy_padded({array + query_offset(block) * depth, shape_.heads * depth, rows.data,
                            rows.stride(), block.count, depth, &kOne});
    tile_.pack_transposed(rows.data, rows.stride(), depth, block.count, columns.data,
                          columns.stride());
  }

  void unwind(const AttentionInputs& inputs, const AttentionBackward& arrays,
              const QueryBlock& block, const Scratch& work) const {
    const std::int64_t first = query_offset(block);
    alignas(64) float log_total[kBlockQueries] = {};
    alignas(64) float expected[kBlockQueries] = {};
    for (std::int64_t i = 0; i < block.count; ++i) {
      log_total[i] = arrays.log_total[first + i * shape_.heads];
      expected[i] = arrays.expected_grad[first + i * shape_.heads];
    }
    const std::int64_t key_depth = shape_.key_depth;
    const std::int64_t value_depth = shape_.value_depth;
    gather_both_ways(inputs.query, key_depth, block, work.queries, work.query_columns);
    gather_both_ways(arrays.output_grad, value_depth, block, work.output_grads,
                     work.output_grad_columns);
    std::fill_n(work.query_grads.data, block.count * work.query_grads.stride(), 0.0F);

    for_each_key_block(inputs, block, [&](Range keys, bool /*is_first*/) {
      const ScoreBlock scores = score(inputs, block, keys, work);
      multiply(work.values.from(keys.begin), work.output_grad_columns, work.score_grads,
               {scores.keys, block.count, value_depth});
      drop(inputs, block, keys, work.score_grads);
      functions_.differentiate(scores, log_total, expected, work.score_grads.data);
      drop(inputs, block, keys, work.scores);
      const auto add_product = [&](Rows a, Rows b, Rows sums, ProductSizes sizes) {
        sizes.accumulate = true;
        multiply(a, b, sums, sizes);
      };
      add_product(work.scores, work.output_grads, work.value_grads.from(keys.begin),
                  {scores.keys, value_depth, block.count});
      add_product(work.score_grads, work.queries, work.key_grads.from(keys.begin),
                  {scores.keys, key_depth, block.count});
      add_product(work.score_grads, work.keys.from(keys.begin), work.query_grads,
                  {block.count, key_depth, scores.keys, /*transpose_a=*/true});
    });
    // The gathered keys carry the scale already, and log2(e) besides.
    write(work.query_grads, block.count, key_depth, std::numbers::ln2_v<float>,
          arrays.query_grad + first * key_depth, shape_.heads);
  }

  void write_group(const AttentionBackward& arrays, std::int64_t group, const Scratch& work) const {
    write(work.key_grads, shape_.keys, shape_.key_depth, static_cast<float>(rule_.scale),
          arrays.key_grad + key_offset(group) * shape_.key_depth, shape_.key_heads);
    write(work.value_grads, shape_.keys, shape_.value_depth, 1,
          arrays.value_grad + key_offset(group) * shape_.value_depth, shape_.key_heads);
  }

  void write(Rows from, std::int64_t rows, std::int64_t depth, float factor, float* head,
             std::int64_t heads) const {
    functions_.copy({from.data, from.stride(), head, heads * depth, rows, depth, &factor});
  }

  int shares_;  // Of each group's queries.
  int parts_;
  std::int64_t part_floats_;
};

}  // namespace

std::unique_ptr<AttentionPass<AttentionForward>> plan_attention(const AttentionRule& rule,
                                                                const AttentionShape& shape) {
  return std::make_unique<ForwardAttention>(rule, shape);
}

std::unique_ptr<AttentionPass<AttentionBackward>> plan_attention_gradient(
    const AttentionRule& rule, const AttentionShape& shape) {
  return std::make_unique<BackwardAttention>(rule, shape);
}

}  // namespace cornu::kernels

#include "cornu/kernels/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "attention/attention_plan.h"

namespace cornu::kernels {
namespace {

// The forward pass, with an online softmax (Milakov and Gimelshein, 2018). Each block of queries
// goes through the blocks of keys, and rescales its sums whenever the maximum score grows.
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
        forward_block(inputs, arrays, query_block(group, index), work);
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

  void forward_block(const AttentionInputs& inputs, const AttentionForward& arrays,
                     const QueryBlock& block, const Scratch& work) const {
    const std::int64_t depth = shape_.value_depth;
    const Rows sums = work.sums;
    alignas(64) OnlineSoftmax softmax{};
    // Finite, so that a masked score minus it is -inf and not NaN.
    std::ranges::fill(softmax.largest, std::numeric_limits<float>::lowest());
    gather_columns(inputs.query, shape_.key_depth, block, work.query_columns);
    for_each_key_block(inputs, block, [&](Range keys, bool is_first) {
      const ScoreBlock scores = score(inputs, block, keys, work);
      functions_.softmax_forward(scores, softmax);
      apply_dropout(inputs, block, keys, work.scores);
      if (!is_first) {
        functions_.copy({sums.data, sums.stride(), sums.data, sums.stride(), block.count,
                         sums.stride(), softmax.rescale, 1});
      }
      multiply(work.scores, work.values.from(keys.begin), sums,
               {block.count, depth, scores.keys, /*transpose_a=*/true, /*accumulate=*/!is_first});
    });

    const std::int64_t first = query_offset(block);
    float factors[kBlockQueries];
    for (std::int64_t i = 0; i < block.count; ++i) {
      const float total = softmax.total[i];
      const bool has_keys = total != 0;
      if (!has_keys) std::fill_n(sums.from(i).data, depth, 0.0F);
      factors[i] = has_keys ? 1 / total : 0;
      arrays.logsumexp[first + i * shape_.heads] =
          has_keys ? softmax.largest[i] + std::log2(total) : 0;
      arrays.has_keys[first + i * shape_.heads] = has_keys;
    }
    functions_.copy({sums.data, sums.stride(), arrays.output + first * depth, shape_.heads * depth,
                     block.count, depth, factors, 1});
  }

  int parts_;
  std::int64_t part_floats_;
};

// The backward pass, which recomputes each block of weights from `logsumexp` (Dao et al., 2022). A
// thread takes all the queries of one key head. With fewer key heads than threads it takes a share
// of them, and the shares' gradients are added at the end.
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
          backward_block(inputs, arrays, query_block(group, index), work);
        }
        if (shares_ == 1) write_group(arrays, group, work);
      }
    });
    if (shares_ == 1) return;
    // Each part had one task, whose sums are still in its scratch.
    run_parts(static_cast<int>(groups()), [&](int group) {
      const Scratch work = scratch_of(group * shares_);
      for (const Rows sums : {work.key_grads, work.value_grads}) {
        ukernels_.reduce_partials(sums.data, shares_, part_floats_, shape_.keys * sums.stride(),
                                  sums.data, {});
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

  void gather_and_transpose(const float* array, std::int64_t depth, const QueryBlock& block,
                            Rows rows, Rows columns) const {
    constexpr float kOne = 1;
    functions_.copy_padded({array + query_offset(block) * depth, shape_.heads * depth, rows.data,
                            rows.stride(), block.count, depth, &kOne});
    ukernels_.pack_transposed(rows.data, rows.stride(), depth, block.count, columns.data,
                              columns.stride());
  }

  void backward_block(const AttentionInputs& inputs, const AttentionBackward& arrays,
                      const QueryBlock& block, const Scratch& work) const {
    const std::int64_t first = query_offset(block);
    alignas(64) float logsumexp[kBlockQueries] = {};
    alignas(64) float delta[kBlockQueries] = {};
    for (std::int64_t i = 0; i < block.count; ++i) {
      logsumexp[i] = arrays.logsumexp[first + i * shape_.heads];
      delta[i] = arrays.delta[first + i * shape_.heads];
    }
    const std::int64_t key_depth = shape_.key_depth;
    const std::int64_t value_depth = shape_.value_depth;
    gather_and_transpose(inputs.query, key_depth, block, work.queries, work.query_columns);
    gather_and_transpose(arrays.output_grad, value_depth, block, work.output_grads,
                         work.output_grad_columns);
    std::fill_n(work.query_grads.data, block.count * work.query_grads.stride(), 0.0F);

    for_each_key_block(inputs, block, [&](Range keys, bool /*is_first*/) {
      const ScoreBlock scores = score(inputs, block, keys, work);
      multiply(work.values.from(keys.begin), work.output_grad_columns, work.score_grads,
               {scores.keys, block.count, value_depth});
      apply_dropout(inputs, block, keys, work.score_grads);
      functions_.softmax_backward(scores, logsumexp, delta, work.score_grads.data);
      apply_dropout(inputs, block, keys, work.scores);
      const auto accumulate_gemm = [&](Rows a, Rows b, Rows sums, GemmSizes sizes) {
        sizes.accumulate = true;
        multiply(a, b, sums, sizes);
      };
      accumulate_gemm(work.scores, work.output_grads, work.value_grads.from(keys.begin),
                      {scores.keys, value_depth, block.count});
      accumulate_gemm(work.score_grads, work.queries, work.key_grads.from(keys.begin),
                      {scores.keys, key_depth, block.count});
      accumulate_gemm(work.score_grads, work.keys.from(keys.begin), work.query_grads,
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

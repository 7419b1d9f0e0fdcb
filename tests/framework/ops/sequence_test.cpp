// The kernels of RNNs and attention, on every instruction set, against their decompositions, which
// is what float64 runs.

#include <cmath>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/attention.h"
#include "cornu/framework/internal/rnn.h"
#include "cornu/framework/ops/attention.h"
#include "cornu/framework/threads.h"
#include "cornu/kernels/simd_targets.h"
#include "support/op_checks.h"

namespace cornu::checks {
namespace {

using detail::CellKind;

Tensor numbers(const Shape& shape, double bound = 1) {
  static int seed = 0;
  return drawn({shape, DType::float32, -bound, bound}, ++seed);
}

Tensor flags(const Shape& shape, double share) { return abs(numbers(shape)) < share; }

List cast_all(List tensors, DType dtype) {
  for (Tensor& tensor : tensors) tensor = cast(tensor, dtype);
  return tensors;
}

// Compiled too, since only there do kernels work in place.
void expect_kernels_match(const Code& code, const List& inputs) {
  const Code with_gradients = [&](detail::Inputs in) {
    List results = code(in);
    for (const Tensor& gradient : gradients_of(code)(in)) results.push_back(gradient);
    return results;
  };
  const List expected = cast_all(with_gradients(cast_all(inputs, DType::float64)), DType::float32);
  kernels::for_each_simd_target([&](std::string_view target) {
    for (const int threads : {1, 2, 7}) {
      set_thread_count(threads);
      EXPECT_TRUE(agree(threads == 2 ? compiled(with_gradients, inputs) : with_gradients(inputs),
                        expected, 1e-5))
          << target << " on " << threads << " threads";
    }
  });
  set_thread_count(0);
}

struct RnnCase {
  std::int64_t batch;
  std::int64_t steps;
  std::int64_t units;
  detail::RnnOptions options = {};
  bool masked = false;
  bool dropout = false;
  std::int64_t features = 0;  // Unless 0, the op multiplies the inputs with their kernel too.
};

class Rnn : public testing::TestWithParam<CellKind> {
 protected:
  static void check(RnnCase test) {
    SCOPED_TRACE(detail::concat(Shape{test.batch, test.steps, test.units}));
    const CellKind kind = GetParam();
    const std::int64_t gates = detail::gate_count(kind);
    const Shape state{test.batch, test.units};
    if (test.masked) test.options.mask = flags({test.batch, test.steps}, 0.6);
    const Tensor dropout = test.dropout ? numbers(state.inserting(0, gates), 1.5) : Tensor();
    const std::int64_t width = test.features > 0 ? test.features : gates * test.units;
    List inputs = {numbers({test.batch, test.steps, width}, 3),
                   numbers({test.units, gates * test.units}, 1 / std::sqrt(test.units)),
                   numbers(state)};
    if (kind == CellKind::lstm) inputs.push_back(numbers(state));
    if (kind == CellKind::gru_reset_after) inputs.push_back(numbers({gates * test.units}));
    if (test.features > 0) {
      inputs.push_back(numbers({width, gates * test.units}, 1 / std::sqrt(width)));
      inputs.push_back(numbers({gates * test.units}));
    }
    expect_kernels_match(
        [&](detail::Inputs in) {
          detail::CellInputs x{in[0]};
          if (test.features > 0) x = {in[0], in[in.size() - 2], in.back()};
          const detail::CellWeights weights{kind, in[1],
                                            kind == CellKind::gru_reset_after ? in[3] : Tensor(),
                                            test.dropout ? cast(dropout, in[0].dtype()) : Tensor()};
          detail::RnnResult result = detail::fused_rnn(
              weights, x, {in[2], kind == CellKind::lstm ? in[3] : Tensor()}, test.options);
          if (result.sequence.defined()) result.states.push_back(result.sequence);
          return result.states;
        },
        inputs);
  }
};

TEST_P(Rnn, MatchesItsDecompositionAtAwkwardSizes) {
  check({1, 1, 1});
  check({2, 2, 32, {.return_sequences = true}});  // Too little work to pack the weights.
  check({9, 5, 19, {.reverse = true, .return_sequences = true}, true, true});
  check({101, 3, 24, {}, true});  // Several groups of samples for each thread.
}

TEST_P(Rnn, ThreadsShareTheUnitsOfFewSamples) {
  check({1, 4, 261, {.return_sequences = true}});
  check({2, 4, 261, {.reverse = true}, true, true});
}

TEST_P(Rnn, ProjectsItsInputsInTheLoopOrBeforeIt) {
  check({29, 67, 19, {.reverse = true, .return_sequences = true}, true, false, 5});
  check({101, 7, 16, {}, false, false, 70});
  check({2, 3, 4, {}, false, true, 5});
}

TEST_P(Rnn, KnowsOtherActivations) {
  check({3, 4, 18, {"relu", "hard_sigmoid"}});
  check({3, 4, 18, {"linear", "keras2_hard_sigmoid"}});
}

INSTANTIATE_TEST_SUITE_P(Cells, Rnn,
                         testing::Values(CellKind::simple, CellKind::lstm,
                                         CellKind::gru_reset_after, CellKind::gru_reset_before));

struct AttentionSizes {
  std::int64_t batch, queries, keys, heads, key_heads, depth, value_depth;
};

void check_attention(const AttentionSizes& s, const detail::AttentionPattern& pattern,
                     const detail::FusedAttentionOptions& options = {}) {
  SCOPED_TRACE(detail::concat(Shape{s.batch, s.queries, s.keys, s.heads}));
  expect_kernels_match(
      [&](detail::Inputs in) {
        return List{detail::fused_attention(in[0], in[1], in[2], pattern, options)};
      },
      {numbers({s.batch, s.queries, s.heads, s.depth}, 2),
       numbers({s.batch, s.keys, s.key_heads, s.depth}, 2),
       numbers({s.batch, s.keys, s.key_heads, s.value_depth})});
}

TEST(Attention, MatchesItsDecompositionAtAwkwardSizes) {
  check_attention({1, 1, 1, 1, 1, 1, 1}, {});
  check_attention({3, 5, 7, 4, 2, 3, 70}, {.scale = -0.7});
  check_attention({1, 131, 203, 2, 1, 17, 9}, {.scale = 0.3});  // Threads share one head of keys.
}

TEST(Attention, MasksKeys) {
  const AttentionSizes sizes{2, 70, 110, 2, 2, 5, 4};
  check_attention(sizes, {.causal = true});
  check_attention({1, 150, 40, 1, 1, 5, 4}, {.window = 9}, {.average_if_fully_masked = true});
  check_attention(sizes, {.mask = flags({2, 1, 1, 110}, 0.3), .query_mask = flags({2, 70}, 0.8)});
  check_attention(sizes, {.causal = true, .mask = flags({2, 70, 110}, 0.2)});
  check_attention(sizes, {.mask = flags({70, 1}, 0.5)}, {.average_if_fully_masked = true});
  check_attention(sizes, {.mask = zeros({}, DType::boolean)});
}

TEST(Attention, DropsWeights) {
  check_attention({2, 67, 101, 2, 1, 4, 4}, {}, {.dropout = 0.4, .seed = 5});
}

TEST(Attention, GivesKnownValues) {
  const Tensor values = reshape(tensor({1.0, 2.0, 6.0}), {1, 3, 1, 1});
  const Tensor even = zeros({1, 3, 1, 1});
  const auto attended = [&](const Tensor& query, const DotProductAttentionOptions& options) {
    return reshape(dot_product_attention(query, values, values, options), {3});
  };
  expect_examples({EXAMPLE(attended(even, {.is_causal = true}), tensor({1.0, 1.5, 3.0})),
                   EXAMPLE(attended(even + 1e20, {}), tensor({6.0, 6.0, 6.0})),
                   EXAMPLE(attended(even, {.mask = tensor({{1, 0, 1}, {0, 1, 0}, {0, 0, 0}})}),
                           tensor({3.5, 2.0, 3.0})),
                   EXAMPLE(isnan(attended(log(values - 1.5), {})), tensor({true, false, false}))},
                  1e-6);
}

TEST(Attention, RefusesShapesThatDoNotFit) {
  const Tensor x = zeros({2, 3, 4, 5});
  EXPECT_FAILS(dot_product_attention(x[0], x, x), "expected a query of (batch, queries, heads");
  EXPECT_FAILS(dot_product_attention(x, zeros({2, 3, 3, 5}), zeros({2, 3, 3, 5})), "divide");
  EXPECT_FAILS(dot_product_attention(x, x, x, {.mask = ones({3, 2})}), "= (2, 4, 3, 3)");
}

}  // namespace
}  // namespace cornu::checks

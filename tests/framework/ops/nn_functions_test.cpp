// The cross-entropies, normalizations, poolings and attention that are written in other ops.

#include <cmath>

#include "cornu/framework/ops/attention.h"
#include "cornu/framework/ops/crossentropy.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/normalization.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

Tensor reals(const Shape& shape, int seed = 1) { return drawn({shape, DType::float64}, seed); }

TEST(Crossentropy, TakesProbabilitiesOrLogits) {
  const Tensor p = tensor({{0.5, 0.25, 0.25}});
  const Tensor quarter = tensor({std::log(4.0)});
  expect_examples(
      {
          EXAMPLE(categorical_crossentropy(tensor({{0, 1, 0}}), p * 3), quarter),
          EXAMPLE(categorical_crossentropy(tensor({{0}, {1}, {0}}), transpose(log(p)), {true, 0}),
                  quarter),
          EXAMPLE(sparse_categorical_crossentropy(tensor({2}), p), quarter),
          EXAMPLE(sparse_categorical_crossentropy(tensor({{2.0}}), log(p), {true}), quarter),
          EXAMPLE(binary_crossentropy(tensor({0}), tensor({0.75})), quarter),
          EXAMPLE(binary_crossentropy(tensor({1}), tensor({0.0}), {.epsilon = 0.25}), quarter),
      },
      1e-6);
  EXPECT_FAILS(binary_crossentropy(ones({2}), ones({2, 1})), "must have the same shape");
  EXPECT_FAILS(categorical_crossentropy(tensor(1), tensor(1)), "at least rank 1");
  EXPECT_FAILS(sparse_categorical_crossentropy(tensor({1, 1}), p), "apart from the axis");
  EXPECT_FAILS(sparse_categorical_crossentropy(tensor({3}), p), "3");
}

TEST(Crossentropy, UsesTheLogitsBehindAnActivation) {
  // From the probabilities, each would stop at -log(epsilon), which is 16.
  expect_examples({
      EXAMPLE(binary_crossentropy(tensor({0}), sigmoid(tensor({50.0}))), tensor({50.0})),
      EXAMPLE(sparse_categorical_crossentropy(tensor(0), softmax(tensor({0, 50}))), tensor(50.0)),
      EXAMPLE(categorical_crossentropy(tensor({1, 0}), softmax(tensor({0, 50}))), tensor(50.0)),
  });
}

TEST(Normalizations, GiveKnownValues) {
  const Tensor x = tensor({{1.0, 3.0}, {5.0, 7.0}});
  const Tensor v = tensor({1.0, 4.0});
  const Tensor standard = (x - 4) / std::sqrt(5.0);
  expect_examples(
      {
          EXAMPLE(moments(x, 0).mean, tensor({3.0, 5.0})),
          EXAMPLE(moments(x).variance, tensor(5.0)),
          EXAMPLE(moments(cast(x * 1000, DType::float16)).variance, tensor(65504, DType::float16)),
          EXAMPLE(batch_normalization(x, v, v, 0, v, {}, 0), tensor({{1.0, 3.0}, {4.5, 5.5}})),
          EXAMPLE(layer_normalization(x, {}, x, {0, 1}, 0), standard + x),
          EXAMPLE(layer_normalization(x, v, {}, Ints(0), 0), tensor({{-1.0, -1.0}, {4.0, 4.0}})),
          EXAMPLE(rms_normalization(tensor({1, 7}), v, -1, 0), tensor({0.2, 5.6})),
      },
      1e-6);
  EXPECT_FAILS(batch_normalization(x, v, ones({3})), "expected vectors of shape (2,)");
  EXPECT_FAILS(layer_normalization(x, v, {}, {0, 1}), "the 4 elements");
  EXPECT_FAILS(rms_normalization(x, {}, -1, -1), "epsilon");
}

TEST(AdaptivePools, HaveOverlappingWindows) {
  const Tensor x = reshape(tensor({1, 5, 3, 4, 2}), {1, 5, 1});
  expect_examples({
      EXAMPLE(ravel(adaptive_max_pool(x, 3)), tensor({5, 5, 4})),
      EXAMPLE(ravel(adaptive_average_pool(x, 3)), tensor({3.0, 4.0, 3.0})),
      EXAMPLE(ravel(adaptive_average_pool(x, 1)), tensor({3.0})),
      EXAMPLE(ravel(adaptive_max_pool(x, 6)), tensor({1, 5, 5, 4, 4, 2})),
  });
  EXPECT_FAILS(adaptive_max_pool(x, 0), "output_size");
  EXPECT_FAILS(adaptive_max_pool(ones({1, 0, 1}), 2), "is empty");
}

TEST(AttentionScores, AgreeWithTheFusedOp) {
  const Tensor q = reals({2, 3, 4, 2});
  const Tensor k = reals({2, 5, 2, 2}, 2);
  const Tensor mask = reals({2, 1, 3, 5}, 3) > 0;
  const DotProductAttentionOptions masked = {.mask = mask, .is_causal = true};
  EXPECT_TRUE(agree(dot_product_attention(q, k, k, masked, {.soft_cap = 1e9, .bias = tensor(3)}),
                    dot_product_attention(q, k, k, masked), 1e-12));
  const Tensor first_two = arange(5) < 2;
  EXPECT_TRUE(agree(dot_product_attention(q, k, k, {}, {.bias = where(first_two, 0, -1e9)}),
                    dot_product_attention(q, k, k, {.mask = first_two}), 1e-12));
  EXPECT_TRUE(agree(dot_product_attention(q, k, k, {}, {.soft_cap = 1e-14}),
                    dot_product_attention(q * 0, k, k), 1e-12));
  EXPECT_FAILS(dot_product_attention(q, k, k, {}, {.soft_cap = 0}), "must be positive");
}

TEST(NnFunctions, HaveDerivatives) {
  const Code code = [](detail::Inputs in) -> List {
    const Tensor& x = in[0];
    const Tensor& v = in[1];
    return {binary_crossentropy(sigmoid(2 * x), x, {.from_logits = true}),
            categorical_crossentropy(x, exp(x), {.axis = 1}),
            batch_normalization(x, v, exp(v), 1, v, v),
            layer_normalization(x, v, v, Ints(1)),
            rms_normalization(x),
            adaptive_average_pool(x, 2),
            adaptive_max_pool(x, 2),
            dot_product_attention(x, x, x, {}, {.soft_cap = 0.7, .bias = v})};
  };
  EXPECT_TRUE(derivatives_hold(code, {reals({1, 3, 2, 2}), reals({3}, 2)}));
}

}  // namespace
}  // namespace cornu

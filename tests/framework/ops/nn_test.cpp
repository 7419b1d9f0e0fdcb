// Products and the ops of neural networks, on numbers that can be checked by hand.

#include <cmath>

#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

/// A batch of one sequence with one channel, or a kernel from one channel to one.
Tensor sequence(const TensorLiteral& values) {
  return reshape(tensor(values, DType::float32), {1, -1, 1});
}
Tensor taps(const TensorLiteral& values) { return reshape(sequence(values), {-1, 1, 1}); }

TEST(Matmul, FollowsNumpy) {
  const Tensor m = tensor({{1, 2}, {3, 4}});
  const Tensor v = tensor({1, 10});
  expect_examples({
      EXAMPLE(matmul(m, m), tensor({{7, 10}, {15, 22}})),
      EXAMPLE(matmul(m, m, {.transpose_a = true}), tensor({{10, 14}, {14, 20}})),
      EXAMPLE(matmul(m, v), tensor({21, 43})),
      EXAMPLE(matmul(v, m), tensor({31, 42})),
      EXAMPLE(matmul(v, v * 0.5), tensor(50.5)),
      EXAMPLE(matmul(v, stack({m, -m})), tensor({{31, 42}, {-31, -42}})),
      EXAMPLE(matmul(m > 3, m > 2), tensor({{false, false}, {true, true}})),
      EXAMPLE(matmul(ones({2, 0}), ones({0, 3})), zeros({2, 3})),
  });
  EXPECT_FAILS(matmul(ones({2, 3}), ones({4, 5})), "3 columns to match the right factor's 4 rows");
  EXPECT_FAILS(matmul(m, tensor(2)), "at least one axis");
}

TEST(Conv, PadsAsKerasDoes) {
  const Tensor x = sequence({1, 2, 3, 4});
  const Tensor w = taps({1, 10, 100});
  expect_examples({
      EXAMPLE(conv(x, w), sequence({321, 432})),
      EXAMPLE(conv(x, w, {.padding = "same"}), sequence({210, 321, 432, 43})),
      EXAMPLE(conv(x, w, {.strides = 2, .padding = "same"}), sequence({321, 43})),
      EXAMPLE(conv(x, w, {.padding = "causal", .dilation_rate = 2}),
              sequence({100, 200, 310, 420})),
      EXAMPLE(conv_transpose(sequence({1, 2}), w, {.strides = 2}), sequence({1, 10, 102, 20, 200})),
      EXAMPLE(conv_transpose(sequence({1, 2}), w, {2, "same"}), sequence({1, 10, 102, 20})),
      EXAMPLE(conv_transpose(sequence({1, 2}), w, {2, "same"}, 0), sequence({10, 102, 20})),
      EXAMPLE(conv_transpose(sequence({1, 2}), taps({5}), {.strides = 2}), sequence({5, 0, 10, 0})),
      EXAMPLE(depthwise_conv(tensor({{{1, 10}}}), tensor({{{1, 2}, {3, 4}}})),
              tensor({{{1.0, 2.0, 30.0, 40.0}}})),
  });
}

TEST(Conv, ExplainsWhatDoesNotFit) {
  const Tensor x = ones({1, 5, 5, 4});
  EXPECT_FAILS(conv(x, ones({3, 3, 3, 8})),
               "expects 3 channels, but the input has shape (1, 5, 5, 4)");
  EXPECT_FAILS(conv(x, ones({3, 3, 2, 7})), "2 groups, which do not divide the 7 filters");
  EXPECT_FAILS(conv(x, ones({3, 6, 4, 8})), "spans 6 positions does not fit axis 2");
  EXPECT_FAILS(conv(x, ones({0, 3, 4, 8})), "not empty");
  EXPECT_FAILS(conv(x, ones({3, 4, 8})), "a kernel of 4 known sizes");
  EXPECT_FAILS(conv(ones({5, 4}), ones({4, 8})), "1 to 3 spatial axes");
  EXPECT_FAILS(conv(x, ones({3, 3, 4, 8}), {.strides = 0}), "strides from 1");
  EXPECT_FAILS(conv(x, ones({3, 3, 4, 8}), {.padding = "causal"}), "over one axis");
  EXPECT_FAILS(depthwise_conv(x, ones({3, 3, 2, 1})), "channels, multiplier");
  EXPECT_FAILS(conv_transpose(x, ones({3, 3, 4, 8})), "expects 8 channels");
  EXPECT_FAILS(max_pool(x, {.pool_size = {2, 2, 2}}), "one for each of the 2 spatial axes");
}

TEST(Pooling, LeavesPaddingOut) {
  const Tensor x = sequence({1, 5, 2, 4, -3});
  expect_examples({
      EXAMPLE(max_pool(x), sequence({5, 4})),
      EXAMPLE(max_pool(x, {.padding = "same"}), sequence({5, 4, -3})),
      EXAMPLE(max_pool(cast(x, DType::int32), {3, 1}), tensor({{{5}, {5}, {4}}})),
      EXAMPLE(average_pool(x, {.padding = "same"}), sequence({3, 3, -3})),
  });
}

TEST(Normalization, UsesTheStatisticsOfItsAxes) {
  const Tensor x = tensor({{1.0, 10.0}, {3.0, 30.0}});
  expect_examples(
      {
          EXAMPLE(normalize_batch(x, tensor({2.0, 3.0}), {}, 0).output,
                  tensor({{-2.0, -3.0}, {2.0, 3.0}})),
          EXAMPLE(normalize_batch(x, {}, {}).mean, tensor({2.0, 20.0})),
          EXAMPLE(normalize_batch(x, {}, {}).variance, tensor({1.0, 100.0})),
          EXAMPLE(layer_normalization(x, {}, tensor({5.0, 0.0}), -1, 0),
                  tensor({{4.0, 1.0}, {4.0, 1.0}})),
      },
      1e-6);
  EXPECT_FAILS(normalize_batch(x, ones({3}), {}), "a scale and an offset of shape (2,)");
  EXPECT_EQ(layer_normalization(tensor({{1.0, 6.0}, {3.0, 2.0}}), {}, {}, 0, 0).to_vector(),
            std::vector<float>({-1, 1, 1, -1}));
  EXPECT_FAILS(layer_normalization(x, {}, {}, -1, -1), "epsilon of at least 0");
}

TEST(Softmax, SurvivesLargeLogitsAndChecksLabels) {
  const Tensor logits = tensor({{1000.0, 1000.0}, {0.0, 1000.0}});
  const Tensor losses = tensor({std::log(2.0), 1000.0});
  expect_examples(
      {
          EXAMPLE(softmax(logits), tensor({{0.5, 0.5}, {0.0, 1.0}})),
          EXAMPLE(softmax(logits, 0), tensor({{1.0, 0.5}, {0.0, 0.5}})),
          EXAMPLE(softmax_crossentropy(tensor({{0.0, 1.0}, {1.0, 0.0}}), logits), losses),
          EXAMPLE(sparse_softmax_crossentropy(tensor({1, 0}, DType::int64), logits), losses),
      },
      1e-7);
  EXPECT_FAILS(sparse_softmax_crossentropy(tensor({0, 2}), logits),
               "from 0 to 1 for 2 classes, but got 2");
  EXPECT_FAILS(sparse_softmax_crossentropy(tensor({0L, 1L << 32}, DType::int64), logits),
               "from 0 to 1");
  EXPECT_FAILS(sparse_softmax_crossentropy(tensor({0}), logits), "one label for each");
  EXPECT_FAILS(softmax(logits, 2), "has no axis 2");
}

}  // namespace
}  // namespace cornu

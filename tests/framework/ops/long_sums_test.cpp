// Equal terms are the worst case for a float32 sum, since their rounding errors all point one way.
// Added one by one, the sums here are off by 1e-4 to 1e-1.

#include <cmath>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/updates.h"
#include "cornu/framework/random.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;
using detail::Inputs;

constexpr double kTenth = 0.1F;
constexpr std::int64_t kMillion = 1 << 20;

Tensor tenths(const Shape& shape) { return full(shape, kTenth); }

/// Expects every element that `code` gives, eagerly and compiled, to be `expected`.
void expect_all(const std::function<Tensor(Inputs)>& code, const List& inputs, double expected,
                double tolerance = 1e-5) {
  const Code listed = [&](Inputs in) { return List{code(in)}; };
  for (const Tensor& result : {code(inputs), compiled(listed, inputs)[0]}) {
    EXPECT_NEAR(min(result).item<double>(), expected, tolerance * expected);
    EXPECT_NEAR(max(result).item<double>(), expected, tolerance * expected);
  }
}

/// The gradient of `sum(code(in) * 0.1)` by input 1.
std::function<Tensor(Inputs)> weight_gradient(const std::function<Tensor(Inputs)>& code) {
  return [code](Inputs in) {
    GradientTape tape;
    tape.watch(in[1]);
    return tape.gradient(sum(code(in) * kTenth), in[1]);
  };
}

TEST(LongSums, InLayerNormalization) {
  const auto normalized = [](Inputs in) { return layer_normalization(in[0]); };
  for (const std::int64_t size : {100, 256 * 256 * 3}) {
    expect_all(normalized, {full({2, size}, 293.15)}, 0);
  }
  const Tensor noise = random::normal({1, kMillion}, 1e4, 1, DType::float32, 1);
  const auto gradient = gradients_of([&](Inputs in) { return List{normalized(in)}; });
  const List wide{cast(noise, DType::float64)};
  // Half a unit in the last place of the mean is 5e-4.
  EXPECT_TRUE(agree(cast(normalized(List{noise}), DType::float64), normalized(wide), 1e-4));
  EXPECT_TRUE(agree(cast(gradient(List{noise})[0], DType::float64), gradient(wide)[0], 5e-4));

  expect_all(weight_gradient([](Inputs in) { return layer_normalization(in[0], {}, in[1]); }),
             {ones({kMillion, 2}), zeros({2})}, kTenth * kMillion);
}

TEST(LongSums, InBatchNormalization) {
  expect_all([](Inputs in) { return normalize_batch(in[0], {}, {}).mean; }, {tenths({kMillion, 2})},
             kTenth);
  expect_all(weight_gradient([](Inputs in) { return normalize_batch(in[0], {}, in[1]).output; }),
             {ones({kMillion, 2}), zeros({2})}, kTenth * kMillion);
}

TEST(LongSums, InSoftmax) {
  const Tensor logits = where(equal(arange(2 * kMillion), 0), 0, log(tenths({1, 1})));
  const double total = 1 + kTenth * (2 * kMillion - 1);
  expect_all([](Inputs in) { return max(softmax(in[0])); }, {logits}, 1 / total);
  expect_all([](Inputs in) { return -max(log_softmax(in[0])); }, {logits}, std::log(total));
  expect_all([](Inputs in) { return sparse_softmax_crossentropy(zeros({1}, DType::int32), in[0]); },
             {logits}, std::log(total));
}

TEST(LongSums, InPoolingAndLongFilters) {
  expect_all([](Inputs in) { return average_pool(in[0], {.pool_size = 512}); },
             {tenths({1, 512, 512, 1})}, kTenth);
  constexpr std::int64_t kTaps = 1 << 15;
  for (const std::int64_t channels : {1, 16}) {
    expect_all([](Inputs in) { return conv(in[0], in[1]); },
               {ones({1, kTaps, channels}), tenths({kTaps, channels, 1})},
               kTenth * kTaps * channels);
  }
}

TEST(LongSums, InTheGradientsOfOverlappingWindows) {
  constexpr int kSize = 6000;
  const PoolOptions sliding{.pool_size = kSize, .strides = 1};
  const Tensor peak = broadcast_to(
      reshape(cast(equal(arange(2 * kSize), kSize), DType::float32), {-1, 1}), {2, 2 * kSize, 2});
  const auto at_the_peak = [&](auto pool) {
    return [&, pool](Inputs in) {
      return take(weight_gradient([&](Inputs x) { return pool(x[1], sliding); })(in), kSize, 1);
    };
  };
  expect_all(at_the_peak(average_pool), {peak, peak}, kTenth);
  expect_all(at_the_peak(max_pool), {peak, peak}, kTenth * kSize);
}

TEST(LongSums, InReductionsAndScans) {
  const auto total = [](const Axes& axes) {
    return [axes](Inputs in) { return sum(in[0] * kTenth, axes); };
  };
  expect_all(total({0, 1}), {ones({16, kMillion})}, kTenth * 16 * kMillion);
  expect_all(total(1), {ones({3, kMillion / 64, 300})}, kTenth * kMillion / 64);
  expect_all(total(0), {ones({8000, 2500})}, kTenth * 8000);
  expect_all([](Inputs in) { return max(cumsum(in[0], 0)); }, {tenths({kMillion})},
             kTenth * kMillion);
}

TEST(LongSums, InMatrixProducts) {
  const auto product = [](Inputs in) { return matmul(in[0], in[1]); };
  expect_all(product, {ones({1, kMillion}), tenths({kMillion, 1})}, kTenth * kMillion);
  expect_all(product, {ones({1, kMillion}), tenths({kMillion, 5})}, kTenth * kMillion, 3e-5);
  expect_all(product, {ones({2, 3, kMillion}), tenths({2, kMillion, 5})}, kTenth * kMillion);
  expect_all(weight_gradient(product), {ones({4 * kMillion, 2}), zeros({2, 5})},
             kTenth * 4 * kMillion);
}

TEST(LongSums, InTheGradientsOfKernels) {
  const auto dense = weight_gradient([](Inputs in) { return conv(in[0], in[1]); });
  const auto depthwise = weight_gradient([](Inputs in) { return depthwise_conv(in[0], in[1]); });
  expect_all(dense, {ones({1, 1025, 1025, 2}), zeros({2, 2, 2, 3})}, kTenth * kMillion);
  expect_all(dense, {ones({1, 1026, 1026, 8}), zeros({3, 3, 8, 8})}, kTenth * kMillion);
  expect_all(depthwise, {ones({1024, 34, 34, 2}), zeros({3, 3, 2, 1})}, kTenth * kMillion);
}

TEST(LongSums, InScatters) {
  // Every other update goes to entry 2, and the others to an entry each.
  const Tensor numbers = arange(kMillion);
  const Tensor indices = where(equal(mod(numbers, 2), 0), 2, numbers);
  const Tensor sums = index_add(ones({2, kMillion, 2}), indices, tenths({}), 1);
  const Tensor counts = where(equal(numbers, 2), kMillion / 2, mod(numbers, 2));
  const Tensor expected = 1 + kTenth * reshape(cast(counts, DType::float64), {-1, 1});
  EXPECT_LT(max(abs(cast(sums, DType::float64) / expected - 1)).item<double>(), 1e-7);

  const auto picked = [](Inputs in) { return take_along_axis(in[1], in[0], -1); };
  const Tensor places = broadcast_to(reshape(arange(2), {2, 1}), {2, kMillion});
  expect_all([&](Inputs in) { return sum(weight_gradient(picked)(in) * eye(2), 1); },
             {places, zeros({2, 2})}, kTenth * kMillion);
}

TEST(LongSums, InTheRowsOfAnEmbeddingsUpdate) {
  const auto velocity = [](Inputs in) {
    const Tensor gradient = index_add(zeros({1, 3}), in[0], in[1]);
    return -detail::momentum_update({in[2], in[2]}, gradient, ones({}), 0.9, false).velocity;
  };
  expect_all(velocity, {zeros({kMillion}, DType::int32), tenths({kMillion, 3}), zeros({1, 3})},
             kTenth * kMillion);
}

}  // namespace
}  // namespace cornu

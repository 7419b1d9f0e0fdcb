// Convolutions, poolings and normalizations as functions of a model that is written and read.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/crossentropy.h"
#include "cornu/framework/ops/image.h"
#include "cornu/framework/ops/nn.h"
#include "cornu/framework/ops/normalization.h"
#include "cornu/framework/ops/patches.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using Step = Tensor (*)(const Tensor&);
using X = const Tensor&;

Tensor fixed(const Shape& shape) { return random::uniform(shape, 0.1, 0.9, DType::float32, 1); }

Ref<Network> network_of(Step step) {
  const Tensor x = input({6, 4, 2});
  return make<Network>(x, step(x));
}

TEST(WrittenFunctions, KeepTheirSettings) {
  const Step steps[] = {
      [](X x) { return conv(x, fixed({3, 2, 1, 4}), {.strides = {2, 1}, .padding = "same"}); },
      [](X x) { return conv(x[0], fixed({2, 2, 3}), {.padding = "causal", .dilation_rate = 2}); },
      [](X x) { return separable_conv(x, fixed({2, 2, 2, 3}), fixed({1, 1, 6, 2}), {2}); },
      [](X x) { return conv_transpose(x, fixed({3, 3, 1, 2}), {.strides = 2}, {1, 0}); },
      [](X x) { return max_pool(x, {{3, 2}, 1, "same"}) + average_pool(x, {3, 1, "same"}); },
      [](X x) { return adaptive_max_pool(x, {4, 3}) + adaptive_average_pool(x, {4, 3}); },
      [](X x) { return layer_normalization(x, fixed({6}), {}, 1, 0.1); },
      [](X x) { return layer_normalization(x, {}, fixed({6, 2}), {1, 3}, 0.1); },
      [](X x) { return rms_normalization(x, fixed({2}), {1, 2}, 0.1); },
      [](X x) { return batch_normalization(x, fixed({4}), fixed({4}), 2); },
      [](X x) {
        const NormalizedBatch batch = normalize_batch(x, fixed({2}), fixed({2}) * 2, 0.1);
        return batch.output + batch.mean * batch.variance;
      },
      [](X x) { return categorical_crossentropy(x, x * 2, {.from_logits = true, .axis = 1}); },
      [](X x) { return binary_crossentropy(x, x * 2, {.from_logits = true}); },
      [](X x) { return image::resize(x, 3, 3, {"bicubic", true, false, true, 2}); },
      [](X x) { return image::ssim(x, square(x), {.max_val = 2, .filter_size = 3}); },
      [](X x) { return depth_to_space(space_to_depth(x, 2) * fixed({8}), 2); },
      [](X x) { return fold(unfold(x, 2, {.padding = 1}), {4, 2}, 2, {.padding = 1}); },
  };
  const Tensor images = fixed({3, 6, 4, 2});
  for (const Step& step : steps) {
    const Ref<Network> network = network_of(step);
    EXPECT_TRUE(near(network(images), step(images))) << &step - steps;
    EXPECT_TRUE(near(deserialize_layer(serialize_layer(*network))(images), step(images)))
        << &step - steps;
  }
}

TEST(WrittenFunctions, AreRefusedRatherThanChanged) {
  const Step steps[] = {
      [](X x) { return image::gaussian_blur(x, 5); },
      [](X x) { return image::affine_transform(x, fixed({1, 8}), {.fill_mode = "wrap"}); },
      [](X x) { return extract_patches(x, 2); },
      [](X x) { return searchsorted(arange(3.0), x, "right"); },
      [](X x) { return binary_crossentropy(x, x, {.epsilon = 0.1}); },
  };
  for (const Step& step : steps) {
    EXPECT_THAT(error_of([&] { serialize_layer(*network_of(step)); }),
                ::testing::HasSubstr("cannot write the op"));
  }
}

}  // namespace
}  // namespace cornu::testing

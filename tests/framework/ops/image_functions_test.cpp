// Patches, warps, filters and the measures of similarity.

#include <cmath>

#include "cornu/framework/ops/image.h"
#include "cornu/framework/ops/patches.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

/// A batch of one image with one channel.
Tensor picture(const TensorLiteral& rows) {
  return expand_dims(expand_dims(tensor(rows, DType::float32), 0), -1);
}

TEST(Patches, AreTakenAndPutBack) {
  const Tensor x = counting({1, 2, 3, 1});
  const Tensor volume = counting({2, 3, 4, 5, 2});
  const PatchOptions overlapping = {.strides = 2, .padding = "same"};
  expect_examples({
      EXAMPLE(extract_patches(x, 2, {.strides = 1})[0][0], tensor({{0, 1, 3, 4}, {1, 2, 4, 5}})),
      EXAMPLE(extract_patches(x, 2, {.padding = "same"})[0][0][1], tensor({2, 0, 5, 0})),
      EXAMPLE(ravel(extract_patches(x, {1, 2}, {.dilation_rate = 2})), tensor({0, 2, 3, 5})),
      EXAMPLE(
          reconstruct_patches(extract_patches(volume, 3, overlapping), 3, {3, 4, 5}, overlapping),
          volume),
      EXAMPLE(ravel(reconstruct_patches(ones({1, 2, 2}), 2, {}, {.strides = 1}, "sum")),
              tensor({1.0, 2.0, 1.0})),
      EXAMPLE(unfold(moveaxis(x, -1, 1), 2)[0], tensor({{0, 1}, {1, 2}, {3, 4}, {4, 5}})),
      EXAMPLE(fold(unfold(moveaxis(x, -1, 1), 2), {2, 3}, 2)[0][0], tensor({{0, 2, 2}, {3, 8, 5}})),
      EXAMPLE(space_to_depth(counting({1, 2, 4, 1}), 2)[0][0],
              tensor({{0, 1, 4, 5}, {2, 3, 6, 7}})),
      EXAMPLE(depth_to_space(space_to_depth(counting({2, 2, 4, 3}), 2), 2), counting({2, 2, 4, 3})),
  });
  EXPECT_FAILS(extract_patches(x, 3), "does not fit");
  EXPECT_FAILS(reconstruct_patches(ones({1, 2, 2, 5}), 2), "not divisible");
  EXPECT_FAILS(reconstruct_patches(ones({1, 2, 2, 4}), 2, 9), "but there are (2, 2)");
  EXPECT_FAILS(fold(ones({1, 4, 3}), 2, 2), "1 blocks");
  EXPECT_FAILS(space_to_depth(x, 2), "multiples of 2");
  EXPECT_FAILS(depth_to_space(x, 0), "block_size");
}

TEST(Warps, FillBeyondTheEdges) {
  const auto sampled = [](const char* fill_mode) {
    return image::map_coordinates(tensor({1, 2, 4}), tensor({{-1.0, 0.5, 2.5, 4.0}}),
                                  {.fill_mode = fill_mode, .fill_value = 8});
  };
  expect_examples({
      EXAMPLE(sampled("constant"), tensor({8.0, 1.5, 6.0, 8.0})),
      EXAMPLE(sampled("nearest"), tensor({1.0, 1.5, 4.0, 4.0})),
      EXAMPLE(sampled("wrap"), tensor({4.0, 1.5, 2.5, 2.0})),
      EXAMPLE(sampled("reflect"), tensor({1.0, 1.5, 4.0, 2.0})),
      EXAMPLE(sampled("mirror"), tensor({2.0, 1.5, 3.0, 1.0})),
  });
  for (const char* fill_mode : {"constant", "nearest", "wrap", "reflect", "mirror"}) {
    EXPECT_NO_THROW(image::map_coordinates(ones({1}), tensor({{NAN, INFINITY, -1e30}}),
                                           {.fill_mode = fill_mode}));
  }
  EXPECT_FAILS(sampled("border"), "fill_mode");
  EXPECT_FAILS(image::map_coordinates(ones({2, 2}), ones({3, 1})), "the rank of `inputs`");
}

TEST(Warps, MovePixels) {
  const Tensor x = picture({{1, 2, 3}, {4, 5, 6}});
  const Tensor moved = picture({{0, 1, 2}, {0, 4, 5}});
  const Tensor corners = tensor({{{0, 0}, {2, 0}, {2, 1}, {0, 1}}});
  expect_examples(
      {
          EXAMPLE(image::perspective_transform(x, corners, corners + tensor({1, 0})), moved),
          EXAMPLE(image::displace(x, broadcast_to(tensor({0, -1}), {1, 2, 3, 2})), moved),
          EXAMPLE(image::scale_and_translate(x, x.shape(), tensor({1}), tensor({1}), 2), moved),
          EXAMPLE(image::scale_and_translate(x, {1, 4, 6, 1}, tensor({2, 2}), zeros({2}), {1, 2},
                                             {.method = "lanczos3"}),
                  image::resize(x, 4, 6, {.interpolation = "lanczos3"})),
          EXAMPLE(image::elastic_transform(x, {.alpha = 0}), x),
          EXAMPLE(image::elastic_transform(x, {}, 3), image::elastic_transform(x, {}, 3)),
      },
      1e-5);
  EXPECT_FAILS(image::perspective_transform(x, corners, corners[0]), "(batch, 4, 2)");
  EXPECT_FAILS(image::elastic_transform(x, {.sigma = 1e30}), "sigma");
  EXPECT_FAILS(image::scale_and_translate(x, {4}, tensor({1}), tensor({1}), 2), "of rank 4");
}

TEST(Filters, GiveKnownValues) {
  const Tensor x = picture({{0, 4, 0}});
  const double halving = 1 / std::sqrt(2 * std::log(2.0));  // The taps are 1/4, 1/2 and 1/4.
  const Tensor ramp = picture({{0, 1, 2}, {0, 1, 2}});
  const Tensor photo = drawn({{2, 12, 12, 3}, DType::float32, 0, 1}, 1);
  expect_examples(
      {
          EXAMPLE(image::gaussian_blur(x, {1, 3}, halving), picture({{1, 2, 1}})),
          EXAMPLE(image::gaussian_blur(x, 3, tensor({halving, 0.0})), x / 2),
          EXAMPLE(image::sobel_edges(ramp)[0][0],
                  tensor({{{0.0, 0.0}}, {{0.0, 8.0}}, {{0.0, 0.0}}})),
          EXAMPLE(image::ssim(photo, photo), ones({2})),
          EXAMPLE(image::ssim(x * 0 + 1, x * 0, {.filter_size = 1, .k1 = 1}), tensor({0.5})),
          EXAMPLE(image::psnr(x, x + 1, 10), tensor(20.0)),
      },
      1e-5);
  EXPECT_FAILS(image::gaussian_blur(x, 1 << 30), "a filter of 1 to");
  EXPECT_FAILS(image::ssim(x, x), "does not fit");
  EXPECT_FAILS(image::psnr(x, ramp, 1), "one shape");
}

TEST(ImageFunctions, HaveDerivatives) {
  const Code code = [](detail::Inputs in) -> List {
    const Tensor& x = in[0];
    const Tensor& pair = in[1];
    const Tensor corners = tensor({{{0, 0}, {2, 0}, {2, 2}, {0, 2}}}, DType::float64);
    return {fold(square(unfold(x, 2)), {3, 2}, 2),
            image::displace(x, x, {.fill_mode = "wrap"}),
            image::perspective_transform(x, corners * 1.1 + pair, corners),
            image::scale_and_translate(x, x.shape(), exp(pair), pair, {1, 2}, {.method = "cubic"}),
            image::gaussian_blur(x, 3, exp(pair)),
            image::sobel_edges(x),
            image::ssim(x, square(x), {.filter_size = 2})};
  };
  EXPECT_TRUE(derivatives_hold(
      code, {drawn({{1, 3, 3, 2}, DType::float64}, 1), drawn({{2}, DType::float64, 0.1, 0.4}, 2)}));
}

}  // namespace
}  // namespace cornu

#include "cornu/kernels/convolution.h"

#include <algorithm>
#include <span>

#include "backends/cpu/kernels/guarded_array.h"
#include "backends/cpu/kernels/windows.h"

namespace cornu::kernels {
namespace {

using Reference = GuardedArray<double>;

void check_pass(const ConvolutionShape& shape, ConvolutionPass pass, ConvolutionMethod method,
                const Doubles& a, const Doubles& b, std::int64_t size, std::int64_t columns) {
  SCOPED_TRACE(testing::Message() << "pass " << static_cast<int>(pass));
  const Doubles expected =
      run_gemm(*plan_convolution(Type::float64, shape, pass), Reference(a), Reference(b), size);
  // The direct sums are exact; Winograd's errors go with the size of a typical sum.
  const double tolerance =
      method == ConvolutionMethod::direct ? 0 : 2e-6 * std::ranges::max(expected);
  const Floats left(a);
  const Floats right(b);
  const FullEpilogue epilogue(size, columns);
  const Doubles with_epilogue = epilogue.apply(expected);
  for_each_machine([&] {
    const auto plan = plan_packed_convolution(shape, pass, method);
    const Floats packed(plan->packed_floats());
    if (plan->packed_floats() > 0) plan->pack(right.data(), packed.data());
    const Floats& taken = plan->packed_floats() > 0 ? packed : right;
    EXPECT_TRUE(agree(run_gemm(*plan, left, taken, size), expected, tolerance));
    if (pass == ConvolutionPass::kernel_gradient) return;
    EXPECT_TRUE(
        agree(run_gemm(*plan, left, taken, size, epilogue.get()), with_epilogue, tolerance));
  });
}

void check_all_passes(std::span<const ConvolutionShape> shapes, ConvolutionMethod method) {
  for (const ConvolutionShape& shape : shapes) {
    SCOPED_TRACE(testing::Message() << "shape " << &shape - shapes.data());
    const std::int64_t in = shape.input_channels;
    const std::int64_t out = shape.output_channels;
    const Doubles x = quarters(shape.batch * shape.window.inputs() * in);
    const Doubles w = quarters(shape.window.taps() * in / shape.groups * out);
    const Doubles y = quarters(shape.batch * shape.window.outputs() * out);
    check_pass(shape, ConvolutionPass::forward, method, x, w, std::ssize(y), out);
    check_pass(shape, ConvolutionPass::input_gradient, method, y, w, std::ssize(x), in);
    check_pass(shape, ConvolutionPass::kernel_gradient, method, x, y, std::ssize(w), out);
  }
}

TEST(Convolution, ReferenceMatchesASumByHand) {
  const ConvolutionShape shape{.window = line(axis(5, 2, 2, 1, 1, 2))};
  const auto plan = plan_convolution(Type::float64, shape, ConvolutionPass::forward);
  EXPECT_TRUE(
      agree(run_gemm(*plan, Reference(Doubles{1, 2, 3, 4, 5}), Reference(Doubles{10, 1}), 3),
            {2, 24, 40}));
}

TEST(Convolution, MatchesTheReferenceInEveryPass) {
  const ConvolutionShape shapes[] = {
      {9, square(axis(12, 3)), 1, 32},
      {5, square(axis(10, 3, 1, 1, 1)), 16, 16},
      {3, square(axis(11, 3, 2, 0, 1)), 3, 21},
      {1, square(axis(4, 3, 1, 1, 1)), 130, 192},     // Divides the panels.
      {5, square(axis(5, 3, 1, 1, 1)), 129, 140},     // Goes tap by tap.
      {2, line(axis(9, 3, 2, 1, 1)), 260, 256, 2},    // So does its forward pass only.
      {1, line(axis(2, 2, 1, 1, 1)), 128, 8},         // No tap serves all pixels.
      {1, square(axis(150, 3, 2, 1, 1)), 5, 7},       // Cuts one image into bands.
      {2, square(axis(9, 1, 2)), 32, 48},             // Leaves inputs unread.
      {2, square(axis(5, 1)), 19, 33},                // A matmul.
      {2, square(axis(3, 5, 1, 6, 6)), 4, 8},         // Windows wholly in the padding.
      {3, line(axis(40, 4, 1, 9, 0, 3)), 6, 10},      // Causal and dilated.
      {2, line(axis(30, 3, 2, 1, 2, 2)), 12, 36, 3},  // Grouped.
      {2, line(axis(9, 3)), 5, 10, 5},                // A depth multiplier.
      {1, line(axis(3, 3)), 3000, 16},                // Deeper than one block.
      {2, {{axis(4, 2), axis(5, 3, 2, 1, 1), axis(6, 2, 1, 0, 1)}}, 3, 9},
      {7, square(axis(20, 3, 1, 1, 1)), 32, 32, 32},  // Depthwise.
      {2, square(axis(13, 5, 2, 1, 2)), 19, 19, 19},
      {2, line(axis(9, 2, 3)), 1, 1},
      {3, square(axis(11, 3, 2, 1, 1)), 37, 1},  // Narrow.
      {2, square(axis(7, 3, 1, 1, 1)), 16, 3},
      {2, line(axis(9, 4)), 20, 4},
      {2, square(axis(9, 1)), 16, 2},
      {2, line(axis(9, 2, 3)), 2, 9},
      {0, square(axis(5, 3)), 2, 3},
      {2, square(axis(5, 3)), 0, 3},
  };
  check_all_passes(shapes, ConvolutionMethod::direct);
}

TEST(Convolution, WinogradMatchesTheReferenceInEveryPass) {
  const ConvolutionShape shapes[] = {
      {5, square(axis(12, 3, 1, 1, 1)), 16, 16},
      {3, square(axis(13, 3)), 19, 37},  // Its input's gradient scatters.
      {9, square(axis(5, 3, 1, 1, 0)), 16, 8},
      {2, square(axis(11, 3)), 9, 16},
      {1, square(axis(4, 3, 1, 1, 1)), 70, 150},  // Divides the channels.
      {2, {{WindowAxis(), axis(1, 3, 1, 4, 0), axis(9, 3, 1, 0, 3)}}, 3, 2},
  };
  check_all_passes(shapes, ConvolutionMethod::winograd);
}

TEST(Convolution, ZeroWindowsGiveExactlyZeroBesideOthers) {
  const ConvolutionShape shape{64, square(axis(10, 3)), 32, 32};
  ASSERT_EQ(choose_method(shape, ConvolutionPass::forward), ConvolutionMethod::winograd);
  Doubles x = quarters(shape.batch * 100 * 32);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] *= i / 32 % 10 < 3 ? 0.1 : 0;
  const Doubles y = run_gemm(*plan_convolution(Type::float32, shape, ConvolutionPass::forward),
                             Floats(x), Floats(quarters(9 * 32 * 32)), shape.batch * 64 * 32);
  std::int64_t noisy = 0;
  for (std::size_t i = 0; i < y.size(); ++i) noisy += i / 32 % 8 >= 3 && y[i] != 0 ? 1 : 0;
  EXPECT_EQ(noisy, 0);
}

}  // namespace
}  // namespace cornu::kernels

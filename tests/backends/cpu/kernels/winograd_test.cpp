// Whatever else its tile holds, a result of Winograd's method is as good as its own terms allow.

#include <cmath>
#include <limits>
#include <random>

#include "backends/cpu/kernels/guarded_array.h"
#include "cornu/kernels/convolution.h"

namespace cornu::kernels {
namespace {

using enum ConvolutionPass;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kOutliers[] = {30, 300, -9999, 1e20, -3e38, kInfinity, kNan};

// The documented bound, as a share of the norm of a window times that of a filter.
constexpr double kBound = 2e-5;

ConvolutionShape shape_of(int size, int padding, int inputs, int outputs) {
  const WindowAxis axis{size, size + 2 * padding - 2, 3, 1, 1, padding};
  return {2, {{WindowAxis(), axis, axis}}, inputs, outputs};
}

const ConvolutionShape kPadded = shape_of(11, 1, 12, 20);
const ConvolutionShape kUnpadded = shape_of(9, 0, 18, 9);  // Its input's gradient scatters.
const ConvolutionShape kWide = shape_of(4, 1, 70, 90);     // Threads divide its channels.

Doubles normals(std::int64_t count) {
  static std::mt19937 engine(1);
  std::normal_distribution<float> normal;
  Doubles values(count);
  for (double& value : values) value = normal(engine);
  return values;
}

/// Images of random numbers.
struct Images {
  Images(const ConvolutionShape& shape, bool is_output)
      : side(is_output ? shape.window.axes[1].output : shape.window.axes[1].input),
        channels(is_output ? shape.output_channels : shape.input_channels),
        values(normals(shape.batch * side * side * channels)) {}

  /// Replaces each value by `change(value, y, x, channel)`, rounded to float32.
  template <typename Change>
  Images& change(const Change& change) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const std::int64_t pixel = i / channels;
      values[i] =
          static_cast<float>(change(values[i], pixel / side % side, pixel % side, i % channels));
    }
    return *this;
  }

  std::int64_t side;
  std::int64_t channels;
  Doubles values;
};

Doubles kernel_for(const ConvolutionShape& shape) {
  Doubles kernel = normals(9 * shape.input_channels * shape.output_channels);
  for (double& weight : kernel) weight /= 64;
  return kernel;
}

std::size_t size_of_result(const ConvolutionShape& shape, ConvolutionPass pass) {
  if (pass == kernel_gradient) return 9 * shape.input_channels * shape.output_channels;
  return pass == forward ? shape.batch * shape.window.outputs() * shape.output_channels
                         : shape.batch * shape.window.inputs() * shape.input_channels;
}

Doubles exactly(const ConvolutionShape& shape, ConvolutionPass pass, const Doubles& a,
                const Doubles& b) {
  return run_gemm(*plan_convolution(Type::float64, shape, pass), GuardedArray<double>(a),
                  GuardedArray<double>(b), size_of_result(shape, pass));
}

Doubles by_winograd(const ConvolutionShape& shape, ConvolutionPass pass, const Doubles& a,
                    const Doubles& b, const Epilogue& epilogue = {}) {
  const auto plan = plan_packed_convolution(shape, pass, ConvolutionMethod::winograd);
  const Floats right(b);
  const Floats packed(plan->packed_floats());
  if (pass != kernel_gradient) plan->pack(right.data(), packed.data());
  return run_gemm(*plan, Floats(a), pass == kernel_gradient ? right : packed,
                  size_of_result(shape, pass), epilogue);
}

Doubles squares(Doubles values) {
  for (double& value : values) value *= value;
  return values;
}

/// Expects each result within `kBound` times the root of its `squared_norms`, or not finite if the
/// exact one is not.
void expect_within(const ConvolutionShape& shape, ConvolutionPass pass, const Doubles& a,
                   const Doubles& b, const Doubles& squared_norms) {
  const Doubles expected = exactly(shape, pass, a, b);
  for_each_machine([&] {
    const Doubles actual = by_winograd(shape, pass, a, b);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      if (std::isfinite(expected[i])) {
        if (std::abs(actual[i] - expected[i]) <= kBound * std::sqrt(squared_norms[i])) continue;
      } else if (!std::isfinite(actual[i])) {
        continue;
      }
      FAIL() << "pass " << static_cast<int>(pass) << ": element " << i << " is " << actual[i]
             << ", not " << expected[i];
    }
  });
}

/// Goes by the norm of each result's window times that of its filter.
void expect_bound(const ConvolutionShape& shape, ConvolutionPass pass, const Doubles& images) {
  const Doubles kernel = kernel_for(shape);
  const double filter =
      9.0 * (pass == forward ? shape.input_channels : shape.output_channels) / 4096;
  expect_within(shape, pass, images, kernel,
                exactly(shape, pass, squares(images), Doubles(kernel.size(), filter)));
}

/// Goes by the norm of each result's own terms, which is far less.
void expect_own_terms(const ConvolutionShape& shape, ConvolutionPass pass, const Doubles& a,
                      const Doubles& b) {
  expect_within(shape, pass, a, b, exactly(shape, pass, squares(a), squares(b)));
}

template <typename Check>
void for_both_data_passes(const Check& check) {
  for (const ConvolutionShape& shape : {kPadded, kUnpadded}) {
    check(shape, forward, Images(shape, false));
    check(shape, input_gradient, Images(shape, true));
  }
}

TEST(Winograd, KeepsAnOutlierToItsOwnWindows) {
  for (const double outlier : kOutliers) {
    SCOPED_TRACE(outlier);
    const auto spoil = [&](double value, auto y, auto x, auto channel) {
      return (y == 3 && x == 3 && channel == 7) || (y == 0 && x == 6) ? outlier : value;
    };
    for_both_data_passes([&](const auto& shape, auto pass, Images images) {
      expect_bound(shape, pass, images.change(spoil).values);
    });
  }
}

TEST(Winograd, KeepsSmallAndZeroRegionsBesideLargeOnes) {
  for (const double factor : {0.03, 1e-3, 1e-9, 1e-25, 0.0}) {
    for (const double level : {1.0, 1e-22}) {
      if (factor > 0 && factor * level < 1e-35) continue;  // No float32 is so small.
      SCOPED_TRACE(testing::Message() << factor << " of " << level);
      for_both_data_passes([&](const auto& shape, auto pass, Images images) {
        images.change(
            [&](double value, auto, auto x, auto) { return value * level * (x < 2 ? 1 : factor); });
        expect_bound(shape, pass, images.values);
      });
    }
  }
}

TEST(Winograd, AppliesTheEpilogueToRecomputedPixels) {
  for (const auto& [shape, pass] :
       {std::pair(kWide, forward), std::pair(kUnpadded, input_gradient)}) {
    Images images(shape, pass != forward);
    images.change(
        [](double value, auto y, auto x, auto) { return x + y == 0 ? 1e9 : (y > 1 ? 0 : value); });
    const Doubles kernel = kernel_for(shape);
    const FullEpilogue epilogue(size_of_result(shape, pass),
                                pass == forward ? shape.output_channels : shape.input_channels);
    const Doubles expected = epilogue.apply(exactly(shape, pass, images.values, kernel));
    for_each_machine([&, shape = shape, pass = pass] {
      EXPECT_TRUE(
          agree(by_winograd(shape, pass, images.values, kernel, epilogue.get()), expected, 1e-5));
    });
  }
}

TEST(Winograd, GatesAScatteredGradient) {
  const Doubles grads = Images(kUnpadded, true).values;
  const Doubles kernel = kernel_for(kUnpadded);
  Doubles expected = exactly(kUnpadded, input_gradient, grads, kernel);
  const Floats gate(quarters(std::ssize(expected)));
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] *= gate.data()[i] > 0 ? 1 : 0;
  for_each_machine([&] {
    EXPECT_TRUE(agree(by_winograd(kUnpadded, input_gradient, grads, kernel, {.gate = gate.data()}),
                      expected, 1e-5));
  });
}

TEST(Winograd, SeesAnOutlierBehindAChannelInLargeUnits) {
  Images images(kPadded, false);
  images.change([](double value, auto y, auto x, auto channel) {
    if (channel == 0) return value * 0x1p20;
    return y == 5 && x == 5 ? -9999 : value;
  });
  Doubles kernel = kernel_for(kPadded);
  for (std::size_t i = 0; i < kernel.size(); ++i) kernel[i] *= i / 20 % 12 == 0 ? 0x1p-20 : 1;
  expect_own_terms(kPadded, forward, images.values, kernel);
}

TEST(Winograd, LeavesAnUnevenKernelToTheDirectMethod) {
  for (const double weight : {1e6, kInfinity, kNan}) {
    for_both_data_passes([&](const auto& shape, auto pass, const Images& images) {
      Doubles kernel = kernel_for(shape);
      kernel[3] = weight;  // In the first tap, which some windows have in the padding.
      expect_own_terms(shape, pass, images.values, kernel);
    });
  }
  // A causal mask, under which the last row of a window does not count, however large it is.
  Doubles masked = kernel_for(kPadded);
  std::fill(masked.begin() + 6 * 12 * 20, masked.end(), 0);
  Images images(kPadded, false);
  images.change([](double value, auto y, auto, auto) { return y % 3 == 2 ? value * 1e6 : value; });
  expect_own_terms(kPadded, forward, images.values, masked);
}

TEST(Winograd, LetsAMaskedLossCancelAnOutlierInTheKernelsGradient) {
  for (const double outlier : {-9999.0, 1e20, -3e37, kNan}) {
    for (const int reach : {0, 1}) {  // The mask covers the pixel, or all windows that hold it.
      SCOPED_TRACE(testing::Message() << outlier << " masked within " << reach);
      Images inputs(kPadded, false);
      Images grads(kPadded, true);
      inputs.change([&](double value, auto y, auto x, auto channel) {
        return y == 5 && x == 6 && channel == 2 ? outlier : value;
      });
      grads.change([&](double value, auto y, auto x, auto) {
        return std::abs(y - 5) <= reach && std::abs(x - 6) <= reach ? 0 : value;
      });
      expect_own_terms(kPadded, kernel_gradient, inputs.values, grads.values);
    }
  }
}

TEST(Winograd, KeepsAHugeGradFromTheTapsThatItDoesNotMeet) {
  for (const double outlier : {1e6, 1e20, kNan}) {
    Images grads(kPadded, true);
    grads.change(
        [&](double value, auto y, auto x, auto) { return y == 0 && x == 5 ? outlier : value; });
    expect_own_terms(kPadded, kernel_gradient, Images(kPadded, false).values, grads.values);
  }
}

// The direct sums of quarters are exact, so rounding errors show which method ran.
TEST(Winograd, StaysInUseForRectifiedInputsAndPooledGradients) {
  for (const ConvolutionShape& shape : {kPadded, kUnpadded}) {
    const auto coarse = [](double value) { return std::round(4 * value) / 4; };
    Images inputs(shape, false);
    Images grads(shape, true);
    inputs.change([&](double value, auto, auto, auto) { return coarse(std::max(value, 0.0)); });
    grads.change([&](double value, auto y, auto x, auto channel) {
      return (y % 2 * 2 + x % 2) == (channel + y / 2) % 4 ? coarse(value) : 0;
    });
    const Doubles kernel = quarters(std::ssize(kernel_for(shape)));
    const auto check = [&](ConvolutionPass pass, const Doubles& a, const Doubles& b,
                           std::size_t line) {
      const Doubles exact = exactly(shape, pass, a, b);
      const Doubles actual = by_winograd(shape, pass, a, b);
      std::size_t exact_lines = 0;
      for (std::size_t at = 0; at < exact.size(); at += line) {
        exact_lines += std::equal(&exact[at], &exact[at] + line, &actual[at]) ? 1 : 0;
      }
      EXPECT_LT(exact_lines, exact.size() / line / 20) << "pass " << static_cast<int>(pass);
    };
    check(forward, inputs.values, kernel, shape.output_channels);
    check(input_gradient, grads.values, kernel, shape.input_channels);
    check(kernel_gradient, inputs.values, grads.values, shape.output_channels);
  }
}

}  // namespace
}  // namespace cornu::kernels

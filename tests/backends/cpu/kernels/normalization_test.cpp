#include "cornu/kernels/normalization.h"

#include <limits>

#include "backends/cpu/kernels/guarded_array.h"
#include "cornu/kernels/softmax.h"

namespace cornu::kernels {
namespace {

constexpr double kEpsilon = 1e-3;
constexpr std::int64_t kSizes[][2] = {{1, 1},  {3, 2},     {34, 2},   {29, 10},
                                      {9, 16}, {2500, 35}, {40, 1000}};

// Random inputs, and what a normalization over rows or over channels makes of them.
struct Normalized {
  Normalized(std::int64_t rows, std::int64_t channels, bool over_rows)
      : x(quarters(rows * channels)),
        grad(quarters(rows * channels)),
        scale(quarters(channels)),
        offset(quarters(channels)),
        y(x.size()),
        x_gradient(x.size()),
        scale_gradient(channels),
        offset_gradient(channels) {
    const std::int64_t count = over_rows ? rows : channels;
    for (std::int64_t set = 0; set < (over_rows ? channels : rows); ++set) {
      const auto place = [&](auto i) {
        return over_rows ? i * channels + set : set * channels + i;
      };
      const auto average = [&](const auto& term) {
        double sum = 0;
        for (std::int64_t i = 0; i < count; ++i) sum += term(place(i));
        return sum / static_cast<double>(count);
      };
      mean.push_back(average([&](auto at) { return x[at]; }));
      variance.push_back(average([&](auto at) { return std::pow(x[at] - mean.back(), 2); }));
      const double deviation = std::sqrt(variance.back() + kEpsilon);
      const auto normal = [&](auto at) { return (x[at] - mean.back()) / deviation; };
      const auto scaled = [&](auto at) { return grad[at] * scale[at % channels]; };
      const double mean_grad = average(scaled);
      const double slope = average([&](auto at) { return scaled(at) * normal(at); });
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t at = place(i);
        y[at] = normal(at) * scale[at % channels] + offset[at % channels];
        x_gradient[at] = (scaled(at) - mean_grad - normal(at) * slope) / deviation;
        scale_gradient[at % channels] += grad[at] * normal(at);
        offset_gradient[at % channels] += grad[at];
      }
    }
  }

  template <typename Backward>
  void check_gradients(const Backward& backward) const {
    const Floats in_place(grad);
    const Floats of_scale(scale.size());
    const Floats of_offset(scale.size());
    backward(in_place.data(),
             NormalizationGradients{in_place.data(), of_scale.data(), of_offset.data()});
    EXPECT_TRUE(agree(in_place.values(), x_gradient, 1e-5));
    EXPECT_TRUE(agree(of_scale.values(), scale_gradient, 1e-4));
    EXPECT_TRUE(agree(of_offset.values(), offset_gradient));
  }

  Doubles x, grad, scale, offset;
  Doubles y, mean, variance, x_gradient, scale_gradient, offset_gradient;
};

TEST(BatchNormalization, MatchesTheFormula) {
  for (const auto& size : kSizes) {
    const std::int64_t rows = size[0], channels = size[1];
    const Normalized reference(rows, channels, true);
    const FullEpilogue epilogue(rows * channels, channels);
    const Floats x(reference.x), scale(reference.scale), offset(reference.offset);
    for_each_machine([&] {
      const BatchNormalization plan(rows, channels, kEpsilon);
      const GuardedArray<char> scratch(plan.scratch_bytes());
      const Floats y(reference.x), mean(channels), variance(channels);
      plan.forward(y.data(), scale.data(), offset.data(), y.data(), mean.data(), variance.data(),
                   scratch.data());
      EXPECT_TRUE(agree(y.values(), reference.y, 1e-5));
      const Floats gain(channels);
      const GuardedArray<double> sums(2 * channels);
      plan.forward_reduce(x.data(), sums.data(), scratch.data());
      plan.forward_finalize(sums.data(), scale.data(), mean.data(), variance.data(), gain.data());
      plan.forward_elementwise(x.data(), mean.data(), gain.data(), offset.data(), epilogue.get(),
                               y.data());
      EXPECT_TRUE(agree(y.values(), epilogue.apply(reference.y), 1e-5));
      EXPECT_TRUE(agree(mean.values(), reference.mean, 1e-6));
      EXPECT_TRUE(agree(variance.values(), reference.variance, 1e-6));
      reference.check_gradients([&](const float* grad, const NormalizationGradients& gradients) {
        plan.backward(x.data(), scale.data(), mean.data(), variance.data(), grad, gradients,
                      scratch.data());
      });
    });
  }
}

TEST(BatchNormalization, FindsASmallVarianceBesideALargeMean) {
  Doubles values(100'000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 2 == 0 ? 99'999.5 : 100'000.5;
  const Floats x(values), one(Doubles{1}), y(values.size()), mean(1), variance(1);
  const BatchNormalization plan(std::ssize(values), 1, kEpsilon);
  const GuardedArray<char> scratch(plan.scratch_bytes());
  plan.forward(x.data(), one.data(), one.data(), y.data(), mean.data(), variance.data(),
               scratch.data());
  EXPECT_FLOAT_EQ(*mean.data(), 100'000);
  EXPECT_FLOAT_EQ(*variance.data(), 0.25);
}

TEST(LayerNormalization, MatchesTheFormula) {
  for (const auto& size : kSizes) {
    const Normalized reference(size[0], size[1], false);
    const Floats x(reference.x), scale(reference.scale), offset(reference.offset);
    for_each_machine([&] {
      const LayerNormalization plan(size[0], size[1], kEpsilon);
      const GuardedArray<char> scratch(plan.scratch_bytes());
      const Floats y(reference.x);
      plan.forward(y.data(), scale.data(), offset.data(), y.data());
      EXPECT_TRUE(agree(y.values(), reference.y, 1e-5));
      reference.check_gradients([&](const float* grad, const NormalizationGradients& gradients) {
        plan.backward(x.data(), scale.data(), grad, gradients, scratch.data());
      });
    });
  }
}

TEST(Softmax, MatchesTheFormulas) {
  for (const auto& size : kSizes) {
    const std::int64_t rows = size[0], classes = size[1];
    Doubles x = quarters(rows * classes);
    for (double& value : x) value = 4 * value - 200;
    if (rows > 3) {
      x[1] = -std::numeric_limits<double>::infinity();
      x[2 * classes - 1] = std::numeric_limits<double>::quiet_NaN();
    }
    const Doubles grad = quarters(rows * classes);
    Doubles labels, logs, probabilities, gradient, losses, loss_gradient;
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t first = row * classes;
      const std::int64_t label = row * 7 % classes;
      double sum = 0;
      double expected = 0;
      for (auto at = first; at < first + classes; ++at) sum += std::exp(x[at]);
      for (auto at = first; at < first + classes; ++at)
        expected += std::exp(x[at]) / sum * grad[at];
      for (auto at = first; at < first + classes; ++at) {
        logs.push_back(x[at] - std::log(sum));
        probabilities.push_back(std::exp(logs[at]));
        gradient.push_back(probabilities[at] * (grad[at] - expected));
        loss_gradient.push_back((probabilities[at] - (at == first + label ? 1 : 0)) * grad[row]);
      }
      labels.push_back(static_cast<double>(label));
      losses.push_back(-logs[first + label]);
    }
    const GuardedArray<std::int32_t> y(labels);
    const Floats logits(x), grads(grad);
    for_each_machine([&] {
      const Floats result(x), loss(rows);
      softmax(result.data(), rows, classes, result.data());
      EXPECT_TRUE(agree(result.values(), probabilities, 1e-6));
      softmax_gradient(result.data(), grads.data(), rows, classes, result.data());
      EXPECT_TRUE(agree(result.values(), gradient, 1e-6));
      log_softmax(logits.data(), rows, classes, result.data());
      EXPECT_TRUE(agree(result.values(), logs, 1e-6));
      sparse_crossentropy(y.data(), logits.data(), rows, classes, loss.data());
      EXPECT_TRUE(agree(loss.values(), losses, 1e-6));
      sparse_crossentropy_gradient(y.data(), logits.data(), grads.data(), rows, classes,
                                   result.data());
      EXPECT_TRUE(agree(result.values(), loss_gradient, 1e-6));
    });
  }
}

}  // namespace
}  // namespace cornu::kernels

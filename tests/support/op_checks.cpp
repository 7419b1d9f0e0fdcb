#include "support/op_checks.h"

#include <cmath>
#include <random>

#include "cornu/framework/function.h"
#include "cornu/framework/internal/tape.h"
#include "cornu/framework/internal/transforms.h"

namespace cornu::checks {
namespace {

using detail::Inputs;
using testing::AssertionFailure;
using testing::AssertionSuccess;

/// Something to multiply each floating-point tensor by; undefined for the others.
List weights_like(Inputs tensors, int seed) {
  List weights;
  for (const Tensor& x : tensors) {
    weights.push_back(is_floating(x.dtype()) ? drawn({x.shape(), x.dtype(), -1, 1}, seed++)
                                             : Tensor());
  }
  return weights;
}

double inner_product(const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() ? sum(a * b).item<double>() : 0;
}

}  // namespace

Tensor drawn(const detail::Sample::Input& input, int seed) {
  std::mt19937 engine(seed);
  std::vector<double> values(input.shape.size());
  for (double& value : values) {
    value = input.low + (input.high - input.low) * std::ldexp(static_cast<double>(engine()), -32);
    if (!is_floating(input.dtype)) value = std::floor(value);
  }
  return cast(Tensor::copy_of(values, input.shape), input.dtype);
}

Tensor counting(const Shape& shape, DType dtype) {
  return reshape(cast(arange(shape.size()), dtype), shape);
}

AssertionResult agree(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.spec() != expected.spec()) {
    return AssertionFailure() << to_string(actual.spec()) << " is not "
                              << to_string(expected.spec());
  }
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  double scale = 1;
  for (const double value : wanted) {
    if (std::isfinite(value)) scale = std::max(scale, 1 + std::abs(value));
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || std::abs(got[i] - wanted[i]) <= tolerance * scale) continue;
    if (std::isnan(got[i]) && std::isnan(wanted[i])) continue;
    return AssertionFailure() << "element " << i << " of " << to_string(actual.spec()) << " is "
                              << got[i] << ", not " << wanted[i];
  }
  return AssertionSuccess();
}

AssertionResult agree(const List& actual, const List& expected, double tolerance) {
  if (actual.size() != expected.size()) {
    return AssertionFailure() << actual.size() << " results, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (auto result = agree(actual[i], expected[i], tolerance); !result) {
      return result << " in result " << i;
    }
  }
  return AssertionSuccess();
}

double rounding_of(DType dtype) {
  if (dtype == DType::float32) return 1e-5;
  if (dtype == DType::float64) return 1e-12;
  return dtype == DType::float16 ? 0x1p-8 : 0x1p-5;
}

AssertionResult derivatives_hold(const Code& code, const List& inputs) {
  constexpr double kStep = 1e-6;
  const List outputs = code(inputs);
  const List weights = weights_like(outputs, 100);
  const List directions = weights_like(inputs, 200);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!directions[i].defined()) continue;
    const auto moved = [&](double step) {
      List others = inputs;
      others[i] += directions[i] * step;
      return code(others);
    };
    const List above = moved(kStep);
    const List below = moved(-kStep);
    List tangents(inputs.size());
    tangents[i] = directions[i];
    const List both = detail::jacobian_vector_product(code, inputs, tangents);

    double by_forward_mode = 0;
    for (std::size_t k = 0; k < outputs.size(); ++k) {
      if (!weights[k].defined()) continue;
      const Tensor& tangent = both[outputs.size() + k];
      const Tensor grad = (above[k] - below[k]) / (2 * kStep);
      if (auto result = agree(tangent.defined() ? tangent : zeros_like(grad), grad, 1e-6);
          !result) {
        return result << " in the forward derivative of result " << k << " by input " << i;
      }
      by_forward_mode += inner_product(weights[k], tangent);
    }

    // Rules take short cuts for what is not wanted, so ask for this input alone and for all.
    for (const bool wants_all : {false, true}) {
      detail::Flags wanted(inputs.size(), wants_all);
      wanted[i] = true;
      const Tensor gradient = detail::vector_jacobian_product(code, inputs, weights, wanted)[i];
      if (gradient.defined() && gradient.spec() != inputs[i].spec()) {
        return AssertionFailure() << "gradient " << i << " is " << to_string(gradient.spec());
      }
      const double by_reverse_mode = inner_product(gradient, directions[i]);
      if (!(std::abs(by_reverse_mode - by_forward_mode) <=
            1e-10 * (1 + std::abs(by_forward_mode)))) {
        return AssertionFailure() << "along input " << i << " reverse mode gives "
                                  << by_reverse_mode << " and forward mode " << by_forward_mode;
      }
    }
  }
  return AssertionSuccess();
}

Code gradients_of(const Code& code) {
  return [code](Inputs inputs) {
    // Each result also weighs itself, so that second derivatives flow through the cotangents.
    const auto loss = [&](Inputs in) {
      List terms;
      for (const Tensor& output : code(in)) {
        if (!is_floating(output.dtype())) continue;
        const Tensor weights = weights_like({&output, 1}, 300 + static_cast<int>(terms.size()))[0];
        terms.push_back(cast(sum(weights * sin(output)), DType::float64));
      }
      return List{terms.empty() ? zeros({}, DType::float64) : sum(stack(terms))};
    };
    List gradients = detail::vector_jacobian_product(loss, inputs, List{ones({}, DType::float64)},
                                                     detail::Flags(inputs.size(), true));
    std::erase_if(gradients, [](const Tensor& gradient) { return !gradient.defined(); });
    return gradients;
  };
}

List compiled(const Code& code, const List& inputs) {
  const Function graph = function([&](const List& arguments) { return code(arguments); });
  return graph(inputs).flatten();
}

AssertionResult fails_with(std::string_view part, FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos)
      return AssertionSuccess();
    return AssertionFailure() << "the message is: " << error.what();
  }
  return AssertionFailure() << "nothing was thrown";
}

void expect_examples(const std::vector<Example>& examples, double tolerance) {
  for (const Example& example : examples) {
    EXPECT_TRUE(agree(example.evaluate(), example.expected, tolerance)) << example.text;
    EXPECT_TRUE(agree(function(example.evaluate)().tensor(), example.expected, tolerance))
        << example.text << ", compiled";
  }
}

}  // namespace cornu::checks

#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cornu/framework/internal/op.h"
#include "cornu/framework/ops.h"

namespace cornu::checks {

using List = std::vector<Tensor>;
using Code = std::function<List(detail::Inputs)>;
using testing::AssertionResult;

/// Numbers from [low, high) that depend only on `seed`; whole ones for an integer or bool dtype.
Tensor drawn(const detail::Sample::Input& input, int seed);

/// 0, 1, 2, ... in `shape`.
Tensor counting(const Shape& shape, DType dtype = DType::int32);

/// Whether shapes and dtypes are the same, and elements differ by at most `tolerance` times one
/// more than the largest expected magnitude. NaN equals NaN.
AssertionResult agree(const Tensor& actual, const Tensor& expected, double tolerance = 0);
AssertionResult agree(const List& actual, const List& expected, double tolerance = 0);

/// What rounding to `dtype` can do to a short computation.
double rounding_of(DType dtype);

/// Whether forward and reverse mode both give what central differences do, for float64 inputs.
AssertionResult derivatives_hold(const Code& code, const List& inputs);

/// The function that gives the gradients of a fixed weighted sum of the results of `code`.
Code gradients_of(const Code& code);

/// `code` on `inputs`, as a graph function.
List compiled(const Code& code, const List& inputs);

/// Whether `action` throws an `Error` whose message holds `part`.
AssertionResult fails_with(std::string_view part, FunctionRef<void()> action);

/// One expression, as its text and a way to evaluate it, with what it should give.
struct Example {
  const char* text;
  std::function<Tensor()> evaluate;
  Tensor expected;
};

/// Expects each example to hold, both eagerly and in a graph function.
void expect_examples(const std::vector<Example>& examples, double tolerance = 0);

}  // namespace cornu::checks

#define EXAMPLE(expression, ...)                                     \
  cornu::checks::Example {                                           \
    #expression, [&]() -> Tensor { return expression; }, __VA_ARGS__ \
  }
#define EXPECT_FAILS(expression, part) \
  EXPECT_TRUE(cornu::checks::fails_with(part, [&] { (void)(expression); }))

// Reductions, scans, products and special functions. Expected values are NumPy's and SciPy's.

#include <algorithm>
#include <cmath>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/threads.h"
#include "cornu/kernels/simd_targets.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

const double kNan = std::nan("");

Tensor gradient_at(const Tensor& x, FunctionRef<Tensor(const Tensor&)> function) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(function(x), x);
}

TEST(Reductions, GiveWhatNumpyGives) {
  const Tensor x = tensor({{1, 5, 3}, {4, 2, 6}});
  const Tensor none = zeros({0, 2});
  const Tensor holed = tensor({{1.0, kNan, 3.0}, {1.0, 3.0, 3.0}});
  expect_examples(
      {
          EXAMPLE(sum(x), tensor(21)),
          EXAMPLE(sum(x, -1, true), tensor({{9}, {12}})),
          EXAMPLE(sum(x, Ints()), x),
          EXAMPLE(sum(full({3}, 200, DType::uint8)), tensor(600)),
          EXAMPLE(sum(none, 0), zeros({2})),
          EXAMPLE(mean(x, 0), tensor({2.5, 3.5, 4.5})),
          EXAMPLE(mean(none), tensor(kNan)),
          EXAMPLE(mean(full({70000}, 2, DType::float16)), tensor(2, DType::float16)),
          EXAMPLE(prod(x, 1), tensor({15, 48})),
          EXAMPLE(prod(none), tensor(1.0)),
          EXAMPLE(max(-x, 1), tensor({-1, -2})),
          EXAMPLE(max(holed, 1), tensor({kNan, 3.0})),
          EXAMPLE(min(holed, 0), tensor({1.0, kNan, 3.0})),
          EXAMPLE(all(x > 1, 1), tensor({false, true})),
          EXAMPLE(any(x > 5, 1), tensor({false, true})),
          EXAMPLE(stack({all(none), any(none)}), tensor({true, false})),
          EXAMPLE(var(x, 0), tensor({2.25, 2.25, 2.25})),
          EXAMPLE(stddev(x), tensor(1.70782513)),
          EXAMPLE(median(x), tensor(3.5)),
          EXAMPLE(median(holed, 1, true), tensor({{kNan}, {3.0}})),
          EXAMPLE(quantile(x, 0.25, 0), tensor({1.75, 2.75, 3.75})),
          EXAMPLE(count_nonzero(x - 3), tensor(5)),
          EXAMPLE(logsumexp(tensor({1000.0, 1000.0})), tensor(1000.69314718)),
          EXAMPLE(logsumexp(full({2}, -HUGE_VAL)), tensor(-HUGE_VAL)),
          EXAMPLE(argmax(holed, 1), tensor({1, 1})),
          EXAMPLE(argmax(tile(holed, {1, 30}), 1), tensor({1, 1})),
          EXAMPLE(argmin(abs(arange(99.0, 0.0, -1) - 20.5), 0), tensor(78)),
          EXAMPLE(argmin(x, 0, true), tensor({{0, 1, 0}})),
          EXAMPLE(cumsum(x, 1), tensor({{1, 6, 9}, {4, 6, 12}})),
          EXAMPLE(cumprod(x, 0), tensor({{1, 5, 3}, {4, 10, 18}})),
          EXAMPLE(diff(x, 2), tensor({{-6}, {6}})),
      },
      1e-7);
}

TEST(Reductions, HaveGradientsAtZerosAndTies) {
  const Tensor x = tensor({2.0, 0.0, 3.0, 3.0});
  expect_examples({
      EXAMPLE(gradient_at(x, [](const Tensor& y) { return prod(y); }),
              tensor({0.0, 18.0, 0.0, 0.0})),
      EXAMPLE(gradient_at(x, [](const Tensor& y) { return cumprod(y, 0); }),
              tensor({1.0, 26.0, 0.0, 0.0})),
      EXAMPLE(gradient_at(x, [](const Tensor& y) { return max(y); }), tensor({0.0, 0.0, 0.5, 0.5})),
      EXAMPLE(gradient_at(zeros({2}), [](const Tensor& y) { return normalize(y, -1, 2, 0.5); }),
              full({2}, 2)),
  });
}

TEST(Reductions, AddUpAnyAxesOnAnyTargetAndNumberOfThreads) {
  const Shape shape = {5, 37, 3, 601};
  const Tensor whole = drawn({shape, DType::int32, -9, 10}, 1);
  const Tensor real = cast(whole, DType::float32);
  for (unsigned choice = 1; choice < 16; ++choice) {
    Ints axes;
    Tensor expected = whole;
    for (int axis = 0; axis < 4; ++axis) {
      if ((choice >> axis & 1) == 0) continue;
      axes.push_back(axis);
      expected = slice_axis(cumsum(expected, axis), axis, {.start = -1});
    }
    EXPECT_TRUE(agree(sum(whole, axes, true), expected)) << to_string(axes);
    for (const int threads : {1, 3}) {
      set_thread_count(threads);
      kernels::for_each_simd_target([&](std::string_view target) {
        EXPECT_TRUE(all(equal(sum(real, axes, true), expected)).item<bool>())
            << to_string(axes) << target;
      });
    }
  }
  set_thread_count(0);
}

TEST(Reductions, KeepTheirDigitsOverMillionsOfElements) {
  // One running float32 sum would be 4% off.
  const Tensor tenths = full({1 << 22}, 0.1);
  EXPECT_NEAR(mean(tenths).item(), 0.1, 1e-7);
  EXPECT_NEAR(mean(reshape(tenths, {-1, 2}), 0)[1].item(), 0.1, 1e-7);
  EXPECT_NEAR(cumsum(tenths, 0)[-1].item() / (1 << 22), 0.1, 1e-7);
}

TEST(Reductions, RefuseWhatDoesNotFit) {
  EXPECT_FAILS(sum(ones({2}), 1), "sum: ");
  EXPECT_FAILS(mean(ones({2}), {0, -1}), "mean: ");
  EXPECT_FAILS(max(ones({0, 2}), 0), "max: expected at least one element along axes (0,)");
  EXPECT_FAILS(argmin(ones({0}), 0), "at least one element");
  EXPECT_FAILS(quantile(ones({2}), 1.5), "q must be from 0 to 1");
}

TEST(SpecialFunctions, KeepTheirDigitsInTheTails) {
  const auto precise = [](double x) { return tensor(x, DType::float64); };
  for (const double y : {1e-300, 1e-9, 0.05, 0.1, 0.3, 0.5, 1.0, -1.5}) {
    EXPECT_NEAR(erfinv(erf(precise(y))).item<double>() / y, 1, 1e-14) << y;
  }
  EXPECT_NEAR(erfc(erfinv(precise(1 - 0x1p-50))).item<double>() * 0x1p50, 1, 1e-13);
  expect_examples({
      EXAMPLE(erfinv(tensor({0.0, -1.0, 2.0})), tensor({0.0, -HUGE_VAL, kNan})),
      EXAMPLE(power(arange(1.0, 4000.0), 2), square(arange(1.0, 4000.0))),
      EXAMPLE(exp2(tensor({-1, 3})), tensor({0.5, 8.0})),
      EXAMPLE(isclose(tensor({1.000001, 1.1, kNan, HUGE_VAL}), 1),
              tensor({true, false, false, false})),
      EXAMPLE(isclose(tensor({1.0, HUGE_VAL}), HUGE_VAL), tensor({false, true})),
      EXAMPLE(nan_to_num(tensor({kNan, -HUGE_VAL}, DType::float16)),
              tensor({0, -65504}, DType::float16)),
  });
}

TEST(Products, GiveWhatNumpyGives) {
  const Tensor x = counting({2, 3});
  const Tensor v = tensor({3, -4});
  expect_examples(
      {
          EXAMPLE(dot(v, v), tensor(25)),
          EXAMPLE(dot(v, counting({2, 2, 1})), tensor({{-4}, {-6}})),
          EXAMPLE(tensordot(x, x), tensor(55)),
          EXAMPLE(tensordot(x, x, 1, 1), tensor({{5, 14}, {14, 50}})),
          EXAMPLE(outer(v, x[0]), tensor({{0, 3, 6}, {0, -4, -8}})),
          EXAMPLE(trace(x, 1), tensor(6)),
          EXAMPLE(stack({norm(v), norm(v, 1), norm(v, 0), norm(v, 3), norm(v, HUGE_VAL)}),
                  tensor({5.0, 7.0, 2.0, 4.49794145, 4.0})),
          EXAMPLE(normalize(v), tensor({0.6, -0.8})),
          EXAMPLE(einsum("ba,ca", {x, x}), tensor({{5, 14}, {14, 50}})),
          EXAMPLE(einsum("ii", {counting({2, 2})}), tensor(3)),
          EXAMPLE(einsum("a... -> ...a", {x}), transpose(x)),
          EXAMPLE(einsum("...a,...a", {x, counting({2, 1, 3})}), tensor({{5, 14}, {14, 50}})),
          EXAMPLE(einsum("ab,bc->ac", {ones({2, 1}), ones({3, 1})}), full({2, 1}, 3)),
          EXAMPLE(einsum("ab,bc->ac", {ones({2, 0}), ones({0, 3})}), zeros({2, 3})),
      },
      1e-6);
  EXPECT_FAILS(dot(x, x), "axes (-1,) of shape (2, 3) do not match");
  EXPECT_FAILS(einsum("ab,bc", {x, x}),
               "einsum: \"ab,bc\": the axis 'b' has both size 3 and size 2");
  EXPECT_FAILS(einsum("ab,bc", {x}), "has 2 operands, but 1 came");
  EXPECT_FAILS(einsum("", {}), "but 0 came");
  EXPECT_FAILS(einsum("abc", {x}), "does not name the axes of shape (2, 3)");
  EXPECT_FAILS(einsum("abc...", {x}), "does not name the axes");
  EXPECT_FAILS(einsum("a.b", {x}), "expected letters");
  EXPECT_FAILS(einsum("ab->z", {x}), "'z' is repeated or in no operand");
}

/// The subscripts of the operands, then of the result. Letter a has size 2, b size 3, and so on.
using Equation = std::vector<std::string>;

std::string text_of(const Equation& equation) {
  std::string text = equation[0];
  for (std::size_t i = 1; i < equation.size(); ++i) {
    text += (i + 1 == equation.size() ? "->" : ",") + equation[i];
  }
  return text;
}

Shape shape_of(const std::string& labels) {
  Ints sizes;
  for (const char label : labels) sizes.push_back(label - 'a' + 2);
  return Shape(sizes);
}

List operands_of(const Equation& equation) {
  List operands;
  for (int i = 0; i + 1 < std::ssize(equation); ++i) {
    operands.push_back(drawn({shape_of(equation[i])}, i));
  }
  return operands;
}

/// The definition: one term for each value of all letters.
Tensor summed_slowly(const Equation& equation) {
  const std::string letters = "abcde";
  const Shape all = shape_of(letters);
  std::vector<std::vector<float>> values;
  for (const Tensor& operand : operands_of(equation)) values.push_back(operand.to_vector());
  std::vector<float> totals(shape_of(equation.back()).size());
  const std::string text = text_of(equation);
  for (std::int64_t term = 0; term < all.size(); ++term) {
    const auto index = [&](char letter) {
      return term / all.slice(letter - 'a' + 1).size() % all[letter - 'a'];
    };
    const auto offset = [&](const std::string& labels) {
      std::int64_t place = 0;
      for (const char label : labels) place = place * all[label - 'a'] + index(label);
      return place;
    };
    const auto is_unused = [&](char letter) {
      return text.find(letter) == std::string::npos && index(letter) > 0;
    };
    if (std::ranges::any_of(letters, is_unused)) continue;
    float product = 1;
    for (std::size_t i = 0; i < values.size(); ++i) product *= values[i][offset(equation[i])];
    totals[offset(equation.back())] += product;
  }
  return Tensor::copy_of(totals, shape_of(equation.back()));
}

TEST(Einsum, GivesWhatItsDefinitionGives) {
  const std::vector<Equation> equations = {{"abc", "cde", "abde"},
                                           {"abcd", "cde", "abe"},
                                           {"aecd", "abcd", "acbe"},
                                           {"acbe", "aecd", "abcd"},
                                           {"ba", "cb", "ca"},
                                           {"abc", "cba", "b"},
                                           {"ab", "c", "cab"},
                                           {"ab", "b", "a"},
                                           {"b", "abc", "ca"},
                                           {"aab", "bcb", "ca"},
                                           {"aaa", "a"},
                                           {"abcde", "eb"},
                                           {"ab", "cd", "bc", "da"},
                                           {"ab", "ac", "ad", "dcb"},
                                           {"", "ab", "ba"},
                                           {"abd", "ce", "b"}};
  for (const Equation& equation : equations) {
    EXPECT_TRUE(
        agree(einsum(text_of(equation), operands_of(equation)), summed_slowly(equation), 1e-5))
        << text_of(equation);
  }
}

TEST(Einsum, MovesNoElementsWhereAProductCanReadThemInPlace) {
  for (const Equation& equation : std::vector<Equation>{{"abc", "cde", "abde"},
                                                        {"abcd", "cde", "abe"},
                                                        {"ba", "cb", "ca"},
                                                        {"abc", "adc", "adb"},
                                                        {"abc", "abd", "dc"}}) {
    const detail::Graph graph = detail::trace_pure(
        detail::specs_of(operands_of(equation)),
        [&](detail::Inputs in) { return List{einsum(text_of(equation), {in.begin(), in.end()})}; });
    const auto costs = [](const detail::Node& node) { return !node.op->has(detail::kView); };
    EXPECT_EQ(std::ranges::count_if(graph.nodes, costs), 1) << text_of(equation);
  }
}

}  // namespace
}  // namespace cornu

#include "cornu/kernels/elementwise.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "cornu/kernels/cast.h"
#include "typed_array.h"

namespace cornu::kernels {
namespace {

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kLargest = std::numeric_limits<float>::max();
constexpr double kSmallest = std::numeric_limits<float>::min();

using Operands = std::array<Doubles, 3>;

const Doubles kSpecial = {0,        -0.0,      1,         -1,   0.5,   -0.5, 2,    -2,
                          2.5,      3,         -3,        6,    89,    -104, 5000, 1e20,
                          kLargest, -kLargest, kSmallest, kInf, -kInf, kNan};

void for_each_function(const std::function<void(Function)>& body) {
  for (std::size_t i = 0; i < std::size(base::kFunctions); ++i) {
    SCOPED_TRACE(base::kFunctions[i].name);
    body(static_cast<Function>(i));
  }
}

void for_each_target(const std::function<void()>& body) {
  for_each_simd_target([&](std::string_view target) {
    SCOPED_TRACE(target);
    body();
  });
}

Type vector_type(Function function) {
  if (info(function).domain == Domain::integers) return Type::int32;
  return info(function).domain == Domain::bools ? Type::boolean : Type::float32;
}

Doubles run(Loop loop, Function function, Type type, const Operands& operands, std::int64_t count,
            unsigned repeated = 0) {
  const FunctionInfo& facts = info(function);
  const TypedArray a(facts.operand_type(0, type), operands[0]);
  const TypedArray b(type, operands[1]);
  const TypedArray c(type, operands[2]);
  const TypedArray out(facts.result_type(type), count);
  loop(a.data(), b.data(), c.data(), out.data(), count, repeated);
  return out.values();
}

Doubles results(Function function, Type type, const Operands& operands) {
  return run(loop_for(function, type), function, type, operands, std::ssize(operands[0]));
}

/// The scalar loop's results in float64, rounded to float32.
Doubles exact_results(Function function, const Operands& operands) {
  const Type type = vector_type(function) == Type::float32 ? Type::float64 : Type::boolean;
  // This one rounds its product, by definition.
  const Type computed = function == Function::multiply_add ? Type::float32 : type;
  return TypedArray(Type::float32, run(scalar_loop_for(function, computed), function, computed,
                                       operands, std::ssize(operands[0])))
      .values();
}

/// The error that `function` may have at `x`, given its exact result `y`.
double allowed_error(Function function, double x, double y) {
  const double ulp = std::max(std::abs(y) * 0x1p-23, kSmallest);
  switch (function) {
    case Function::gelu:
      return (6 + x * x / 2) * ulp + 16 * kSmallest;
    case Function::gelu_grad:  // Its two terms cancel near -0.75.
      return (6 + x * x / 2) * ulp + (x > -2 ? 0x1p-23 : 256 * kSmallest);
    case Function::silu:  // exp(-x) overflows while the result is still a hundred times kSmallest.
      return 4 * ulp + 128 * kSmallest;
    case Function::floor_divide:
      return std::abs(y) < 0x1p22 ? 0 : 2 * ulp;
    default:
      return info(function).cost <= 3 ? 0 : 4 * ulp;
  }
}

void expect_accurate(Function function, Operands operands) {
  if (info(function).domain == Domain::integers) return;  // They do not round.
  for (Doubles& operand : operands) operand = TypedArray(Type::float32, operand).values();
  const Doubles expected = exact_results(function, operands);
  for_each_target([&] {
    const Doubles actual = results(function, vector_type(function), operands);
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double x = operands[0][i];
      const double y = expected[i];
      if (actual[i] == y || (std::isnan(actual[i]) && std::isnan(y))) continue;
      ASSERT_TRUE(std::isfinite(y) && std::abs(actual[i] - y) <= allowed_error(function, x, y))
          << "at " << x << ", " << operands[1][i] << ", " << operands[2][i] << " it is "
          << actual[i] << ", not " << y << ": off by " << actual[i] - y;
    }
  });
}

TEST(Elementwise, FunctionsAreAccurateAtEveryMagnitude) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  Operands operands;
  for (Doubles& operand : operands) {
    for (const double reach : {1.0, 8.0, 100.0, 5000.0}) {
      std::uniform_real_distribution<double> evenly(-reach, reach);
      for (int i = 0; i < 4000; ++i) operand.push_back(evenly(random));
    }
    for (int i = 0; i < 8000; ++i) operand.push_back(std::bit_cast<float>(std::uint32_t(random())));
  }
  for_each_function([&](Function function) { expect_accurate(function, operands); });
}

TEST(Elementwise, FunctionsTreatZerosInfinitiesAndNanAsTheCLibraryDoes) {
  Operands operands;
  for (const double a : kSpecial) {
    for (const double b : kSpecial) {
      for (const double c : {-kInf, 1.0, kNan}) {
        operands[0].push_back(a);
        operands[1].push_back(b);
        operands[2].push_back(c);
      }
    }
  }
  for_each_function([&](Function function) { expect_accurate(function, operands); });
}

TEST(Elementwise, AResultDependsNeitherOnItsPositionNorOnHowAScalarIsPassed) {
  const Operands pool = {quarters(35), quarters(35), quarters(35)};
  for_each_target([&] {
    for_each_function([&](Function function) {
      const Type type = vector_type(function);
      for (unsigned repeated = 0; repeated < 1U << info(function).arity(); ++repeated) {
        Operands whole = pool;
        for (int i = 0; i < 3; ++i) {
          if ((repeated >> i) & 1) std::ranges::fill(whole[i], whole[i][0]);
        }
        const Doubles expected = results(function, type, whole);
        for (const std::int64_t count : {1, 3, 16, 17, 31}) {
          Operands operands = whole;
          for (int i = 0; i < 3; ++i) operands[i].resize((repeated >> i) & 1 ? 1 : count);
          EXPECT_TRUE(
              agree(run(loop_for(function, type), function, type, operands, count, repeated),
                    {expected.begin(), expected.begin() + count}));
        }
      }
    });
  });
}

TEST(Elementwise, EveryTypeAgreesWithItsScalarLoop) {
  Operands operands = {quarters(77), quarters(77), quarters(77)};
  for (Doubles& operand : operands) {
    for (double& value : operand) value *= 4;
  }
  operands[0][5] = operands[1][6] = operands[2][7] = kNan;
  operands[0][8] = operands[1][9] = -kInf;
  for_each_target([&] {
    for_each_function([&](Function function) {
      for (const Type type : {Type::float64, Type::int32, Type::int64, Type::uint8}) {
        if (!info(function).accepts(type)) continue;
        EXPECT_TRUE(agree(results(function, type, operands),
                          run(scalar_loop_for(function, type), function, type, operands, 77)));
      }
    });
  });
}

TEST(Elementwise, RemaindersAreExactBesideWholeQuotients) {
  Operands operands;
  for (const float divisor : {0.1F, -0.7F, 3.0F, 6.2831855F}) {
    for (int quotient = -3'000'000; quotient < 3'000'000; quotient += 9973) {
      const float near = divisor * static_cast<float>(quotient);
      for (const float towards : {-HUGE_VALF, near, HUGE_VALF}) {
        operands[0].push_back(std::nextafter(near, towards));
        operands[1].push_back(divisor);
      }
    }
  }
  for_each_target([&] {
    for (const Function function : {Function::mod, Function::floor_divide}) {
      EXPECT_EQ(results(function, Type::float32, operands), exact_results(function, operands));
    }
  });
}

TEST(Elementwise, KnownValues) {
  struct Case {
    Function function;
    Type type;
    Operands operands;
    Doubles expected;
  };
  constexpr double kLeast = INT32_MIN;
  const Case cases[] = {
      {Function::round, Type::float32, {{{0.5, 1.5, 2.5, -2.5}}}, {0, 2, 2, -2}},
      {Function::relu, Type::float32, {{{-1, 2, kNan}}}, {0, 2, kNan}},
      {Function::relu6, Type::float32, {{{-1, 7, kNan}}}, {0, 6, kNan}},
      {Function::sign, Type::float32, {{{-3, 0, kNan}}}, {-1, 0, kNan}},
      {Function::sigmoid, Type::float32, {{{-kInf, 0, kInf}}}, {0, 0.5, 1}},
      {Function::softplus, Type::float32, {{{-kInf, 200}}}, {0, 200}},
      {Function::maximum, Type::float32, {{{1, kNan, 1}, {2, 1, kNan}}}, {2, kNan, kNan}},
      {Function::mod, Type::float32, {{{5, -5, 5}, {3, 3, -3}}}, {2, 1, -1}},
      {Function::floor_divide, Type::float64, {{{1, -7, 1}, {0.1, 2, 0}}}, {9, -4, kInf}},
      {Function::mod, Type::int32, {{{-5, 5, 7, kLeast}, {3, -3, 0, -1}}}, {1, -1, 0, 0}},
      {Function::floor_divide, Type::int32, {{{-7, 7, kLeast}, {2, 0, -1}}}, {-4, 0, kLeast}},
      {Function::power, Type::int32, {{{3, 2, -1, 0}, {4, -1, -3, 0}}}, {81, 0, -1, 1}},
      {Function::add, Type::int32, {{{INT32_MAX}, {1}}}, {kLeast}},
      {Function::subtract, Type::uint8, {{{1}, {2}}}, {255}},
      {Function::bitwise_xor, Type::int32, {{{12, -1}, {10, 5}}}, {6, -6}},
      {Function::left_shift, Type::int32, {{{-3, 1, 1, 1}, {2, 31, 32, -1}}}, {-12, kLeast, 0, 0}},
      {Function::right_shift, Type::int32, {{{-9, -9, 9, 9}, {1, 32, 32, -1}}}, {-5, -1, 0, 0}},
      {Function::right_shift, Type::uint8, {{{255, 255}, {7, 8}}}, {1, 0}},
      {Function::abs, Type::int32, {{{-4, kLeast}}}, {4, kLeast}},
  };
  for_each_target([&] {
    for (const auto& [function, type, operands, expected] : cases) {
      EXPECT_TRUE(agree(results(function, type, operands), expected)) << info(function).name;
    }
  });
}

Doubles converted(Loop loop, Type from, Type to, const Doubles& values) {
  const TypedArray source(from, values);
  const TypedArray result(to, std::ssize(values));
  loop(source.data(), nullptr, nullptr, result.data(), std::ssize(values), 0);
  return result.values();
}

TEST(Cast, EveryPairOfTypesAgreesWithTheScalarLoop) {
  Doubles values = kSpecial;
  for (int exponent = -26; exponent < 66; ++exponent) {
    // Ties for the two 16-bit floats, and their neighbours.
    for (const double fraction : {0.0, 0x1p-8, 0x3p-8, 0x1.01p-8, 0x1p-11, 0x3p-11, -0x1p-12}) {
      values.push_back(std::ldexp(1 + fraction, exponent));
      values.push_back(-values.back());
    }
  }
  values.push_back(255);  // Leaves a tail on every target.
  for_each_target([&] {
    for (const Type from : kTypes) {
      for (const Type to : kTypes) {
        EXPECT_TRUE(agree(converted(cast_loop_for(from, to), from, to, values),
                          converted(scalar_cast_loop_for(from, to), from, to, values)))
            << static_cast<int>(from) << " to " << static_cast<int>(to);
      }
    }
  });
}

TEST(Cast, RoundsTruncatesAndSaturates) {
  const auto from_float = [](Type to, const Doubles& values) {
    return converted(cast_loop_for(Type::float32, to), Type::float32, to, values);
  };
  EXPECT_TRUE(agree(from_float(Type::int32, {-2.9, 2.9, 1e10, -kInf, kNan}),
                    {-2, 2, INT32_MAX, INT32_MIN, 0}));
  EXPECT_TRUE(agree(from_float(Type::uint8, {-1, 300, 7.5}), {0, 255, 7}));
  EXPECT_TRUE(agree(from_float(Type::int8, {-300, 300, -7.5}), {-128, 127, -7}));
  EXPECT_TRUE(agree(from_float(Type::uint32, {-1, 3e9, 1e10}), {0, 3e9, UINT32_MAX}));
  EXPECT_TRUE(agree(from_float(Type::boolean, {-0.0, 0.1, kNan}), {0, 1, 1}));
  EXPECT_TRUE(agree(from_float(Type::float16, {2049, 2051, 65520}), {2048, 2052, kInf}));
  EXPECT_TRUE(agree(from_float(Type::bfloat16, {257, 259, kNan}), {256, 260, kNan}));
}

TEST(Cast, ConvertsALargeArrayOnSeveralThreads) {
  Doubles values(200003);
  std::iota(values.begin(), values.end(), 0);
  const TypedArray source(Type::int32, values);
  for_each_machine([&] {
    const TypedArray result(Type::float32, std::ssize(values));
    cast(Type::int32, source.data(), Type::float32, result.data(), std::ssize(values));
    EXPECT_TRUE(agree(result.values(), values));
  });
}

}  // namespace
}  // namespace cornu::kernels

// The integers that kernels compute in a wider dtype, and the functions of bits.

#include <cmath>
#include <limits>

#include "cornu/framework/ops/bits.h"
#include "cornu/framework/random.h"
#include "support/op_checks.h"

namespace cornu::checks {
namespace {

using enum DType;

constexpr DType kNarrowIntegers[] = {int8, int16, uint16, uint32};

TEST(NarrowIntegers, GiveWhatInt64GivesWrappedAround) {
  const Code code = [](detail::Inputs in) {
    const Tensor& a = in[0];
    const Tensor& b = in[1];
    return List{a * b - a,
                -abs(a),
                floor_divide(a, b),
                mod(a, b),
                where(a < b, a, maximum(b, 1)),
                bitwise_xor(a, bitwise_not(b)),
                right_shift(a, mod(b, 70)),
                left_shift(a, mod(b, 70)),
                sum(a, 0),
                prod(a, 0),
                max(a, 1),
                argmin(a, 0),
                cumsum(a, 1),
                sort(a),
                concatenate({transpose(a), flip(transpose(b))}),
                index_add(a, tensor({1, 1, 0}, a.dtype()), b),
                matmul(a, b, {.transpose_b = true}),
                einsum("ij,ij->i", {a, b})};
  };
  for (const DType dtype : kNarrowIntegers) {
    for (const std::int64_t columns : {5, 20000}) {
      SCOPED_TRACE(detail::concat(dtype, " in ", columns, " columns"));
      const auto draw = [&](int seed) {
        return cast(drawn({{3, columns}, int64, -9e9, 9e9}, seed), dtype);
      };
      const List inputs = {draw(0), draw(1)};
      const auto wrapped = [&](List results) {
        for (Tensor& x : results) x = cast(x, dtype);
        return results;
      };
      const List expected = wrapped(code(List{cast(inputs[0], int64), cast(inputs[1], int64)}));
      EXPECT_TRUE(agree(wrapped(code(inputs)), expected));
      EXPECT_TRUE(agree(compiled(code, inputs), code(inputs)));
    }
  }
}

TEST(NarrowIntegers, FollowTheRulesForDTypes) {
  const Tensor bytes = tensor({127, -128}, int8);
  const Tensor large = tensor({4'000'000'000}, uint32);
  expect_examples({
      EXAMPLE(bytes + 1, tensor({-128, -127}, int8)),
      EXAMPLE((bytes + 1) < 0, tensor({true, true})),
      EXAMPLE(bytes * 0.5, tensor({63.5, -64.0})),
      EXAMPLE(bytes + tensor(255, uint8), tensor({382, 127}, int16)),
      EXAMPLE(sum(abs(bytes) - 1), tensor(253)),
      EXAMPLE(var(tensor({0, 1}, int16)), tensor(0.25)),
      EXAMPLE(bytes < 200, tensor({true, true})),
      EXAMPLE(large > tensor(-1), tensor({true})),
      EXAMPLE(cast(tensor({-1, 65537}), uint16), tensor({65535, 1}, uint16)),
      EXAMPLE(one_hot(large, 2), zeros({1, 2})),
  });
  EXPECT_EQ(to_string(large), "[4000000000]");
  EXPECT_FAILS(bytes + 128, "128 does not fit in int8");
  EXPECT_FAILS(large + -1, "-1 does not fit in uint32");
  EXPECT_FAILS(gather(bytes, large * 0 + 4'294'967'295), "4294967295");
}

TEST(NarrowIntegers, AreDrawnOverTheirWholeRange) {
  const Tensor bytes = random::randint({9000}, -128, 128, int8, 1);
  EXPECT_EQ(min(bytes).item<int>(), -128);
  EXPECT_EQ(max(bytes).item<int>(), 127);
  EXPECT_GT(max(random::randint({99}, 0, 1LL << 32, uint32, 1)).item<std::int64_t>(), INT32_MAX);
  EXPECT_FAILS(random::randint({1}, 0, 129, int8), "fits in int8");
  EXPECT_FAILS(random::randint({1}, -1, 9, uint16), "fits in uint16");
}

TEST(Bits, KnownValues) {
  const Tensor flags = tensor({true, false});
  expect_examples({
      EXAMPLE(bitwise_and(tensor({12, -1}), 10), tensor({8, 10})),
      EXAMPLE(bitwise_or(tensor({12}, uint8), tensor({3}, int8)), tensor({15}, int16)),
      EXAMPLE(bitwise_xor(flags, true), tensor({false, true})),
      EXAMPLE(bitwise_not(flags), tensor({false, true})),
      EXAMPLE(bitwise_not(tensor({1}, uint32)), tensor({4'294'967'294}, uint32)),
      EXAMPLE(left_shift(flags, 3), tensor({8, 0})),
      EXAMPLE(left_shift(1, tensor({7, 8, -1}, int8)), tensor({-128, 0, 0}, int8)),
      EXAMPLE(right_shift(tensor({-9, 9}, int64), 64), tensor({-1, 0}, int64)),
      EXAMPLE(view(tensor(1.0), int32), tensor(0x3F800000)),
      EXAMPLE(view(tensor({{0x01020304}}), uint8), tensor({{4, 3, 2, 1}}, uint8)),
      EXAMPLE(view(tensor({0, 2}, uint8), boolean), tensor({false, true})),
      EXAMPLE(view(zeros({0, 2}), int64), zeros({0, 1}, int64)),
      EXAMPLE(signbit(tensor({-0.0, 0.0, -2.0}, bfloat16)), tensor({true, false, true})),
  });
  EXPECT_FAILS(bitwise_and(tensor(1.0), 1), "expected integers");
  EXPECT_FAILS(bitwise_not(tensor(1.0)), "bitwise_not");
  EXPECT_FAILS(view(tensor(1), uint8), "last axis");
  EXPECT_FAILS(view(zeros({3}, uint8), int16), "whole elements of int16");
}

TEST(Bits, NextafterGivesWhatTheCLibraryGives) {
  using Limits = std::numeric_limits<float>;
  std::vector<float> values = {
      0, 1, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity()};
  for (std::size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  std::vector<float> expected;
  for (const float x : values) {
    for (const float target : values) expected.push_back(std::nextafter(x, target));
  }
  const std::int64_t count = std::ssize(values);
  const Tensor x = Tensor::copy_of(values, {count});
  expect_examples({
      EXAMPLE(view(nextafter(expand_dims(x, 1), x), int32),
              view(Tensor::copy_of(expected, {count, count}), int32)),
      EXAMPLE(isnan(nextafter(tensor({NAN, 1.0}), tensor({1.0, NAN}))), tensor({true, true})),
      EXAMPLE(nextafter(tensor(2048, float16), 0), tensor(2047, float16)),
  });
  const Code code = [](detail::Inputs in) { return List{nextafter(in[0], 9)}; };
  EXPECT_TRUE(derivatives_hold(code, {drawn({{4}, float64}, 0)}));
}

}  // namespace
}  // namespace cornu::checks

// Indexing, rearranging and counting as NumPy does. Expected values are NumPy's.

#include <cmath>

#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/counting.h"
#include "cornu/framework/ops/indexing.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

TEST(NumpyIndexing, FollowsNumpysRules) {
  const Tensor x = counting({2, 3, 4});
  const Tensor pair = tensor({1, -2});
  const Tensor mask = tensor({{true, false, false}, {false, false, true}});
  expect_examples({
      EXAMPLE(get_item(x, {1, NewAxis(), Ellipsis(), -1}), tensor({{15, 19, 23}})),
      EXAMPLE(get_item(x, {pair, pair, pair}), tensor({17, 6})),
      EXAMPLE(get_item(x, {Slice(), pair, pair}), tensor({{5, 6}, {17, 18}})),
      EXAMPLE(get_item(x, {pair, Slice(), pair}), tensor({{13, 17, 21}, {2, 6, 10}})),
      EXAMPLE(get_item(x, {0, Slice(), pair}), tensor({{1, 5, 9}, {2, 6, 10}})),
      EXAMPLE(get_item(x, {expand_dims(pair, 1), 0, pair}), tensor({{13, 14}, {1, 2}})),
      EXAMPLE(get_item(x, {mask, Slice{2}}), tensor({{2, 3}, {22, 23}})),
      EXAMPLE(get_item(pair, {tensor(false)}), zeros({0, 2}, DType::int32)),
      EXAMPLE(stack(nonzero(mask)), tensor({{0, 1}, {0, 2}})),
      EXAMPLE(stack(unravel_index(tensor({5, -1, 99}), {3, 4})), tensor({{1, 2, 2}, {1, 3, 3}})),
  });
  EXPECT_FAILS(get_item(x, {0, 0, 0, 0}), "4 indices are too many");
  EXPECT_FAILS(get_item(x, {Ellipsis(), Ellipsis()}), "expected one ellipsis");
  EXPECT_FAILS(get_item(x, {0, mask}), "does not fit axes of sizes (3, 4)");
  EXPECT_FAILS(get_item(x, {pair, pair + 2}), "but one is 3");
  EXPECT_FAILS(compiled([](detail::Inputs in) { return nonzero(in[0]); }, {x}),
               "depends on values");
  EXPECT_FAILS(unravel_index(pair, {2, 0}), "positive sizes");
}

TEST(NumpyIndexing, TakesPositionsThatAGraphComputes) {
  const Code code = [](detail::Inputs in) -> List {
    const Tensor& x = in[0];
    const Tensor& at = in[1];
    return {dynamic_slice(x, {tensor(1), at}, {2, 2}),
            dynamic_slice_update(x, {at, at}, tensor({{-1, -2}})),
            dynamic_slice_update(x, {tensor(0), at}, -counting({3, 1})), roll(x[0], at, 0),
            pad(x[0], {{1, 0}}, at)};
  };
  const List inputs = {counting({3, 3}), tensor(1)};
  const List expected = {tensor({{4, 5}, {7, 8}}), tensor({{0, 1, 2}, {3, -1, -2}, {6, 7, 8}}),
                         tensor({{0, 0, 2}, {3, -1, 5}, {6, -2, 8}}), tensor({2, 0, 1}),
                         tensor({1, 0, 1, 2})};
  EXPECT_TRUE(agree(code(inputs), expected));
  EXPECT_TRUE(agree(compiled(code, inputs), expected));
  EXPECT_FAILS(code(List{inputs[0], tensor(2)}), "does not lie within (3, 3)");
  EXPECT_FAILS(compiled(code, {inputs[0], tensor(2)}), "but one is 3");
  EXPECT_FAILS(dynamic_slice(inputs[0], {tensor(0)}, {1, 1}), "a start and a size for each axis");
}

TEST(NumpyIndexing, ScattersWithReductions) {
  const Tensor x = tensor({2, 3, 4});
  const Tensor at = tensor({{2}, {0}, {2}, {2}, {0}});
  const Tensor updates = tensor({1, 5, 6, 2, 3});
  expect_examples({
      EXAMPLE(scatter_reduce(x, at, updates, "add"), tensor({10, 3, 13})),
      EXAMPLE(scatter_reduce(x, at, updates, "mul"), tensor({30, 3, 48})),
      EXAMPLE(scatter_reduce(x, at, updates, "max"), tensor({5, 3, 6})),
      EXAMPLE(scatter_reduce(x, at, updates, "min"), tensor({2, 3, 1})),
  });
  EXPECT_FAILS(scatter_reduce(x, at, updates, "mean"), "but is \"mean\"");
  EXPECT_FAILS(scatter_reduce(x, at + 1, updates, "max"), "but one is 3");
}

TEST(NumpyIndexing, HasDerivatives) {
  const Code code = [](detail::Inputs in) -> List {
    const Tensor at = tensor({2, 0, 2});
    const Tensor rows = expand_dims(at, 1);
    return {get_item(in[0], {at, at}),
            scatter_reduce(in[0], rows, in[1], "mul"),
            scatter_reduce(in[0], rows, in[1], "max"),
            dynamic_slice_update(in[0], {at[1], at[0]}, slice(in[1], {{1}, {2}})),
            repeat(in[0], {2, 0, 1}, 1),
            pad(in[0], {{1, 2}}, in[1][0][0])};
  };
  EXPECT_TRUE(derivatives_hold(
      code, {drawn({{3, 3}, DType::float64}, 1), drawn({{3, 3}, DType::float64}, 2)}));
}

TEST(NumpyLayout, Rearranges) {
  const Tensor x = counting({2, 3});
  const Tensor cube = counting({2, 3, 4});
  expect_examples({
      EXAMPLE(rot90(x), tensor({{2, 5}, {1, 4}, {0, 3}})),
      EXAMPLE(rot90(x, -1), tensor({{3, 0}, {4, 1}, {5, 2}})),
      EXAMPLE(rot90(x, 6), flip(x)),
      EXAMPLE(moveaxis(cube, {0, -1}, {1, 0}), transpose(cube, {2, 0, 1})),
      EXAMPLE(repeat(x, {2, 0, 1}, 1), tensor({{0, 0, 2}, {3, 3, 5}})),
      EXAMPLE(pad(x[1], {{2, 1}}, "edge"), tensor({3, 3, 3, 4, 5, 5})),
      EXAMPLE(pad(x[1], {{4, 1}}, "wrap"), tensor({5, 3, 4, 5, 3, 4, 5, 3})),
      EXAMPLE(rearrange(counting({1, 6}), "b (h w) -> (w h) b", {{"h", 2}}),
              tensor({{0}, {3}, {1}, {4}, {2}, {5}})),
  });
  EXPECT_TRUE(agree(array_split(arange(5), 3), {tensor({0, 1}), tensor({2, 3}), tensor({4})}));
  EXPECT_FAILS(array_split(x, INT32_MAX), "sections must be from 1");
  EXPECT_FAILS(rot90(x, 1, 1, -1), "two different axes");
  EXPECT_FAILS(moveaxis(cube, {0, 1}, Ints{2}), "a destination for each");
  EXPECT_FAILS(repeat(x, {1, -1}, 0), "at least 0");
  EXPECT_FAILS(rearrange(x, "a b -> a"), "each name once");
  EXPECT_FAILS(rearrange(x, "a (b c) -> a b c"), "one size open");
  EXPECT_FAILS(rearrange(x, "a (b c) -> a b c", {{"b", 2}}), "cannot be split");
  EXPECT_FAILS(rearrange(x, "a (b -> a b"), "not closed");
}

TEST(Counting, FindsDistinctValues) {
  const auto fields = [](const Unique& u) {
    return List{u.values, u.indices, u.inverse, u.counts};
  };
  const Tensor rows = tensor({{1, 0, 2}, {0, 9, 9}, {1, 0, 2}, {1, 0, 1}});
  EXPECT_TRUE(
      agree(fields(unique(tensor({{3, 1}, {2, 1}}))),
            {tensor({1, 2, 3}), tensor({1, 2, 0}), tensor({{2, 0}, {1, 0}}), tensor({2, 1, 1})}));
  const Code padded = [&](detail::Inputs in) { return fields(unique(in[0], {0, 4, tensor(-1)})); };
  EXPECT_TRUE(agree(compiled(padded, {rows}),
                    {tensor({{0, 9, 9}, {1, 0, 1}, {1, 0, 2}, {-1, -1, -1}}), tensor({1, 3, 0, 1}),
                     tensor({2, 0, 2, 1}), tensor({1, 1, 2, 0})}));
  EXPECT_TRUE(agree(unique(tensor({NAN, 1.0, NAN})).values, tensor({1.0, NAN, NAN})));
  EXPECT_TRUE(agree(unique(zeros({0})).values, zeros({0})));
  EXPECT_FAILS(compiled([&](detail::Inputs in) { return fields(unique(in[0])); }, {rows}),
               "Give a size");
  EXPECT_FAILS(unique(rows, {.size = -1}), "size must be from 0");
}

TEST(Counting, CountsAndBins) {
  const Tensor ids = tensor({{0, 2, 2}, {1, 1, 1}});
  const Tensor x = tensor({0.0, 1.0, 2.5, 4.0});
  expect_examples({
      EXAMPLE(isin(x, tensor({{4, 1}})), tensor({false, true, false, true})),
      EXAMPLE(bincount(ids), tensor({{1, 0, 2}, {0, 3, 0}})),
      EXAMPLE(bincount(ids[0], 4, tensor({0.5, 1.0, 2.0})), tensor({0.5, 0.0, 3.0, 0.0})),
      EXAMPLE(digitize(x, tensor({1, 3})), tensor({0, 1, 1, 2})),
      EXAMPLE(digitize(x, tensor({3, 1})), tensor({2, 1, 1, 0})),
      EXAMPLE(histogram(x, 4).counts, tensor({1, 1, 1, 1})),
      EXAMPLE(histogram(x, 2, 1, 3).counts, tensor({1, 1})),
      EXAMPLE(histogram(ones({3}), 2).edges, tensor({0.5, 1.0, 1.5})),
  });
  EXPECT_FAILS(bincount(tensor({1, -1})), "but one is -1");
  EXPECT_FAILS(compiled([](detail::Inputs in) { return List{bincount(in[0], 2)}; }, {ids}),
               "but one is 2");
  EXPECT_FAILS(histogram(x, 0), "bins must be from 1");
  EXPECT_FAILS(histogram(x, 2, 1, 0), "finite range");
}

}  // namespace
}  // namespace cornu

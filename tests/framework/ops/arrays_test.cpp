// The ops that make, rearrange and pick elements. Expected values are NumPy's.

#include <algorithm>
#include <cmath>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/symbolic.h"
#include "cornu/framework/threads.h"
#include "cornu/framework/transforms.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

TEST(Concatenate, JoinsAndSplitsManyLongRows) {
  const Tensor whole = reshape(arange(3000 * 60), {30, 100, 60});
  const std::vector<Tensor> parts = split(whole, 3, -1);
  EXPECT_TRUE(all(equal(parts[1], slice(whole, {{}, {}, {20, 40}}))).item<bool>());
  const Tensor longer = slice(whole, {{}, {}, {20, 60}});
  EXPECT_TRUE(all(equal(concatenate({parts[0], longer}, -1), whole)).item<bool>());
}

TEST(Arrays, AreMadeAsInNumpy) {
  expect_examples({
      EXAMPLE(full({2}, 1.5), tensor({1.5, 1.5})),
      EXAMPLE(full_like(arange(3), 7), tensor({7, 7, 7})),
      EXAMPLE(ones({2}, DType::boolean), tensor({true, true})),
      EXAMPLE(arange(5, -2, -3), tensor({5, 2, -1})),
      EXAMPLE(arange(2, 2), zeros({0}, DType::int32)),
      EXAMPLE(arange(0, 1, 0.25), tensor({0.0, 0.25, 0.5, 0.75})),
      EXAMPLE(arange(3, DType::float16), tensor({0, 1, 2}, DType::float16)),
      EXAMPLE(linspace(0, 1, 5), tensor({0.0, 0.25, 0.5, 0.75, 1.0})),
      EXAMPLE(linspace(0, 1, 2, false), tensor({0.0, 0.5})),
      EXAMPLE(linspace(3, 9, 1), tensor({3.0})),
      EXAMPLE(eye(2), tensor({{1.0, 0.0}, {0.0, 1.0}})),
      EXAMPLE(meshgrid({arange(3), arange(2)})[1], tensor({{0, 0, 0}, {1, 1, 1}})),
      EXAMPLE(meshgrid({arange(3), arange(2)}, "ij")[1], tensor({{0, 1}, {0, 1}, {0, 1}})),
  });
}

TEST(Arrays, AreRearrangedAsInNumpy) {
  const Tensor x = counting({2, 3});
  const Tensor v = tensor({1, 2, 3});
  expect_examples({
      EXAMPLE(reshape(x, {-1, 2}), tensor({{0, 1}, {2, 3}, {4, 5}})),
      EXAMPLE(expand_dims(x, -2), counting({2, 1, 3})),
      EXAMPLE(squeeze(counting({1, 2, 1, 3})), x),
      EXAMPLE(squeeze(counting({1, 2, 1}), -1), counting({1, 2})),
      EXAMPLE(transpose(x), tensor({{0, 3}, {1, 4}, {2, 5}})),
      EXAMPLE(moveaxis(counting({2, 2, 2}), 0, -1), tensor({{{0, 4}, {1, 5}}, {{2, 6}, {3, 7}}})),
      EXAMPLE(swapaxes(counting({2, 2, 2}), 0, -1), tensor({{{0, 4}, {2, 6}}, {{1, 5}, {3, 7}}})),
      EXAMPLE(flip(x), tensor({{5, 4, 3}, {2, 1, 0}})),
      EXAMPLE(flip(x, 0), tensor({{3, 4, 5}, {0, 1, 2}})),
      EXAMPLE(roll(v, 4, 0), tensor({3, 1, 2})),
      EXAMPLE(roll(v, -1, 0), tensor({2, 3, 1})),
      EXAMPLE(concatenate({v, tensor({0.5})}), tensor({1.0, 2.0, 3.0, 0.5})),
      EXAMPLE(stack({v, -v}, -1), tensor({{1, -1}, {2, -2}, {3, -3}})),
      EXAMPLE(split(x, 3, 1)[2], tensor({{2}, {5}})),
      EXAMPLE(split_at(arange(5), {1, -1, 9})[1], tensor({1, 2, 3})),
      EXAMPLE(unstack(x, 1)[1], tensor({1, 4})),
      EXAMPLE(tile(v, {2, 2}), tensor({{1, 2, 3, 1, 2, 3}, {1, 2, 3, 1, 2, 3}})),
      EXAMPLE(tile(x, 2), tensor({{0, 1, 2, 0, 1, 2}, {3, 4, 5, 3, 4, 5}})),
      EXAMPLE(repeat(v, 2, 0), tensor({1, 1, 2, 2, 3, 3})),
      EXAMPLE(pad(x, {{1, 0}, {0, 0}}, "constant", 9), tensor({{9, 9, 9}, {0, 1, 2}, {3, 4, 5}})),
      EXAMPLE(pad(v, {{1, 2}}), tensor({0, 1, 2, 3, 0, 0})),
      EXAMPLE(pad(zeros({0}), {{1, 1}}, "constant", 2), tensor({2.0, 2.0})),
      EXAMPLE(pad(v, {{5, 2}}, "reflect"), tensor({2, 1, 2, 3, 2, 1, 2, 3, 2, 1})),
      EXAMPLE(pad(v, {{4, 2}}, "symmetric"), tensor({3, 3, 2, 1, 1, 2, 3, 3, 2})),
      EXAMPLE(tril(x + 1), tensor({{1, 0, 0}, {4, 5, 0}})),
      EXAMPLE(triu(x + 1, 1), tensor({{0, 2, 3}, {0, 0, 6}})),
      EXAMPLE(diag(tensor({1, 2}), -1), tensor({{0, 0, 0}, {1, 0, 0}, {0, 2, 0}})),
      EXAMPLE(diag(x, 1), tensor({1, 5})),
      EXAMPLE(diag(x, -1), tensor({3})),
      EXAMPLE(diag(x, 7), zeros({0}, DType::int32)),
      EXAMPLE(diagonal(counting({2, 2, 2})), tensor({{0, 6}, {1, 7}})),
  });
}

TEST(Arrays, AreIndexedAsInNumpy) {
  const Tensor x = counting({2, 3});
  const Tensor v = arange(6);
  const double nan = std::nan("");
  expect_examples({
      EXAMPLE(x[-1], tensor({3, 4, 5})),
      EXAMPLE(take(x, 1, 1), tensor({1, 4})),
      EXAMPLE(slice(x, {{1, {}}, {-2, 99}}), tensor({{4, 5}})),
      EXAMPLE(slice(v, {{4, -99, -2}}), tensor({4, 2, 0})),
      EXAMPLE(slice(v, {{.step = INT64_MIN}}), tensor({5})),
      EXAMPLE(slice(v, {{4, 2}}), zeros({0}, DType::int32)),
      EXAMPLE(gather(x, tensor({{2}, {0}}, DType::uint8), 1), tensor({{{2}, {0}}, {{5}, {3}}})),
      EXAMPLE(take(v, tensor({-1, 1}), 0), tensor({5, 1})),
      EXAMPLE(take_along_axis(x, tensor({{1, 0, -1}}), 0), tensor({{3, 1, 5}})),
      EXAMPLE(take_along_axis(x, tensor({{2, 2}}), -1), tensor({{2, 2}, {5, 5}})),
      EXAMPLE(scatter_update(x, tensor({{0, 1}, {1, 2}}), tensor({7, 8})),
              tensor({{0, 7, 2}, {3, 4, 8}})),
      EXAMPLE(scatter_update(x, tensor({{1}}), tensor({{7, 8, 9}})),
              tensor({{0, 1, 2}, {7, 8, 9}})),
      EXAMPLE(scatter(tensor({{1, 0}, {1, 0}}), x[1][1] + tensor({0, 1}), {2, 2}),
              tensor({{0, 0}, {9, 0}})),
      EXAMPLE(arange(2.5), tensor({0.0F, 1.0F, 2.0F})),
      EXAMPLE(index_add(x, tensor({1, 1}), x), tensor({{0, 1, 2}, {6, 9, 12}})),
      EXAMPLE(index_update(x, tensor({2, 0, 2}), x, 1), tensor({{1, 1, 2}, {4, 4, 5}})),
      EXAMPLE(slice_update(x, {1, 1}, tensor({{8, 9}})), tensor({{0, 1, 2}, {3, 8, 9}})),
      EXAMPLE(segment_sum(v, tensor({2, 0, 2, -1, 0, 2}), 3), tensor({5, 0, 7})),
      EXAMPLE(one_hot(tensor({1, -1, 2}), 2), tensor({{0.0, 1.0}, {0.0, 0.0}, {0.0, 0.0}})),
      EXAMPLE(multi_hot(tensor({{0, 2, 2}}), 3), tensor({{1.0, 0.0, 1.0}})),
      EXAMPLE(sort(tensor({2.0, nan, -HUGE_VAL, -1.0})), tensor({-HUGE_VAL, -1.0, 2.0, nan})),
      EXAMPLE(sort(-x, 0), tensor({{-3, -4, -5}, {0, -1, -2}})),
      EXAMPLE(argsort(tensor({1.0, 0.0, 1.0, -0.0})), tensor({1, 3, 0, 2})),
      EXAMPLE(top_k(tensor({1, 7, 3, 7}), 3).indices, tensor({1, 3, 2})),
      EXAMPLE(top_k(mod(arange(50) * 7, 50), 2).values, tensor({49, 48})),
      EXAMPLE(in_top_k(tensor({0, 1}), x, 2), tensor({false, true})),
      EXAMPLE(searchsorted(tensor({1, 3, 3, 5, 8}), tensor({0.0, 3.0, 9.0, nan})),
              tensor({0, 1, 5, 5})),
      EXAMPLE(searchsorted(tensor({1, 3, 3, 5, 8}), tensor({3, 8}), "right"), tensor({3, 5})),
      EXAMPLE(to_dense({x, tensor({1, 1}), {2, 3}}), tensor({{0, 0, 0}, {3, 5, 7}})),
  });
}

/// `x` at the given index along each axis, found one element at a time.
Tensor picked_slowly(const Tensor& x, const Shape& shape,
                     FunctionRef<Ints(const Ints&)> source_of) {
  const std::vector<double> from = x.to_vector<double>();
  const Shape& whole = x.shape();
  std::vector<double> values(shape.size());
  Ints at = Ints::repeat(0, shape.rank());
  for (double& value : values) {
    std::int64_t offset = 0;
    for (int axis = 0; const std::int64_t index : source_of(at))
      offset = offset * whole[axis++] + index;
    value = from[offset];
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      at[axis] = (at[axis] + 1) % shape[axis];
      if (at[axis] > 0) break;
    }
  }
  return cast(Tensor::copy_of(values, shape), x.dtype());
}

TEST(Arrays, AreCopiedRightInEveryOrderAndWidth) {
  for (const DType dtype : {DType::uint8, DType::float16, DType::float32, DType::int64}) {
    const Tensor x = drawn({{3, 18, 4, 7}, dtype, 0, 200}, 1);
    Ints order = {0, 1, 2, 3};
    while (std::next_permutation(order.begin(), order.end())) {
      const Tensor moved = transpose(x, order);
      const auto source = [&](const Ints& at) {
        Ints index = at;
        for (int axis = 0; axis < 4; ++axis) index[order[axis]] = at[axis];
        return index;
      };
      EXPECT_TRUE(agree(moved, picked_slowly(x, moved.shape(), source))) << to_string(order);
    }
  }
}

TEST(Arrays, AreTheSameOnAnyNumberOfThreads) {
  const Tensor x = drawn({{301, 3, 203}}, 1);
  const Tensor rows = drawn({{900}, DType::int32, 0, 203}, 2);
  const auto results = [&](int threads) {
    set_thread_count(threads);
    const Tensor picked = gather(x, rows);
    return List{transpose(x),
                transpose(reshape(x, {-1, 3})),
                flip(x),
                flip(ravel(x)),
                full({99999}, 3),
                tile(x[0], {150, 1}),
                concatenate({x, x}, 1),
                pad(x, {{1, 2}}),
                picked,
                index_add(x, rows, picked),
                index_update(x, rows, gather(-x, rows, 2), 2),
                argsort(x),
                argmax(x, 1),
                cumsum(x, 0),
                max(x, {0, 2}),
                min(x, 1)};
  };
  const List alone = results(1);
  const List shared = results(3);
  for (std::size_t i = 0; i < alone.size(); ++i) {
    EXPECT_TRUE(std::ranges::equal(shared[i].bytes(), alone[i].bytes())) << "result " << i;
  }
  set_thread_count(0);
}

TEST(Arrays, GatherGivesASparseGradientWhoseRepeatsAddUp) {
  const Variable embeddings(zeros({4, 2}));
  GradientTape tape;
  const Gradient gradient = tape.gradient(gather(embeddings, tensor({{3, 1, 3}})), {embeddings})[0];
  ASSERT_TRUE(gradient.slices());
  EXPECT_TRUE(agree(gradient.slices()->indices, tensor({3, 1, 3})));
  EXPECT_TRUE(agree(gradient.dense(), tensor({{0.0, 0.0}, {1.0, 1.0}, {0.0, 0.0}, {2.0, 2.0}})));
}

TEST(Arrays, ToDenseWarnsFromAHundredMillionElements) {
  std::vector<std::string> warnings;
  set_warning_handler([&](std::string_view message) { warnings.emplace_back(message); });
  for (const std::int64_t rows : {99'999'999, 100'000'000}) {
    detail::infer_specs(
        {}, [&](detail::Inputs) { return List{to_dense({ones({1}), tensor({0}), {rows}})}; });
  }
  set_warning_handler({});
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_NE(warnings[0].find("100000000 elements"), std::string::npos);
}

TEST(Arrays, KeepUnknownSizesUnknown) {
  const std::vector<TensorSpec> spec = {{{-1, -1, 6}}};
  const Tensor x = detail::record_symbolic(nullptr, {}, {}, spec)[0];
  EXPECT_EQ(expand_dims(x, 1).shape(), Shape({-1, 1, -1, 6}));
  EXPECT_EQ(reshape(x, {-1, 2, 3}).shape(), Shape({-1, 2, 3}));
  EXPECT_EQ(transpose(x).shape(), Shape({6, -1, -1}));
  EXPECT_EQ(take(x, -1, 1).shape(), Shape({-1, 6}));
  EXPECT_EQ(split(x, 2, -1)[1].shape(), Shape({-1, -1, 3}));
  EXPECT_EQ(concatenate({x, zeros_like(x)}, 2).shape(), Shape({-1, -1, 12}));
  EXPECT_EQ(mean(x, 1).shape(), Shape({-1, 6}));
  EXPECT_EQ(einsum("btd,btk->bdk", {x, x}).shape(), Shape({-1, 6, 6}));
  EXPECT_EQ(top_k(x, 2).indices.shape(), Shape({-1, -1, 2}));
  EXPECT_FAILS(unstack(x), "must be known");
}

TEST(Arrays, MayBeEmptyInEveryMode) {
  const auto everything = [](const Tensor& x) {
    return List{cumprod(x, 0),
                prod(x, 1),
                logsumexp(x, 0),
                sort(x),
                roll(x, 1, 0),
                tril(x),
                diagonal(x),
                tile(x, {2, 1}),
                pad(x, {{1, 0}}),
                concatenate({x, x}),
                dot(x, transpose(x)),
                gather(x, zeros({0}, DType::int32)),
                cast(any(x, 0), x.dtype())};
  };
  const Code code = [&](detail::Inputs in) { return everything(in[0]); };
  for (const Shape& shape : {Shape{0, 3}, Shape{2, 0}, Shape{1, 1}}) {
    const Tensor x = ones(shape);
    EXPECT_TRUE(agree(compiled(code, {x}), everything(x)));
    EXPECT_EQ(gradients_of(code)(List{x}).at(0).shape(), shape);
    const Tree pair = vectorized_map(everything, stack({x, x}));
    EXPECT_TRUE(
        agree(pair.map([](const Tensor& both) { return both[1]; }).flatten(), everything(x)));
  }
}

TEST(Arrays, RefuseWhatDoesNotFit) {
  const Tensor x = counting({2, 3});
  EXPECT_FAILS(zeros({-1, 2}), "expected known sizes");
  EXPECT_FAILS(arange(0, 5, 0), "step must not be 0");
  EXPECT_FAILS(arange(0, HUGE_VAL), "finite range");
  EXPECT_FAILS(arange(300, DType::uint8), "299");
  EXPECT_FAILS(reshape(x, {4, -1}),
               "reshape: cannot arrange the 6 elements of shape (2, 3) as (4, -1)");
  EXPECT_FAILS(reshape(x, {-1, -1}), "only one size may be -1");
  EXPECT_FAILS(reshape(x, {7}), "reshape: cannot arrange");
  EXPECT_FAILS(squeeze(x, 0), "squeeze: expected size 1 along axis 0");
  EXPECT_FAILS(transpose(x, {0, 0}), "transpose: ");
  EXPECT_FAILS(transpose(x, {0}), "each axis of shape (2, 3) once");
  EXPECT_FAILS(broadcast_to(x, {3, 3}), "cannot repeat shape (2, 3) to (3, 3)");
  EXPECT_FAILS(concatenate({}), "the list is empty");
  EXPECT_FAILS(concatenate({x, transpose(x)}), "number 1 is int32 (3, 2)");
  EXPECT_FAILS(stack({x, x[0]}), "number 1 has (3,)");
  EXPECT_FAILS(split(x, 2, 1), "into 2 equal parts");
  EXPECT_FAILS(split_at(x, {2, 1}, 1), "ascending");
  EXPECT_FAILS(tile(x, -1), "at least 0");
  EXPECT_FAILS(pad(x, {{-1, 0}}), "Use slice to crop");
  EXPECT_FAILS(pad(x, {{1, 1}}, "median"), "but is \"median\"");
  EXPECT_FAILS(x[2], "index 2 is outside axis 0 of shape (2, 3)");
  EXPECT_FAILS(slice(x, {{.step = 0}}), "must not be 0");
  EXPECT_FAILS(gather(x, tensor({0, 2})), "gather: expected indices in [0, 2), but one is 2");
  EXPECT_FAILS(gather(x, tensor(-1)), "but one is -1");
  EXPECT_FAILS(gather(zeros({0}), tensor(0)), "in [0, 0)");
  EXPECT_FAILS(take(x, tensor(-3), 0), "in [-2, 2)");
  EXPECT_FAILS(gather(x, tensor(0.0)), "expected integer indices");
  EXPECT_FAILS(scatter_update(x, tensor({{0, 4}}), tensor({1})), "but one is 4");
  EXPECT_FAILS(index_add(x, tensor(5), x[0]), "but one is 5");
  EXPECT_FAILS(index_update(x, tensor(0), tensor(0.5)), "float32 updates into a int32");
  EXPECT_FAILS(slice_update(x, {1, 2}, tensor({{8, 9}})), "does not lie within (2, 3)");
  EXPECT_FAILS(top_k(x, 4), "but is 4");
  EXPECT_FAILS(to_dense({x, tensor({0, 1})}), "expected a known dense_shape");
}

}  // namespace
}  // namespace cornu

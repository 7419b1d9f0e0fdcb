#include "cornu/kernels/pooling.h"

#include <limits>

#include "backends/cpu/kernels/guarded_array.h"
#include "backends/cpu/kernels/windows.h"

namespace cornu::kernels {
namespace {

// Empty `values` stand for the input itself.
template <typename T>
Doubles pool(const PoolingShape& shape, PoolingPass pass, const Doubles& input,
             const Doubles& values, std::size_t size) {
  const GuardedArray<T> x(input);
  const GuardedArray<T> other(values);
  const GuardedArray<T> result(size);
  plan_pooling(sizeof(T) == 4 ? Type::float32 : Type::float64, shape, pass)
      ->run(x.data(), values.empty() ? x.data() : other.data(), result.data(), nullptr, nullptr);
  return result.values();
}

/// The gradient of max pooling by way of its argmax.
Doubles max_unpool(const PoolingShape& shape, const Doubles& input, const Doubles& grad) {
  const Floats x(input), grads(grad), pooled(grad.size()), result(input.size());
  const GuardedArray<std::uint8_t> argmax(grad.size());
  plan_pooling(Type::float32, shape, PoolingPass::max)
      ->run(x.data(), x.data(), pooled.data(), argmax.data(), nullptr);
  EXPECT_TRUE(
      agree(pooled.values(), pool<double>(shape, PoolingPass::max, input, {}, grad.size())));
  plan_pooling(Type::float32, shape, PoolingPass::max_gradient)
      ->run(nullptr, grads.data(), result.data(), argmax.data(), nullptr);
  return result.values();
}

TEST(Pooling, ReferenceFavoursTheFirstMaximumAndIgnoresPadding) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const PoolingShape shape{.window = line(axis(5, 2, 2, 0, 1))};
  const Doubles x = {3, 3, 9, nan, -4};
  EXPECT_TRUE(agree(pool<double>(shape, PoolingPass::max, x, {}, 3), {3, nan, -4}));
  EXPECT_TRUE(agree(pool<double>(shape, PoolingPass::average, x, {}, 3), {3, nan, -4}));
  EXPECT_TRUE(
      agree(pool<double>(shape, PoolingPass::max_gradient, x, {1, 2, 3}, 5), {1, 0, 0, 2, 3}));
  EXPECT_TRUE(
      agree(pool<double>(shape, PoolingPass::average_gradient, x, {2, 4, 3}, 5), {1, 1, 2, 2, 3}));
}

TEST(Pooling, MatchesTheReferenceInEveryPass) {
  const PoolingShape shapes[] = {
      {7, square(axis(21, 2, 2)), 32},
      {3, square(axis(10, 3, 2, 0, 1)), 19},
      {1, square(axis(60, 3, 1, 1, 1)), 3},
      {2, line(axis(17, 2, 3)), 1},
      {2, {{axis(4, 2, 2), axis(5, 3, 3, 0, 1), axis(6, 1)}}, 8},
  };
  for (const PoolingShape& shape : shapes) {
    SCOPED_TRACE(testing::Message() << "shape " << &shape - shapes);
    Doubles x = quarters(shape.batch * shape.window.inputs() * shape.channels);
    for (std::size_t i = 0; i < x.size(); i += 23) x[i] = std::numeric_limits<double>::quiet_NaN();
    const Doubles y = quarters(shape.batch * shape.window.outputs() * shape.channels);
    const auto check = [&](PoolingPass pass, const Doubles& values, std::size_t size) {
      const Doubles expected = pool<double>(shape, pass, x, values, size);
      for_each_machine([&] {
        EXPECT_TRUE(agree(pool<float>(shape, pass, x, values, size), expected, 1e-6))
            << "pass " << static_cast<int>(pass);
      });
    };
    check(PoolingPass::max, {}, y.size());
    check(PoolingPass::max, quarters(std::ssize(x)), y.size());
    check(PoolingPass::max_gradient, y, x.size());
    const Doubles unpooled = pool<double>(shape, PoolingPass::max_gradient, x, y, x.size());
    for_each_machine([&] { EXPECT_TRUE(agree(max_unpool(shape, x, y), unpooled)); });
    check(PoolingPass::average, {}, y.size());
    check(PoolingPass::average_gradient, y, x.size());
  }
}

}  // namespace
}  // namespace cornu::kernels

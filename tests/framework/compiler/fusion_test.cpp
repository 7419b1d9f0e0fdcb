#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "compiler/passes.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/backend.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/internal/updates.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/random.h"

namespace cornu::detail {
namespace {

using List = std::vector<Tensor>;
using Body = std::function<List(const List&)>;

/// Multiples of 1/4, whose sums do not depend on the order of addition.
List arguments_of(const std::vector<Shape>& shapes) {
  List arguments;
  for (const Shape& shape : shapes) {
    const Tensor whole = random::randint(shape, -8, 9, DType::int32, std::ssize(arguments));
    arguments.push_back(cast(whole, DType::float32) / 4);
  }
  return arguments;
}

Graph fused_graph(const Body& body, const List& arguments, std::size_t invariant_inputs = 0) {
  Graph graph = lower(
      trace(specs_of(arguments), [&](Inputs in) { return body({in.begin(), in.end()}); }).graph,
      [](const Signature& signature) { return cpu_backend().bind(signature); });
  for (std::size_t i = 0; i < invariant_inputs; ++i) graph.values[graph.inputs[i]].invariant = true;
  mark_invariant_values(graph);
  fuse_elementwise(graph);
  return graph;
}

/// The ops that cost time, in order.
std::string kernels_of(const Graph& graph) {
  std::string names;
  for (const Node& node : graph.nodes) {
    if (node.op->name == "reshape") continue;
    names += (names.empty() ? "" : " ") + std::string(node.op->name);
  }
  return names;
}

void expect_close(const List& actual, const List& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_EQ(actual[i].spec(), expected[i].spec());
    if (actual[i].size() == 0) continue;
    const Tensor wanted = cast(expected[i], DType::float32);
    const Tensor error = max(abs(cast(actual[i], DType::float32) - wanted));
    EXPECT_LE(error.item(), 1e-5 * (1 + max(abs(wanted)).item())) << "result " << i;
  }
}

/// Compares the fused graph, and the whole compiler, with eager results.
std::string check(const Body& body, const std::vector<Shape>& shapes) {
  const List arguments = arguments_of(shapes);
  const List expected = body(arguments);
  const Graph graph = fused_graph(body, arguments);
  expect_close(interpret(graph, arguments), expected);
  expect_close(function([&](const List& in) { return body(in); })(arguments).flatten(), expected);
  return kernels_of(graph);
}

TEST(Fusion, AChainWithBroadcastsCastsAndSeveralResultsIsOneKernel) {
  const Body body = [](const List& in) -> List {
    const Tensor y = tanh(in[0] * in[1] + in[2]);
    return {y > 0, cast(y, DType::bfloat16) * 2, y, y};
  };
  EXPECT_EQ(check(body, {{40, 3, 50}, {50}, {40, 1, 1}}), "fused");
}

TEST(Fusion, GatesReadThroughASplit) {
  const Body body = [](const List& in) -> List {
    const List z = split(in[0], 4, 1);
    const Tensor cell = sigmoid(z[1]) * in[1] + sigmoid(z[0]) * tanh(z[2]);
    return {sigmoid(z[3]) * tanh(cell), cell};
  };
  EXPECT_EQ(check(body, {{33, 200}, {33, 50}}), "fused");
}

TEST(Fusion, ReadsThroughSlicesBroadcastsReshapesAndTransposesOfRows) {
  const Body body = [](const List& in) -> List {
    const Tensor picked = slice(flip(in[0], 1), {{.start = 1}, {.step = 2}});
    const Tensor rows = transpose(reshape(in[1], {5, 6, 2}), {1, 0, 2});
    return {reshape(expand_dims(picked, 2) * rows, {3, 20}) - broadcast_to(in[2], {3, 20})};
  };
  EXPECT_EQ(check(body, {{7, 9}, {60}, {3, 1}}), "fused");
}

TEST(Fusion, BroadcastsThatNoShapeSuitsTogetherStayApart) {
  const Body body = [](const List& in) -> List { return {reshape(in[0] + in[1], {3, 8}) * in[2]}; };
  EXPECT_EQ(check(body, {{4, 6}, {6}, {8}}), "add multiply");
}

TEST(Fusion, AbsorbsSumsAndMeansOverOneRunOfAxes) {
  const Body body = [](const List& in) -> List {
    const Tensor y = in[0] * in[1];
    return {sum(y), mean(y, 0), sum(y, {1, 2}, true), mean(square(in[0]), -1), sum(y, {0, 2})};
  };
  EXPECT_EQ(check(body, {{6, 7, 8, 9}, {9}}), "fused sum");
}

TEST(Fusion, AResultThatIsReadOutOfOrderEndsItsGroup) {
  const Body centred = [](const List& in) -> List {
    const Tensor y = exp(in[0]);
    return {square(y - mean(y, 1, true))};
  };
  EXPECT_EQ(check(centred, {{9, 9}}), "fused fused");
  const Body mirrored = [](const List& in) -> List {
    const Tensor y = exp(in[0]);
    return {y + flip(y, 0)};
  };
  EXPECT_EQ(check(mirrored, {{3000}}), "exp fused");
}

TEST(Fusion, NeverMakesACycleAroundAnotherOp) {
  const Body body = [](const List& in) -> List {
    const Tensor y = tanh(in[0] + 1);
    return {relu(y + matmul(y, in[1]))};
  };
  EXPECT_EQ(check(body, {{8, 8}, {8, 8}}), "fused matmul fused");
}

TEST(Fusion, DropoutStoresOnlyItsMaskForTheBackwardPass) {
  const Body body = [](const List& in) -> List {
    GradientTape tape;
    tape.watch(in[0]);
    const Tensor y = matmul(random::dropout(in[0], 0.5, {}, 7), in[1]);
    return {tape.gradient(y, in[0], y)};
  };
  const std::vector<Shape> shapes = {{50, 70}, {70, 3}};
  EXPECT_EQ(check(body, shapes), "fused matmul matmul fused");
  const Graph graph = fused_graph(body, arguments_of(shapes));
  ASSERT_EQ(graph.nodes[0].outputs.size(), 2);
  EXPECT_EQ(graph.spec(graph.nodes[0].outputs[0]).dtype, DType::boolean);
}

TEST(Fusion, ADerivativeIsComputedWhereItIsUsed) {
  const Body body = [](const List& in) -> List {
    GradientTape tape;
    tape.watch(in[0]);
    const Tensor y = matmul(tanh(in[0]), in[1]);
    return {tape.gradient(y, in[0], y)};
  };
  EXPECT_EQ(check(body, {{5, 7}, {7, 3}}), "tanh matmul matmul fused");
}

TEST(Fusion, ACheapValueIsRematerializedRatherThanStored) {
  const Body body = [](const List& in) -> List {
    const Tensor centred = in[0] - in[1];
    return {centred * rsqrt(mean(square(centred) + centred * centred, 1, true))};
  };
  const std::vector<Shape> shapes = {{200, 90}, {90}};
  EXPECT_EQ(check(body, shapes), "fused rsqrt fused");
  EXPECT_EQ(fused_graph(body, arguments_of(shapes)).nodes[0].outputs.size(), 1);
}

TEST(Fusion, TheGradientsOfSlicesAreAddedInPlace) {
  const Body body = [](const List& in) -> List {
    GradientTape tape;
    tape.watch(in[0]);
    const Tensor overlapping = sum(slice_axis(in[0], 1, {.start = 3, .step = -2}), 1);
    return {tape.gradient(take(in[0], 0, 1) * take(in[0], 3, 1) * overlapping, in[0])};
  };
  const std::string kernels = check(body, {{6, 5, 7}});
  EXPECT_EQ(kernels.find("pad"), kernels.rfind("pad")) << kernels;
  EXPECT_TRUE(kernels.ends_with("set_slice")) << kernels;
}

TEST(Fusion, OptimizerStepsKeepAnEmbeddingsGradientSparse) {
  for (const Shape& table : {Shape{7, 3}, Shape{1001, 5, 7}, Shape{9, 1500}}) {
    const Body body = [&](const List& in) -> List {
      const auto gradient = [&](int seed, DType dtype) {
        const Tensor indices = random::randint({40}, 0, table[0], dtype, seed);
        return to_dense({in[2], indices, table});
      };
      const AdamState adam = adam_update({in[0], in[1], abs(in[1])}, gradient(1, DType::int32),
                                         in[3], 0.9, 0.99, 1e-3);
      const MomentumState momentum =
          momentum_update({in[0], in[1]}, gradient(2, DType::int64), in[3], 0.9, true);
      return {adam.weight,
              adam.m,
              adam.v,
              momentum.weight,
              momentum.velocity,
              in[0] - in[3] * gradient(3, DType::int32)};
    };
    const std::string kernels = check(body, {table, table, table.with(0, 40), {}});
    EXPECT_EQ(kernels.find("broadcast_to"), std::string::npos) << kernels;
  }
}

TEST(Fusion, ARowOutsideTheTableIsAnErrorThatChangesNothing) {
  const Variable weights(ones({4, 2}));
  const Function step = function([&](const Tensor& indices) {
    const Tensor gradient = to_dense({ones({1, 2}), indices, {4, 2}});
    weights.assign(
        momentum_update({weights, ones({4, 2})}, gradient, tensor(1.0), 0.5, false).weight);
  });
  for (const int index : {4, -1}) EXPECT_THROW(step(full({1}, index, DType::int32)), ValueError);
  EXPECT_EQ(weights.value().to_vector(), std::vector<float>(8, 1));
}

TEST(Fusion, KeepsInvariantWorkApart) {
  const Body body = [](const List& in) -> List { return {relu(exp(in[0] + 1) * in[1])}; };
  const Graph graph = fused_graph(body, arguments_of({{9}, {9}}), 1);
  ASSERT_EQ(kernels_of(graph), "fused fused");
  EXPECT_TRUE(graph.values[graph.nodes[0].outputs[0]].invariant);
}

TEST(Fusion, DoesNotCrossAnOptimizationBarrier) {
  const Body body = [](const List& in) -> List {
    const Tensor y = exp(in[0] + 1);
    return {y * exp(detail::apply(kOptimizationBarrier, {in[0], y}) + 1)};
  };
  EXPECT_EQ(check(body, {{9}}), "fused " + std::string(kOptimizationBarrier.name) + " fused");
}

TEST(Fusion, LeavesEmptyTensorsAlone) {
  const Body body = [](const List& in) -> List {
    return {exp(sum(in[0] * in[1], 0)) + 1, split_at(in[1], 0)[1] * 2};
  };
  check(body, {{0, 4}, {4}});
}

TEST(Fusion, ALongChainBecomesFewKernels) {
  const Body body = [](const List& in) -> List {
    Tensor y = in[0];
    for (int i = 0; i < 2000; ++i) y = sin(y) + in[0];
    return {y};
  };
  EXPECT_LT(std::ranges::count(check(body, {{5}}), ' '), 50);
}

/// One more value of 24 by 24 elements, from two earlier ones.
Tensor random_step(std::uint32_t choice, const Tensor& a, const Tensor& b) {
  const int axis = static_cast<int>(choice / 16 % 2);
  switch (choice % 16) {
    case 0:
      return matmul(a, b) / 32;
    case 1:
      return a - mean(b, axis, true);
    case 2:
      return where(a > 0.3, a, b);
    case 3:
      return a + take(b, 5, axis);
    case 4:
      return flip(a, axis);
    case 5:
      return transpose(a);
    case 6:
      return reshape(reshape(a, {-1, 9}) * slice_axis(b[0], 0, {.stop = 9}), {24, 24});
    case 7:
      return concatenate({split(a, 2, axis)[1] * 2, tanh(split(b, 2, axis)[0])}, axis);
    case 8:
      return reshape(transpose(reshape(a, {4, 6, 24}), {1, 0, 2}), {24, 24});
    case 9:
      return broadcast_to(mean(a * b), {24, 24});
    case 10:
      return random::dropout(a, 0.5, {}, choice);
    case 11:
    case 12:
      return tanh(a);
    case 13:
      return a * b;
    default:
      return (a + b) / 2;
  }
}

TEST(Fusion, RandomGraphsKeepTheirResults) {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const Body body = [seed](List values) {
      std::mt19937 random(seed);
      const auto recent = [&] {
        return values[values.size() - 1 - random() % std::min<std::size_t>(values.size(), 6)];
      };
      for (int step = 0; step < 20; ++step) {
        const Tensor a = recent();
        const Tensor b = recent();
        values.push_back(random_step(random(), a, b));
      }
      return List{values.back(), recent(), recent(), values[5]};
    };
    check(body, {{24, 24}, {24, 24}});
  }
}

}  // namespace
}  // namespace cornu::detail

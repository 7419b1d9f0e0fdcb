#include "cornu/framework/transforms.h"

#include "cornu/framework/control_flow.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/random.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

/// Runs each test's code eagerly, and in a graph function.
class Transforms : public testing::TestWithParam<bool> {
 protected:
  static List run(const std::function<List()>& code) {
    return GetParam() ? function(code)().flatten() : code();
  }

  const Tensor x_ = tensor({1.0, 2.0, 3.0});
  const Tensor rows_ = drawn({{5, 3}}, 1);
};

INSTANTIATE_TEST_SUITE_P(, Transforms, testing::Bool(),
                         [](const auto& test) { return test.param ? "Compiled" : "Eager"; });

Tensor cube(const Tensor& x) { return x * x * x; }

Tensor gradient_of_cubes(const Tensor& x) {
  GradientTape tape;
  tape.watch(x);
  return tape.gradient(sum(cube(x)), x);
}

TEST_P(Transforms, JvpGivesTheValueAndTheDirectionalDerivative) {
  const List got = run([&]() -> List {
    const auto [y, grad] =
        jvp([](const Tensor& x) { return cube(x); }, x_, tensor({1.0, 0.0, 2.0}));
    return {y, grad};
  });
  EXPECT_TRUE(agree(got, {tensor({1.0, 8.0, 27.0}), tensor({3.0, 0.0, 54.0})}));
}

TEST_P(Transforms, JvpTakesTreesAndTellsAnArgumentFromACapture) {
  const List got = run([&] {
    const auto body = [&](const Tree& in) {
      return Tree::dict({{"product", in[0] * in[1] * x_}, {"constant", x_}, {"count", in[2]}});
    };
    return jvp(body, {x_, x_, tensor(4)}, {ones({3}), zeros({3}), tensor(9)}).tangent.flatten();
  });
  EXPECT_TRUE(agree(got, {tensor({1.0, 4.0, 9.0}), zeros({3}), tensor(0)}));
}

TEST_P(Transforms, JvpOverATapeGivesAHessianVectorProduct) {
  const List got = run([&]() -> List {
    return {jvp([](const Tensor& x) { return gradient_of_cubes(x); }, x_, tensor({1.0, 1.0, 2.0}))
                .tangent};
  });
  EXPECT_TRUE(agree(got, {tensor({6.0, 12.0, 36.0})}));
}

TEST_P(Transforms, JvpNestsAndATapeSeesThroughIt) {
  const auto grad = [](const Tensor& x) -> Tensor {
    return jvp([](const Tensor& y) { return cube(y); }, x, ones_like(x)).tangent;
  };
  const List got = run([&]() -> List {
    GradientTape tape;
    tape.watch(x_);
    const Tensor curvature = jvp(grad, x_, ones({3})).tangent;
    return {curvature, tape.gradient(curvature, x_)};
  });
  EXPECT_TRUE(agree(got, {6 * x_, full({3}, 6)}));
}

TEST_P(Transforms, JvpGoesThroughAGraphFunction) {
  const Function inner = function([](const Tensor& x) { return cube(x); });
  const List got = run([&]() -> List {
    return {jvp([&](const Tree& x) { return inner(x); }, x_, ones({3})).tangent};
  });
  EXPECT_TRUE(agree(got, {3 * x_ * x_}));
}

TEST_P(Transforms, BatchedJvpGivesOneValueAndATangentForEachDirection) {
  const Variable calls(tensor(0));
  const List got = run([&]() -> List {
    const auto body = [&](const Tensor& x) {
      calls.assign_add(1);
      return cube(x);
    };
    const auto [y, tangents] = jvp(body, x_, rows_, {.batched = true});
    return {y, tangents};
  });
  EXPECT_TRUE(agree(got, {cube(x_), 3 * x_ * x_ * rows_}, 1e-6));
  EXPECT_EQ(calls.value().item<int>(), 1);
}

TEST_P(Transforms, JvpGoesByVariablesToo) {
  const Variable weights(x_);
  const Variable unused(x_);
  const auto gradient = [&] {
    GradientTape tape;
    return tape.gradient(sum(cube(weights)), weights);
  };
  const List got = run([&]() -> List {
    return {jvp(gradient, {weights, unused}, {ones({3}), ones({3})}).tangent,
            jvp(gradient, {weights}, {eye(3)}, {.batched = true}).tangent};
  });
  EXPECT_TRUE(agree(got, {6 * x_, 6 * x_ * eye(3)}));
}

TEST(Jvp, ForgetsTensorsThatNobodyHolds) {
  const auto body = [](Tensor x) {
    const Tensor early = x * 2;
    const auto holders = [&] { return detail::TensorBody::of(early).references.load(); };
    const int before = holders();
    x = reshape(early, {3, 1});
    EXPECT_GT(holders(), before);
    for (int i = 0; i < 100; ++i) x = sin(x);
    EXPECT_EQ(holders(), before);
    return x;
  };
  jvp(body, ones({3}), ones({3}));
}

TEST_P(Transforms, VectorizedMapEqualsAStackedLoop) {
  const Tensor matrix = drawn({{3, 2}}, 2);
  const auto body = [&](const Tree& in) -> Tree {
    return {softmax(matmul(in["row"], matrix)) * in["scale"], argmax(in["row"], 0), matrix};
  };
  const Tensor scales = counting({5}, DType::float32);
  std::vector<List> columns(3);
  for (int i = 0; i < 5; ++i) {
    const Tree results = body(Tree::dict({{"row", rows_[i]}, {"scale", scales[i]}}));
    for (int k = 0; k < 3; ++k) columns[k].push_back(results[k]);
  }
  for (const VectorizeOptions& options : {VectorizeOptions{}, {2}, {5}, {64}}) {
    const List got = run([&] {
      return vectorized_map(body, Tree::dict({{"row", rows_}, {"scale", scales}}), options)
          .flatten();
    });
    EXPECT_TRUE(agree(got, {stack(columns[0]), stack(columns[1]), stack(columns[2])}, 1e-6));
  }
}

TEST_P(Transforms, PforNestsAndTakesAnyCount) {
  const auto table = [](std::int64_t rows) -> Tensor {
    return pfor([](const Tensor& i) { return pfor([&](const Tensor& j) { return 3 * i + j; }, 3); },
                rows);
  };
  EXPECT_TRUE(agree(run([&]() -> List { return {table(4), table(1), table(0)}; }),
                    {counting({4, 3}), counting({1, 3}), counting({0, 3})}));
}

TEST(Pfor, MakesAGraphWhoseSizeDoesNotDependOnTheCount) {
  const Tensor table = drawn({{1000, 4}}, 1);
  const auto body = [&](const Tensor& i) { return sum(random::dropout(gather(table, i), 0.5)); };
  for (const VectorizeOptions& options : {VectorizeOptions{}, {4}}) {
    const auto nodes_for = [&](std::int64_t count) {
      const auto code = [&](detail::Inputs) { return pfor(body, count, options).flatten(); };
      return detail::trace({}, code).graph.nodes.size();
    };
    EXPECT_EQ(nodes_for(999), nodes_for(11));
  }
}

TEST_P(Transforms, PforDrawsTheRandomNumbersOfALoop) {
  const auto draws = [](const SeedGenerator& stream) {
    const Tensor first = random::normal({2}, 0, 1, DType::float32, stream);
    return first + cast(random::permutation(2, stream), DType::float32);
  };
  const SeedGenerator looped(5);
  List expected;
  for (int i = 0; i < 6; ++i) expected.push_back(draws(looped));
  const SeedGenerator flat(5);
  const SeedGenerator pieces(5);
  const SeedGenerator nested(5);
  const List got = run([&]() -> List {
    const auto row = [&](const Tensor&) {
      return pfor([&](const Tensor&) { return draws(nested); }, 3);
    };
    return {pfor([&](const Tensor&) { return draws(flat); }, 6),
            pfor([&](const Tensor&) { return draws(pieces); }, 6, {.parallel_iterations = 4}),
            reshape(pfor(row, 2), {6, 2})};
  });
  EXPECT_TRUE(agree(got, List(3, stack(expected))));
  for (const SeedGenerator& stream : {flat, pieces, nested}) {
    EXPECT_TRUE(agree(stream.state(), looped.state()));
  }
}

TEST_P(Transforms, PforLeavesVariablesAsALoopWould) {
  const Variable total(tensor(100));
  const Variable last(tensor(-1));
  const Variable counter(tensor(7));
  const List got = run([&] {
    const auto body = [&](const Tensor& i) {
      total.assign_add(i * i);
      total.assign_sub(1);
      last.assign(2 * i);
      counter.assign_add(10);
      return counter.value() + last;
    };
    return pfor(body, 4).flatten();
  });
  EXPECT_TRUE(agree(got, {tensor({17, 29, 41, 53})}));
  EXPECT_TRUE(agree({total, last, counter}, List{tensor(110), tensor(6), tensor(47)}));
}

TEST(Pfor, RefusesIterationsThatDependOnEachOther) {
  const Variable state(tensor(1.0), {.name = "moving_mean"});
  const auto decays = [&](const Tensor& x) {
    state.assign(state * 0.5 + x);
    return x;
  };
  const auto reads_total = [&](const Tensor& x) {
    state.assign_add(x);
    return state.value();
  };
  EXPECT_FAILS(vectorized_map(decays, ones({3})), "leaves in \"moving_mean\"");
  EXPECT_FAILS(vectorized_map(reads_total, ones({3})), "leaves in \"moving_mean\"");
  EXPECT_EQ(state.value().item(), 1);
  const auto may_draw = [](const Tensor& x) {
    return cond(x > 0, [] { return random::normal({}); }, [&] { return x; });
  };
  EXPECT_FAILS(vectorized_map(may_draw, ones({3})), "leaves in \"seed_generator_state\"");
}

TEST_P(Transforms, VectorizedMapGivesPerExampleGradientsAndATapeSeesThroughIt) {
  const Variable weights(x_);
  const List got = run([&]() -> List {
    const auto gradient = [&](const Tensor& row) {
      GradientTape tape;
      return tape.gradient(square(sum(row * weights)), weights);
    };
    GradientTape outer;
    const Tensor each = vectorized_map(gradient, rows_, {.parallel_iterations = 2});
    return {each, outer.gradient(each, weights)};
  });
  EXPECT_TRUE(agree(
      got, {2 * sum(rows_ * x_, 1, true) * rows_, 2 * sum(rows_ * sum(rows_, 1, true), 0)}, 1e-6));
}

TEST_P(Transforms, JacobianHasTheAxesOfTheResultThenThoseOfTheSource) {
  const Variable weights(x_);
  const Variable unused(ones({2}));
  const List got = run([&] {
    List all = jacobian([&] { return matmul(rows_, weights); }, {weights, unused}, {2});
    all.push_back(jacobian([&](const Tensor& x) { return x * x_ * x; }, x_));
    const auto grads = [](const Tensor& x) {
      return jacobian([](const Tensor& y) { return sum(cube(y)); }, x);
    };
    all.push_back(jacobian(grads, x_));
    return all;
  });
  EXPECT_TRUE(agree(got, {rows_, zeros({5, 2}), 2 * x_ * x_ * eye(3), 6 * x_ * eye(3)}));
}

TEST(Jacobian, DrawsOnceForAllRows) {
  const SeedGenerator stream(3);
  const auto noise = [](const SeedGenerator& seed) {
    return random::normal({}, 0, 1, DType::float32, seed);
  };
  const Tensor got = jacobian([&](const Tensor& x) { return x * noise(stream); }, ones({4}));
  EXPECT_TRUE(agree(got, eye(4) * noise(SeedGenerator(3))));
}

TEST_P(Transforms, GoThroughBranchesAndLoops) {
  // Doubles x until it passes 5, then squares it if that is below 7.
  const auto body = [](const Tensor& x) -> Tensor {
    const Tensor grown = while_loop([](const Tensor& y) { return y < 5; },
                                    [](const Tensor& y) { return 2 * y; }, {x})[0];
    return cond(grown < 7, [&] { return grown * grown; }, [&] { return grown; });
  };
  const auto grad = [&](const Tensor& x) { return jvp(body, x, ones({})).tangent; };
  const List got =
      run([&]() -> List { return {vectorized_map(body, x_), vectorized_map(grad, x_)}; });
  EXPECT_TRUE(agree(got, {tensor({8.0, 8.0, 36.0}), tensor({8.0, 4.0, 24.0})}));
}

TEST(TransformErrors, SayWhatDoesNotFit) {
  const auto same = [](const Tree& x) { return x; };
  const Tensor x = ones({3});
  EXPECT_FAILS(jvp(same, x, ones({2})),
               "jvp: expected float32 (3,) for tangent 0, but got float32 (2,)");
  EXPECT_FAILS(jvp(same, x, ones({3}, DType::float64)), "but got float64 (3,)");
  EXPECT_FAILS(jvp(same, x, {x, x}), "expected tangents like float32 (3,)");
  EXPECT_FAILS(jvp(same, x, x, {.batched = true}), "expected float32 (3, 3)");
  EXPECT_FAILS(vectorized_map(same, {x, ones({2})}), "got the shapes (3,) and (2,)");
  EXPECT_FAILS(vectorized_map(same, ones({})), "a tensor is a scalar");
  EXPECT_FAILS(vectorized_map(same, Tree()), "at least one tensor");
  EXPECT_FAILS(vectorized_map(same, x, {.parallel_iterations = 1}), "must be at least 2, but is 1");
  EXPECT_FAILS(pfor(same, -1), "count must be at least 0");
  EXPECT_FAILS(jacobian([](const Tensor& y) { return y; }, arange(3)), "but got int32 (3,)");
}

}  // namespace
}  // namespace cornu

#include "cornu/distribute/collectives.h"

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "near.h"

namespace cornu::testing {
namespace {

using distribute::all_gather;
using distribute::all_reduce;
using distribute::broadcast;
using distribute::rank;
using distribute::receive;
using distribute::send;
using distribute::size;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

/// What rank `owner` holds.
Tensor matrix_of(int owner) { return tensor({{1.0, 2.0}, {-3.0, 4.0}}) * (owner + 1) + eye(2); }

Tensor all_matrices() {
  std::vector<Tensor> all(size());
  for (int owner = 0; owner < size(); ++owner) all[owner] = matrix_of(owner);
  return stack(all);
}

/// Checks `code` on this rank's matrix, eagerly and in two calls of a graph function.
void expect_result(const std::function<Tensor(const Tensor&)>& code, const Tensor& expected) {
  expect_near(code(matrix_of(rank())), expected);
  const Function compiled = function([&](const Tensor& x) { return code(x); });
  for (int call = 0; call < 2; ++call) expect_near(compiled(matrix_of(rank())), expected);
}

TEST(Collectives, ReduceInEachDtype) {
  for (const DType dtype : {DType::float32, DType::float64, DType::float16, DType::int64}) {
    const Tensor all = cast(all_matrices(), dtype);
    const auto reduced = [&](const char* how) {
      return [=](const Tensor& x) { return all_reduce(cast(x, dtype), how); };
    };
    expect_result(reduced("sum"), cast(sum(all, 0), dtype));
    expect_result(reduced("min"), min(all, 0));
    expect_result(reduced("max"), max(all, 0));
  }
  expect_result([](const Tensor& x) { return all_reduce(x, "mean"); }, mean(all_matrices(), 0));
}

TEST(Collectives, BroadcastAndGather) {
  expect_result([](const Tensor& x) { return broadcast(x, size() - 1); }, matrix_of(size() - 1));
  expect_result([](const Tensor& x) { return all_gather(x > 0); }, all_matrices() > 0);
  expect_near(all_gather(zeros({0, 2})), zeros({size(), 0, 2}));
}

TEST(Collectives, TensorsOfTwoRanksMultiplyOnEither) {
  if (size() < 3) GTEST_SKIP() << "needs three ranks";
  if (rank() == 0) return;
  const TensorSpec spec = matrix_of(0).spec();
  expect_result(
      [&](const Tensor& own) {
        if (rank() == 1) send(own, 2);
        const Tensor other = receive(spec, 3 - rank());
        if (rank() == 2) send(own, 1);
        return rank() == 1 ? matmul(own, other) : matmul(other, own);
      },
      matmul(matrix_of(1), matrix_of(2)));
}

TEST(Collectives, GradientsAreThoseOfAllRanksTargets) {
  struct Case {
    std::function<Tensor(const Tensor&)> of_own;
    std::function<Tensor(const Tensor&)> of_all;
  };
  const Case cases[] = {
      {[](const Tensor& x) { return all_reduce(x); },
       [](const Tensor& all) { return sum(all, 0); }},
      {[](const Tensor& x) { return broadcast(x); }, [](const Tensor& all) { return all[0]; }},
      {[](const Tensor& x) { return all_gather(x); }, [](const Tensor& all) { return all; }},
  };
  const auto gradient = [](const auto& code, const Tensor& x, double factor) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(square(code(x)) * factor, x);
  };
  for (const Case& each : cases) {
    const Tensor whole = gradient(each.of_all, all_matrices(), size() * (size() + 1) / 2.0);
    expect_result([&](const Tensor& x) { return gradient(each.of_own, x, rank() + 1); },
                  whole[rank()]);
  }
}

TEST(Collectives, RefuseBadArguments) {
  EXPECT_THROW(all_reduce(ones({2}), "product"), ValueError);
  EXPECT_THROW(all_reduce(ones({2}) > 0), TypeError);
  EXPECT_THROW(broadcast(ones({2}), size()), ValueError);
  EXPECT_THROW(send(ones({2}), rank()), ValueError);
  EXPECT_THROW(receive({{2}}, -1), ValueError);
}

TEST(Collectives, RanksThatDisagreeAreToldAndCanGoOn) {
  if (size() < 2) GTEST_SKIP() << "needs two ranks";
  EXPECT_THAT([] { all_reduce(ones({rank() + 1})); },
              ThrowsMessage<UsageError>(HasSubstr("the same calls")));
  if (rank() == 0) send(ones({3}), 1);
  if (rank() == 1) {
    EXPECT_THAT([] { receive({{2}}, 0); }, ThrowsMessage<TypeError>(HasSubstr("rank 0 sent")));
  }
  expect_near(all_reduce(ones({1})), full({1}, size()));
}

}  // namespace
}  // namespace cornu::testing

// What compiled functions derive from variables is computed once, and shared.

#include <atomic>
#include <thread>

#include "cornu/framework/function.h"
#include "cornu/framework/internal/realtime_plan.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/profiler.h"
#include "cornu/framework/random.h"
#include "cornu/framework/threads.h"
#include "cornu/layers/recurrent.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using detail::VariableBody;

std::int64_t calls_of(const Profiler& profiler, std::string_view op) {
  const std::vector<ProfileRow> rows = profiler.by_op();
  const auto row = std::ranges::find(rows, op, &ProfileRow::name);
  return row == rows.end() ? 0 : row->calls;
}

/// A dropped value is unpacked anew for each look at it.
bool is_dropped(const Variable& variable) {
  const Tensor first = VariableBody::of(variable).peek();
  const Tensor second = VariableBody::of(variable).peek();
  return first.bytes().data() != second.bytes().data();
}

float largest_difference(const Tensor& a, const Tensor& b) { return max(abs(a - b)).item(); }

TEST(DerivedWeights, AreSharedByShapesFunctionsAndRealtimePlans) {
  const Variable kernel(random::normal({20, 40}));
  const Variable variance(random::uniform({40}, 1, 2));
  const auto layer = [&](const Tensor& x) { return matmul(x, kernel) * rsqrt(variance + 0.1); };
  const Function first = function(layer);
  const Function second = function([&](const Tensor& x) { return relu(layer(x)); });
  const Profiler profiler;
  const auto run_all = [&] {
    for (const int rows : {1, 32, 1, 33}) first(ones({rows, 20}));
    second(ones({7, 20}));
    const auto code = [&](detail::Inputs x) { return std::vector{layer(x[0])}; };
    const detail::RealtimePlan realtime(detail::trace(std::array{TensorSpec{{2, 20}}}, code));
  };
  run_all();
  EXPECT_EQ(calls_of(profiler, "pack_weights"), 1);
  EXPECT_EQ(calls_of(profiler, "fused"), 1);

  variance.assign(3);
  run_all();
  EXPECT_EQ(calls_of(profiler, "pack_weights"), 1);
  EXPECT_EQ(calls_of(profiler, "fused"), 2);

  kernel.assign(random::normal({20, 40}));
  run_all();
  EXPECT_EQ(calls_of(profiler, "pack_weights"), 2);
  const Tensor x = random::normal({33, 20});
  EXPECT_LT(largest_difference(first(x), layer(x)), 1e-4);
}

TEST(DerivedWeights, AreKeptApartWhereTheComputationsDiffer) {
  const Variable square(random::normal({32, 32}));
  const Tensor x = random::normal({3, 32});
  const std::function<Tensor(const Tensor&)> uses[] = {
      [&](const Tensor& in) { return matmul(in, square); },
      [&](const Tensor& in) { return matmul(in, square, {.transpose_b = true}); },
      [&](const Tensor& in) { return matmul(in, square * 2); },
      [&](const Tensor& in) { return matmul(in, square * 3); },
      [&](const Tensor& in) { return matmul(reshape(in, {6, 16}), reshape(square, {16, 64})); },
  };
  std::vector<Function> alive;
  for (const auto& use : uses) {
    alive.push_back(function([&](const Tensor& in) { return use(in); }));
    EXPECT_LT(largest_difference(alive.back()(x), use(x)), 1e-4);
  }
}

TEST(DerivedWeights, StandInForValuesThatNothingElseReads) {
  struct Case {
    Shape weights;
    Shape input;
    Tensor (*use)(const Tensor& x, const Tensor& w);
  };
  const Case cases[] = {
      {{70, 90}, {5, 70}, [](const Tensor& x, const Tensor& w) { return matmul(x, w); }},
      {{90, 70}, {5, 70}, [](const Tensor& x, const Tensor& w) { return matmul(x, transpose(w)); }},
      {{3000, 2}, {5, 3000}, [](const Tensor& x, const Tensor& w) { return matmul(x, w); }},
      {{3, 3, 40, 50},
       {1, 32, 32, 40},
       [](const Tensor& x, const Tensor& w) { return conv(x, w); }},
      {{5, 5, 20, 22}, {1, 8, 8, 40}, [](const Tensor& x, const Tensor& w) { return conv(x, w); }},
      {{5, 5, 90, 2}, {1, 8, 8, 90}, [](const Tensor& x, const Tensor& w) { return conv(x, w); }},
      {{3, 3, 40, 50},
       {1, 32, 32, 50},
       [](const Tensor& x, const Tensor& w) { return conv_transpose(x, w); }},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(&each - cases);
    const Variable weights(random::normal(each.weights));
    const std::vector<float> original = weights.value().to_vector();
    const Tensor x = random::normal(each.input);
    const Function graph = function([&](const Tensor& in) { return each.use(in, weights); });
    const std::vector<float> result = graph(x).tensor().to_vector();
    EXPECT_TRUE(is_dropped(weights));
    EXPECT_EQ(detail::read_to_save(weights).to_vector(), original);
    EXPECT_TRUE(is_dropped(weights));
    EXPECT_EQ(weights.value().to_vector(), original);
    EXPECT_FALSE(is_dropped(weights));
    EXPECT_EQ(graph(x).tensor().to_vector(), result);
  }
}

TEST(DerivedWeights, OfARecurrenceOutliveTheirFunction) {
  const Ref<LSTM> lstm = make<LSTM>({.units = 50});
  const Tensor x = random::normal({2, 3, 4});
  const Tensor expected = lstm(x);
  function([&](const Tensor& in) { return lstm(in); })(x);
  EXPECT_TRUE(is_dropped(lstm->weights()[1]));
  EXPECT_LT(largest_difference(lstm(x), expected), 1e-6);
}

TEST(DerivedWeights, OfARecurrenceServeOneSampleAndManyOnAnyThreads) {
  for (const int units : {37, 192, 320}) {
    const Ref<Layer> layers[] = {make<LSTM>({.units = units}),
                                 make<GRU>({.units = units, .reset_after = false})};
    for (const Ref<Layer>& layer : layers) {
      const Tensor x = random::normal({3, 20, 4});
      const Tensor expected = layer(x);
      for (const int threads : {1, 2, 3}) {
        set_thread_count(threads);
        const Function graph = function([&](const Tensor& in) { return layer(in); });
        EXPECT_LT(largest_difference(graph(x), expected), 1e-5);
        EXPECT_LT(largest_difference(graph(slice(x, {{0, 1}})), slice(expected, {{0, 1}})), 1e-5);
      }
    }
  }
  set_thread_count(0);
}

TEST(DerivedWeights, LeaveAValueThatAFunctionReadsOrWrites) {
  const Variable kernel(ones({100, 100}));
  const Function project = function([&](const Tensor& x) { return sum(matmul(x, kernel)); });
  const Function step = function([&] { kernel.assign_add(1); });
  for (const int weight : {1, 2, 3}) {
    EXPECT_EQ(project(ones({1, 100})).tensor().item(), weight * 10'000);
    EXPECT_EQ(is_dropped(kernel), weight == 1);
    step();
  }
}

TEST(DerivedWeights, MayBePackedAndUnpackedByThreadsAtOnce) {
  for (int round = 0; round < 20; ++round) {
    const Variable kernel(ones({100, 100}));
    const Function project = function([&](const Tensor& x) { return sum(matmul(x, kernel)); });
    std::atomic<int> wrong = 0;
    std::vector<std::thread> threads;
    for (const int rows : {1, 2, 3}) {
      threads.emplace_back([&, rows] {
        wrong += project(ones({rows, 100})).tensor().item() != static_cast<float>(rows * 10'000);
      });
    }
    wrong += sum(kernel).item() != 10'000;
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(wrong, 0);
  }
}

}  // namespace
}  // namespace cornu::testing

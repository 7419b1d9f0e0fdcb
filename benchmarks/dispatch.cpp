// What a call costs apart from its arithmetic.

#include <benchmark/benchmark.h>

#include "cornu/framework/control_flow.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"

namespace {

using namespace cornu;

void eager_scalar_op(benchmark::State& state) {
  const Tensor x = tensor(1.0);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(x + x);
}
BENCHMARK(eager_scalar_op);

void cached_call_with_eight_scalars(benchmark::State& state) {
  using T = const Tensor&;
  const Function f =
      function([](T a, T b, T c, T d, T e, T g, T h, T i) { return a + b + c + d + e + g + h + i; },
               {.input_signature = std::vector<TensorSpec>(state.range(0) * 8)});
  const Tensor x = tensor(1.0);
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(f(x, x, x, x, x, x, x, x));
}
BENCHMARK(cached_call_with_eight_scalars)->ArgName("signature")->Arg(0)->Arg(1);

/// The loop stands in a branch that is not taken, so only tracing and compiling are timed.
void compiling_a_loop_and_its_gradient(benchmark::State& state) {
  const auto loop = [&](const Tensor& x) {
    GradientTape tape;
    tape.watch(x);
    return tape.gradient(repeat(state.range(0), [](const Tensor& y) { return sin(y); }, {x})[0], x);
  };
  const auto body = [&](const Tensor& x) {
    return cond(x > 0, [&] { return loop(x); }, [&] { return x; });
  };
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(function(body)(tensor(0.0)));
}
BENCHMARK(compiling_a_loop_and_its_gradient)
    ->ArgName("trips")
    ->Arg(10)
    ->Arg(1'000'000)
    ->Unit(benchmark::kMicrosecond);

}  // namespace

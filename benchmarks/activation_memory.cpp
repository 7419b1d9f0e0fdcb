// Time and peak memory of the gradient of a deep residual network, by how it keeps its activations.

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <thread>

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/recompute.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/rev_block.h"

namespace {

using namespace cornu;

constexpr std::int64_t kRows = 8192;
constexpr std::int64_t kWidth = 16;

enum class Strategy : std::uint8_t { keep, recompute, reverse };

class Residual : public Layer {
  Ref<Dense> widen_ = add<Dense>("widen", {.units = 4 * kWidth, .activation = "tanh"});
  Ref<Dense> mix_ = add<Dense>("mix", {.units = 4 * kWidth, .activation = "tanh"});
  Ref<Dense> narrow_ = add<Dense>("narrow", {.units = kWidth});

  Tensor call(const Tensor& x) override { return narrow_(mix_(widen_(x))); }
};

std::size_t heap_bytes() {
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

/// A graph function keeps its arena, which is its peak. A new thread has no freed memory to draw
/// on.
double megabytes_kept_by(FunctionRef<void()> first_call) {
  const std::size_t before = heap_bytes();
  std::thread(first_call).join();
  return static_cast<double>(heap_bytes() - before) / 1e6;
}

void gradient(benchmark::State& state, Strategy strategy) {
  RevBlockOptions stages;
  for (int i = 0; i < state.range(0); ++i) {
    stages.f.emplace_back(make<Residual>());
    stages.g.emplace_back(make<Residual>());
  }
  const Ref<RevBlock> block = make<RevBlock>(stages);
  const Tensor x = random::normal({kRows, kWidth});
  block({x, x});

  const Recomputed stage = recompute_grad([&](int i, const Tensor& a, const Tensor& b) {
    const Tensor y = a + stages.f[i](b);
    return Tree{y, b + stages.g[i](y)};
  });
  const auto body = [&](const Tensor& input) {
    GradientTape tape;
    Tree halves = {input, input};
    if (strategy == Strategy::reverse) halves = block(halves);
    for (int i = 0; strategy != Strategy::reverse && i < state.range(0); ++i) {
      halves = stage.only_if(strategy == Strategy::recompute)(i, halves[0], halves[1]);
    }
    Tensor norm = tensor(0.0);
    for (const Gradient& term :
         tape.gradient(halves[0] * halves[1], block->trainable_variables())) {
      norm += sum(square(term.dense()));
    }
    return norm;
  };
  Function single = function(body);
  const Function step = function(body);

  // What a batch of one row needs is the graph and the copies of the weights.
  const double fixed = megabytes_kept_by([&] { single(slice_axis(x, 0, {0, 1})); });
  single = {};  // Or the step would share its packed weights.
  state.counters["peak_MB"] = megabytes_kept_by([&] { step(x); });
  state.counters["of_which_fixed_MB"] = fixed;
  for ([[maybe_unused]] auto _ : state) benchmark::DoNotOptimize(step(x));
}

// Generic, since the library's versions name this type differently.
constexpr auto at_both_depths = [](auto* run) {
  run->ArgName("depth")->Arg(8)->Arg(80)->Unit(benchmark::kMillisecond)->UseRealTime();
};
BENCHMARK_CAPTURE(gradient, plain, Strategy::keep)->Apply(at_both_depths);
BENCHMARK_CAPTURE(gradient, recompute_grad, Strategy::recompute)->Apply(at_both_depths);
BENCHMARK_CAPTURE(gradient, rev_block, Strategy::reverse)->Apply(at_both_depths);

}  // namespace

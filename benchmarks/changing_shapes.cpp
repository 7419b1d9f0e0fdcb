// What sequences of changing length cost a sentence encoder, beside a fixed length of the same
// mean.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <vector>

#include "cornu/cornu.h"

namespace {

using namespace cornu;

constexpr int kShortest = 4;
constexpr int kLongest = 128;

/// A transformer of the size of MiniLM-L6.
Model sentence_encoder() {
  constexpr int kWidth = 384;
  const Tensor tokens = input({Shape::unknown}, {.dtype = DType::int32});
  Tensor x = make<Embedding>({.input_dim = 30'522, .output_dim = kWidth})(tokens);
  for (int block = 0; block < 6; ++block) {
    const Tensor attended = make<MultiHeadAttention>({.num_heads = 12, .key_dim = 32})(Tree{x, x});
    x = make<LayerNormalization>()(x + attended);
    const Tensor wide = make<Dense>({.units = 4 * kWidth, .activation = "gelu"})(x);
    x = make<LayerNormalization>()(x + make<Dense>({.units = kWidth})(wide));
  }
  return Model(make<Network>(tokens, make<GlobalAveragePooling1D>()(x)));
}

double seconds_to_predict(const Model& model, int length) {
  const Tensor tokens = zeros({1, length}, DType::int32);
  const auto start = std::chrono::steady_clock::now();
  model.predict_on_batch(tokens);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Two fresh models take turns, so that noise hits both alike. First calls count.
void changing_lengths(benchmark::State& state) {
  std::vector<int> lengths;
  for (int length = kShortest; length <= kLongest; ++length)
    lengths.insert(lengths.end(), state.range(0), length);
  std::ranges::shuffle(lengths, std::mt19937(std::random_device()()));
  double fixed = 0;
  double changing = 0;
  for ([[maybe_unused]] auto _ : state) {
    const Model models[] = {sentence_encoder(), sentence_encoder()};
    for (const int length : lengths) {
      fixed += seconds_to_predict(models[0], (kShortest + kLongest) / 2);
      changing += seconds_to_predict(models[1], length);
    }
  }
  state.counters["changing_over_fixed"] = changing / fixed;
}

BENCHMARK(changing_lengths)
    ->ArgName("calls_per_length")
    ->Arg(1)
    ->Arg(4)
    ->Iterations(1)
    ->Unit(benchmark::kSecond)
    ->UseRealTime();

}  // namespace

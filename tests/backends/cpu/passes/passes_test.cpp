// Each rewrite must fire where it should, and must never change a result.

#include <gmock/gmock.h>

#include <random>

#include "cornu/base/machine.h"
#include "cornu/base/thread_pool.h"
#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/batch_moments.h"
#include "cornu/framework/internal/kernel_hook.h"
#include "cornu/framework/profiler.h"
#include "cornu/framework/random.h"
#include "cornu/framework/scope.h"
#include "cornu/framework/threads.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;
using detail::Inputs;
using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using Names = std::vector<std::string_view>;

class KernelNames final : public detail::KernelHook {
 public:
  KernelNames() : KernelHook(false) {}

  Names names;

 private:
  void intercept(const detail::KernelInfo& step, detail::Backend&, const detail::Buffers&,
                 FunctionRef<void()> kernel) override {
    names.push_back(step.op->name);
    kernel();
  }
};

Tensor any_numbers(const Shape& shape) {
  static int seed = 0;
  return drawn({shape}, ++seed);
}

/// Expects a replay of `code` to agree with its eager run, and names the kernels that it ran.
Names kernels_of(const Code& code, const std::vector<Shape>& shapes, double tolerance = 1e-5) {
  List inputs;
  for (const Shape& shape : shapes) inputs.push_back(any_numbers(shape));
  const Function graph = function([&](const Tree& all) { return code(all.flatten()); });
  const List expected = code(inputs);
  graph(inputs);
  KernelNames seen;
  const List results = graph(inputs).flatten();
  const Names names = seen.names;
  EXPECT_TRUE(agree(results, expected, tolerance));
  return names;
}

/// The gradients by every input but the first, which is the batch.
Code weight_gradients_of(const std::function<Tensor(Inputs)>& network) {
  return [network](Inputs in) {
    GradientTape tape;
    const List weights(in.begin() + 1, in.end());
    for (const Tensor& weight : weights) tape.watch(weight);
    return tape.gradient(mean(square(network(in) - 1)), weights);
  };
}

TEST(Epilogues, TakeBiasResidualAndClamp) {
  const Code dense = [](Inputs in) -> List {
    return {relu6(in[3] + (matmul(in[0], in[1]) + in[2]))};
  };
  EXPECT_THAT(kernels_of(dense, {{2, 5, 7}, {7, 19}, {19}, {2, 5, 19}}), ElementsAre("gemm"));

  const Code heads = [](Inputs in) -> List {
    return {clip(reshape(matmul(in[0], transpose(in[1])), {5, 3, 4}) + in[2], -1, 2)};
  };
  EXPECT_THAT(kernels_of(heads, {{5, 7}, {12, 7}, {3, 4}}), ElementsAre("gemm"));
}

TEST(Epilogues, EndWithSiluOrGeluInEveryKindOfGemm) {
  const Code dense = [](Inputs in) -> List { return {gelu(matmul(in[0], in[1]) + in[2], false)}; };
  for (const auto& [m, k, n] : {std::array{1, 900, 700},
                                {7, 9, 21},
                                {50, 300, 800},
                                {999, 20, 70},
                                {3, 9000, 20},
                                {40, 70, 2}}) {
    EXPECT_THAT(kernels_of(dense, {{m, k}, {k, n}, {n}}, 1e-4), ElementsAre("gemm"));
  }
  const Code convolution = [](Inputs in) -> List {
    return {silu(conv(in[0], in[1], {.padding = "same"}))};
  };
  const std::vector<Shape> cases[] = {{{1, 151, 149, 7}, {3, 3, 1, 7}},
                                      {{1, 151, 149, 3}, {3, 3, 3, 7}},
                                      {{1, 4, 4, 130}, {3, 3, 130, 256}},
                                      {{1, 24, 24, 32}, {3, 3, 32, 32}}};
  for (const std::vector<Shape>& shapes : cases) {
    EXPECT_THAT(kernels_of(convolution, shapes, 1e-4), Not(Contains("silu")));
  }
}

TEST(Padding, IsFoldedIntoAConvolutionAndItsGradients) {
  for (const int stride : {1, 2}) {
    for (const int channels : {1, 4}) {
      const auto network = [=](Inputs in) {
        const Tensor padded = pad(in[0] * in[1], {{0, 0}, {0, 1}, {2, 1}, {0, 0}});
        return conv(padded, in[2], {.strides = stride});
      };
      const Names names =
          kernels_of(weight_gradients_of(network), {{2, 8, 7, 4}, {4}, {3, 3, channels, 4}});
      EXPECT_THAT(names, Not(Contains("pad")));
      EXPECT_THAT(names, Not(Contains("slice")));
    }
  }
}

TEST(Padding, StaysWhereAWindowCouldNotHaveIt) {
  const PadWidths cases[] = {
      {{1, 0}, {1, 1}, {0, 0}}, {{0, 0}, {3, 0}, {0, 0}}, {{0, 0}, {0, 0}, {0, 2}}};
  for (const PadWidths& widths : cases) {
    const auto network = [&](Inputs in) { return conv(pad(in[0] * in[1], widths), in[2]); };
    EXPECT_THAT(kernels_of(weight_gradients_of(network), {{2, 8, 4}, {4}, {3, 2, 6}}),
                Contains("pad"));
  }
}

TEST(Epilogues, LeaveWhatDoesNotFit) {
  const std::vector<std::function<List(const Tensor&, const Tensor&)>> tails = {
      [](auto& y, auto& row) -> List { return {relu(y) + row}; },
      [](auto& y, auto& row) -> List { return {y + expand_dims(row, 1)}; },
      [](auto& y, auto& row) -> List { return {row - y}; },
      [](auto& y, auto& row) -> List { return {relu(y + row), y}; },
      [](auto& y, auto& row) -> List { return {(y + row) * row}; },
      [](auto& y, auto& row) -> List { return {y + reshape(row, {4, 1, 1})}; },
      [](auto& y, auto& row) -> List { return {reshape(y, {4, 2, 2}) + slice(row, {{0, 2}})}; },
      [](auto& y, auto&) -> List { return {y + y}; },
      [](auto& y, auto& row) -> List { return {relu(silu(y) + row)}; },
      [](auto& y, auto&) -> List { return {gelu(silu(y))}; },
      [](auto& y, auto&) -> List { return {clip(y, 1, -1)}; },
      [](auto& y, auto&) -> List { return {minimum(relu(y), -1)}; },
      [](auto& y, auto&) -> List { return {maximum(y, std::nan(""))}; },
  };
  for (const auto& tail : tails) {
    SCOPED_TRACE(&tail - tails.data());
    kernels_of([&](Inputs in) { return tail(matmul(in[0], in[1]), in[2]); }, {{4, 3}, {3, 4}, {4}});
  }
}

TEST(Epilogues, TakeTheGateOfAReluAndItsCap) {
  const auto network = [](Inputs in) { return matmul(relu6(matmul(in[0], in[1]) + in[2]), in[3]); };
  const Names names = kernels_of(weight_gradients_of(network), {{9, 30}, {30, 20}, {20}, {20, 3}});
  EXPECT_THAT(Names(names.end() - 3, names.end()),
              testing::UnorderedElementsAre("gemm", "sum", "gemm"));
}

TEST(InvariantWeights, TakeTheirFactorsAndFollowAssignments) {
  const Variable shift(any_numbers({6}));
  const Variable gain(any_numbers({6}));
  const Variable kernel(any_numbers({3, 3, 6, 6}));
  const Variable filter(any_numbers({3, 3, 6, 1}));
  const Code network = [&](Inputs in) -> List {
    Tensor x = relu((conv(in[0], kernel, {.strides = 2}) - shift) * gain + shift);
    x = (conv_transpose(x, kernel) + shift) / (abs(gain) + 1);
    return {depthwise_conv(x, filter) * 0.5 - 1};
  };
  EXPECT_THAT(kernels_of(network, {{2, 7, 7, 6}}), ElementsAre("gemm", "gemm", "gemm"));

  const List x{any_numbers({1, 7, 7, 6})};
  const Function graph = function([&](const Tree& all) { return network(all.flatten()); });
  graph(x);
  gain.assign(any_numbers({6}));
  EXPECT_TRUE(agree(graph(x).flatten(), network(x), 1e-5));
}

TEST(InvariantWeights, GiveWhatEagerCodeDoesForExtremeFactors) {
  const Variable shift(any_numbers({6}));
  const Variable factor(ones({6}));
  const Variable matrix(any_numbers({6, 6}) * 100);
  const Variable kernel(any_numbers({3, 3, 6, 6}) * 100);
  const Code network = [&](Inputs in) -> List {
    return {tanh((matmul(in[0], matrix) + shift) / factor + shift),
            tanh(conv(in[0], kernel) * factor - shift),
            tanh(conv(in[0], kernel, {.strides = 2}) / factor / factor)};
  };
  const Function graph = function([&](const Tree& all) { return network(all.flatten()); });
  const List x{any_numbers({2, 5, 5, 6})};
  graph(x);
  factor.assign(tensor({0.0, -0.0, HUGE_VAL, 3e38, 1e-37, -2.0}));
  const List expected = network(x);
  for (const Tensor& each : expected) ASSERT_TRUE(all(isfinite(each)).item<bool>());
  EXPECT_TRUE(agree(graph(x).flatten(), expected, 1e-4));
}

Tensor pooled_network(Inputs in) {
  const Tensor first = max_pool(relu6(conv(in[0], in[1]) + in[2]));
  return mean(max_pool(relu(conv(first, in[3] * 0.1)), {3, 2, "same"}), {1, 2});
}

Tensor residual_network(Inputs in) {
  const auto block = [&](const Tensor& x) { return normalize_batch(x, in[2], in[3]).output; };
  const Tensor x = relu6(block(conv(in[0], in[1], {.padding = "same"})));
  const Tensor y = relu(block(depthwise_conv(x, in[4], {.padding = "same"})));
  return layer_normalization(relu(block(matmul(y, in[5])) + x), in[2], in[3], -1, 1e-3);
}

Tensor branching_network(Inputs in) {
  const Tensor x = silu(conv(in[0], in[1]) + in[2]);
  const std::vector<Tensor> halves = split(x, 2, -1);
  const Tensor moved =
      pad(slice(swapaxes(halves[0], 1, 2), {{}, {1}}), {{0, 0}, {0, 1}, {0, 0}, {0, 0}});
  // The flip and the mean over the batch couple the samples.
  const Tensor joined =
      concatenate({moved * mean(halves[1], {1, 2}, true), flip(halves[1], 0)}, -1);
  return average_pool(conv(joined - mean(x, 0), in[3] * 0.1));
}

std::vector<Shape> pooled_shapes(std::int64_t batch) {
  return {{batch, 30, 30, 2}, {3, 3, 2, 20}, {20}, {3, 3, 20, 9}};
}

std::vector<Shape> residual_shapes(std::int64_t batch) {
  return {{batch, 28, 28, 3}, {3, 3, 3, 20}, {20}, {20}, {3, 3, 20, 1}, {20, 20}};
}

TEST(KernelSelection, KeepsTheArgmaxInsteadOfThePoolingsInput) {
  const Names names = kernels_of(weight_gradients_of(pooled_network), pooled_shapes(2));
  EXPECT_THAT(names, Contains("max_unpool").Times(2));
  EXPECT_THAT(names, Not(Contains("if_positive")));
  const Code prediction = [](Inputs in) -> List { return {pooled_network(in)}; };
  EXPECT_THAT(kernels_of(prediction, pooled_shapes(2)), Not(Contains("max_pool_with_argmax")));
}

TEST(KernelSelection, GivesBatchNormalizationItsEpilogue) {
  const Names names = kernels_of(weight_gradients_of(residual_network), residual_shapes(2), 1e-4);
  EXPECT_THAT(names, Contains("batch_norm_elementwise").Times(3));
  EXPECT_THAT(names, Not(Contains("Relu")));
}

TEST(KernelSelection, SumsABatchOnceForItsMomentsAndItsNormalization) {
  const Code code = [](Inputs in) -> List {
    const auto [center, variance] = detail::batch_moments(in[0]);
    return {center, variance, normalize_batch(in[0], in[1], in[2]).output};
  };
  EXPECT_THAT(kernels_of(code, {{9, 5}, {5}, {5}}), Contains("batch_norm_reduce").Times(1));
}

/// The weight and both moments after a step of Adam. Its inputs are those, a gradient and a rate.
Code adam_in_plain_ops(std::size_t squared) {
  return [=](Inputs in) -> List {
    const Tensor m = in[1] + (in[3] - in[1]) * 0.1;
    const Tensor old_v = abs(in[2]);
    const Tensor v = old_v + (square(in[squared]) - old_v) * 0.001;
    return {in[0] - m * in[4] / (sqrt(v) + 1e-7), m, v};
  };
}

TEST(Updates, AreFoundInPlainOps) {
  const Shape s = {7, 9};
  EXPECT_THAT(kernels_of(adam_in_plain_ops(3), {s, s, s, s, {}}), Contains("adam_update"));
  const Code momentum = [](Inputs in) -> List {
    const Tensor velocity = in[1] * 0.9 - in[2] * in[3];
    return {in[0] + velocity, velocity};
  };
  EXPECT_THAT(kernels_of(momentum, {s, s, s, {}}), ElementsAre("momentum_update"));
}

TEST(Updates, LeaveWhatOnlyResemblesThem) {
  const Shape s = {7, 9};
  EXPECT_THAT(kernels_of(adam_in_plain_ops(0), {s, s, s, s, {}}), Not(Contains("adam_update")));
  EXPECT_THAT(kernels_of(adam_in_plain_ops(3), {s, s, s, s, s}), Not(Contains("adam_update")));
  EXPECT_THAT(kernels_of(adam_in_plain_ops(3), {s, s, s, {9}, {}}), Not(Contains("adam_update")));
}

TEST(BatchTiles, AgreeWithTheWholeBatch) {
  // An image's activations take 63 KB, so this batch is a few times the size of the cache.
  const std::int64_t batch = (base::private_cache_bytes() / (128 << 10) + 1) * 6;
  for (const int threads : {1, 2, 3}) {
    SCOPED_TRACE(threads);
    set_thread_count(threads);
    EXPECT_THAT(kernels_of(weight_gradients_of(branching_network), pooled_shapes(batch), 1e-4),
                Contains("batch_tiles"));
    EXPECT_THAT(kernels_of(weight_gradients_of(pooled_network), pooled_shapes(batch), 1e-4),
                Contains("batch_tiles"));
    EXPECT_THAT(kernels_of(weight_gradients_of(residual_network), residual_shapes(batch), 1e-4),
                Contains("batch_tiles"));
  }
  set_thread_count(0);
}

/// Ops drawn from `seed` on images and (3x3 kernel, matrix, row), each reading recent results.
Tensor random_network(Inputs in, unsigned seed) {
  using Step = std::function<Tensor(const Tensor&, const Tensor&)>;
  using T = const Tensor&;
  const Step steps[] = {
      [&](T x, T) { return conv(x, in[1] * 0.05, {.padding = "same"}); },
      [&](T x, T) { return matmul(x, in[2] * 0.2) + in[3]; },
      [&](T x, T) { return reshape(matmul(reshape(x, {-1, x.dim(-1)}), in[2] * 0.2), x.shape()); },
      [&](T x, T) { return normalize_batch(x, in[3], in[3]).output; },
      [&](T x, T) { return layer_normalization(x, in[3], {}, -1, 1); },
      [&](T x, T) { return average_pool(x, {3, 1, "same"}); },
      [&](T x, T) { return relu6(x); },
      [&](T x, T y) { return x + y; },
      [&](T x, T y) { return tanh(x) * sigmoid(mean(y, {1, 2}, true)); },
      [&](T x, T y) { return x - sum(y, 0) / y.dim(0); },
      [&](T x, T y) { return concatenate({split(x, 2, -1)[1], split(y, 2, -1)[0]}, -1); },
      [&](T x, T y) { return flip(x, 0) + swapaxes(y, 1, 2); },
      [&](T x, T) { return random::dropout(x, 0.3, {}, 7); },
  };
  std::minstd_rand draw(seed);
  List made{matmul(in[0], in[2] * 0.2) + in[3], conv(in[0], in[1] * 0.05, {.padding = "same"})};
  for (int i = 0; i < 10; ++i) {
    const Step& step = steps[draw() % std::size(steps)];
    const Tensor other = made[draw() % made.size()];
    made.push_back(step(made.back(), other));
  }
  return made.back() + made[0];
}

TEST(BatchTiles, CutLargeSamplesIntoBandsWhereTheOpsAllowIt) {
  // The widest activation of one sample is four times the size of the cache.
  const std::int64_t height = base::private_cache_bytes() / (64 * 32 * 4) * 4;
  set_thread_count(2);
  for (const std::int64_t batch : {1, 3}) {
    for (const Shape& offset : {Shape{32}, Shape{height, 1, 32}, Shape{batch, 1, 1, 32}}) {
      SCOPED_TRACE(testing::Message() << batch << ' ' << offset);
      const auto network = [](Inputs in) {
        const Tensor wide = relu(conv(conv(in[0], in[1]), in[2]) + in[3]);
        return matmul(tanh(wide * in[4]), in[5]);
      };
      const Names names = kernels_of(
          weight_gradients_of(network),
          {{batch, height, 64, 4}, {1, 1, 4, 32}, {1, 1, 32, 32}, {32}, offset, {32, 8}}, 1e-4);
      EXPECT_THAT(names, Contains("batch_tiles"));
    }
  }
  set_thread_count(0);
}

TEST(BatchTiles, KeepTheResultsOfRandomNetworks) {
  const std::int64_t batch = (base::private_cache_bytes() / (64 << 10) + 1) * 2;
  set_thread_count(2);
  for (unsigned seed = 1; seed <= 16; ++seed) {
    SCOPED_TRACE(seed);
    const Code gradients = weight_gradients_of([=](Inputs in) { return random_network(in, seed); });
    EXPECT_THAT(kernels_of(gradients, {{batch, 20, 20, 12}, {3, 3, 12, 12}, {12, 12}, {12}}, 2e-4),
                Contains("batch_tiles"));
  }
  set_thread_count(0);
}

TEST(BatchTiles, GiveTheSameBitsWhicheverThreadTakesThem) {
  const std::int64_t batch = (base::private_cache_bytes() / (128 << 10) + 1) * 12;
  List inputs;
  for (const Shape& shape : pooled_shapes(batch)) inputs.push_back(any_numbers(shape));
  const Code code = weight_gradients_of(pooled_network);
  const Function graph = function([&](const Tree& all) { return code(all.flatten()); });
  set_thread_count(3);
  graph(inputs);
  const List without_stealing = [&] {
    const KernelNames seen;
    return graph(inputs).flatten();
  }();
  EXPECT_TRUE(agree(graph(inputs).flatten(), without_stealing, 0));
  // While the pool is busy the parts run in turn, so the first steals as many tiles as it may.
  List with_stealing;
  base::run_parts(2, [&](int part) {
    if (part == 0) with_stealing = graph(inputs).flatten();
  });
  EXPECT_TRUE(agree(with_stealing, without_stealing, 0));
  set_thread_count(0);
}

TEST(BatchTiles, LeaveAProfileWhole) {
  const std::int64_t batch = base::private_cache_bytes() / (64 << 10) * 2;
  const Variable kernel(any_numbers({1, 1, 4, 16}));
  const Function graph = function([&](const Tensor& x) {
    const VariableScope scope("stem");
    return max_pool(conv(x, kernel));
  });
  const Tensor x = ones({batch, 32, 32, 4});
  set_thread_count(2);
  graph(x);
  const Profiler profiler;
  graph(x);
  set_thread_count(0);
  EXPECT_THAT(profiler.by_op(), Contains(testing::Field(&ProfileRow::name, "batch_tiles")));
  EXPECT_THAT(profiler.by_scope(),
              Contains(testing::AllOf(testing::Field(&ProfileRow::name, "stem"),
                                      testing::Field(&ProfileRow::parameters, 64),
                                      testing::Field(&ProfileRow::flops, 2.0 * x.size() * 16))));
}

}  // namespace
}  // namespace cornu

// Fourier transforms, special functions, statistics and CTC. Values are NumPy's and SciPy's.

#include <cfloat>
#include <cmath>
#include <map>
#include <numbers>

#include "cornu/framework/ops/ctc.h"
#include "cornu/framework/ops/fft.h"
#include "cornu/framework/ops/signal.h"
#include "cornu/framework/ops/special.h"
#include "cornu/framework/ops/statistics.h"
#include "support/op_checks.h"

namespace cornu {
namespace {

using namespace checks;

Tensor reals(const Shape& shape, int seed = 0) { return drawn({shape, DType::float64}, seed); }

#define CODE(...) [](detail::Inputs x) { return List{__VA_ARGS__}; }

TEST(Fft, GivesWhatTheDefinitionGives) {
  for (const int length : {1, 2, 3, 7, 12, 25, 49, 64, 97, 210}) {
    SCOPED_TRACE(length);
    const SplitComplex x{reals({3, length}), reals({3, length}, 1)};
    const Tensor index = arange(length, DType::float64);
    const Tensor angles = mod(outer(index, index), length) * (2 * std::numbers::pi / length);
    const auto [real, imag] = fft(x);
    EXPECT_TRUE(agree(real, matmul(x.real, cos(angles)) + matmul(x.imag, sin(angles)), 1e-13));
    EXPECT_TRUE(agree(imag, matmul(x.imag, cos(angles)) - matmul(x.real, sin(angles)), 1e-13));
    EXPECT_TRUE(agree(ifft({real, imag}).imag, x.imag, 1e-13));
    EXPECT_TRUE(agree(ifft2(fft2(x)).real, x.real, 1e-13));
    EXPECT_TRUE(agree(irfft(rfft(x.real), length), x.real, 1e-13));
  }
}

TEST(Fft, TakesALongPrimeLength) {
  const Tensor x = reals({200003});
  EXPECT_TRUE(agree(irfft(rfft(x), x.size()), x, 1e-12));
}

TEST(Stft, IsUndoneByIstft) {
  const Tensor x = reals({2, 64});
  const StftOptions windows[] = {{}, {.window = "hamming"}, {.weights = arange(1.0, 13.0)}};
  for (const StftOptions& options : windows) {
    const SplitComplex spectrum = stft(x, 12, 8, 16, options);
    EXPECT_EQ(spectrum.real.shape(), Shape({2, 9, 9}));
    EXPECT_TRUE(agree(istft(spectrum, 12, 8, 16, options), x, 1e-12));
  }
}

TEST(Numerics, GiveWhatNumpyGives) {
  const Tensor v = tensor({1.0, 2.0, 4.0, 8.0});
  const Tensor holed = tensor({{1.0, NAN, 3.0}, {NAN, NAN, NAN}});
  const Tensor ids = tensor({2, 0, 2, -1});
  const auto third = [&](const char* method) {
    return quantile(v, tensor(0.4), {.method = method});
  };
  expect_examples(
      {
          EXAMPLE(rfft(v).imag, tensor({0.0, 6.0, 0.0})),
          EXAMPLE(rfft(v, 2).real, tensor({3.0, -1.0})),
          EXAMPLE(fft({zeros({0, 4}), zeros({0, 4})}).real, zeros({0, 4})),
          EXAMPLE(extract_sequences(v, 2, 2), tensor({{1.0, 2.0}, {4.0, 8.0}})),
          EXAMPLE(extract_sequences(v, 5, 1), zeros({0, 5})),
          EXAMPLE(bartlett(5), tensor({0.0, 0.5, 1.0, 0.5, 0.0})),
          EXAMPLE(blackman(5), tensor({0.0, 0.34, 1.0, 0.34, 0.0})),
          EXAMPLE(hamming(3), tensor({0.08, 1.0, 0.08})),
          EXAMPLE(hanning(1), tensor({1.0})),
          EXAMPLE(kaiser(3, 2), tensor({0.43867628, 1.0, 0.43867628})),
          EXAMPLE(correlate(v, tensor({1, 10})), tensor({21.0, 42.0, 84.0})),
          EXAMPLE(correlate(v, tensor({1, 10}), "same"), tensor({10.0, 21.0, 42.0, 84.0})),
          EXAMPLE(correlate(tensor({1, 10}), v, "full"), tensor({8.0, 84.0, 42.0, 21.0, 10.0})),
          EXAMPLE(trapezoid(v, 2), tensor(21.0)),
          EXAMPLE(trapezoid(v, v), tensor(31.5)),
          EXAMPLE(lgamma(tensor({5.0, -0.5, 0.0})), tensor({3.17805383, 1.26551212, HUGE_VAL})),
          EXAMPLE(gammainc(2, tensor({0.0, 1.0, HUGE_VAL})), tensor({0.0, 0.26424112, 1.0})),
          EXAMPLE(gammainc(1e8, tensor(1.0001e8)), tensor(0.84134475)),
          EXAMPLE(i0(tensor({0, -2})), tensor({1.0, 2.2795853})),
          EXAMPLE(sinc(tensor({0.0, 0.5, 2.0})), tensor({1.0, 0.63661977, 0.0})),
          EXAMPLE(third("linear"), tensor(2.4)),
          EXAMPLE(third("lower"), tensor(2.0)),
          EXAMPLE(third("higher"), tensor(4.0)),
          EXAMPLE(third("midpoint"), tensor(3.0)),
          EXAMPLE(third("nearest"), tensor(2.0)),
          EXAMPLE(quantile(v, tensor({0, 1}), {.keepdims = true}), tensor({{1.0}, {8.0}})),
          EXAMPLE(quantile(arange(11), tensor(0.1), {.method = "higher"}), tensor(1.0)),
          EXAMPLE(nanmedian(holed, 1), tensor({2.0, NAN})),
          EXAMPLE(median(holed, 1), tensor({NAN, NAN})),
          EXAMPLE(cov(v), tensor(115.0 / 12)),
          EXAMPLE(corrcoef(stack({v, -v})), tensor({{1.0, -1.0}, {-1.0, 1.0}})),
          EXAMPLE(segment_max(v, ids, 3), tensor({2.0F, -FLT_MAX, 4.0F})),
          EXAMPLE(segment_min(tensor({1, 2, 4, 0}), ids, 3), tensor({2, INT32_MAX, 1})),
          EXAMPLE(segment_prod(v, ids, 3), tensor({2.0, 1.0, 4.0})),
      },
      1e-6);
}

TEST(Numerics, HaveTheDerivativesThatDifferencesGive) {
  const Code codes[] = {
      CODE(irfft(rfft(x[0], 7), 8), ifft2({x[0], exp(x[0])}).imag),
      CODE(istft(stft(x[0], 5, 2, 6, {.weights = x[1]}), 5, 2, 6, {.weights = x[1]})),
      CODE(gammainc(exp(x[0]), exp(x[1])), sinc(x[1]), sinc(x[1] - x[1][0]), i0(x[1] - x[1][0])),
      CODE(gammainc(1e6 + x[1] * 100, 1e6 + x[0] * 100)),
      CODE(correlate(x[0][0], x[1], "full"), trapezoid(x[0], x[1]), corrcoef(x[0])),
      CODE(nanquantile(x[0], sigmoid(x[1]), {.axes = 1})),
      CODE(segment_max(x[0], tensor({1, 0, 1}), 2), segment_prod(x[0], tensor({1, 1, -1}), 2)),
      CODE(ctc_loss(tensor({{1, 1}, {2, -1}}), stack({x[0], x[0] * x[1]}), tensor({2, 1}),
                    tensor({3, 2}))),
  };
  const List inputs = {reals({3, 5}), reals({5}, 1)};
  for (const Code& code : codes) {
    SCOPED_TRACE(&code - codes);
    EXPECT_TRUE(derivatives_hold(code, inputs));
    EXPECT_TRUE(agree(compiled(gradients_of(code), inputs), gradients_of(code)(inputs), 1e-10));
  }
}

/// The probability of each label sequence, summed over all paths. Class 0 is the blank.
std::map<std::vector<int>, double> all_labelings(const Tensor& logits) {
  const std::vector<double> probabilities = softmax(logits).to_vector<double>();
  const auto classes = static_cast<int>(logits.dim(1));
  std::map<std::vector<int>, double> totals;
  for (int path = 0; path < std::pow(classes, logits.dim(0)); ++path) {
    std::vector<int> labels;
    double probability = 1;
    for (int step = 0, rest = path, previous = 0; step < logits.dim(0); ++step, rest /= classes) {
      const int label = rest % classes;
      probability *= probabilities[step * classes + label];
      if (label != 0 && label != previous) labels.push_back(label);
      previous = label;
    }
    totals[labels] += probability;
  }
  return totals;
}

TEST(Ctc, LossAndAWideBeamGiveTheSumsOverAllPaths) {
  const Tensor logits = reals({1, 6, 3});
  const auto totals = all_labelings(slice(logits[0], {{.stop = 5}}));
  const std::int64_t count = std::ssize(totals);
  const auto [labels, scores] =
      ctc_decode(logits, tensor({5}), {.strategy = "beam_search", .top_paths = count + 1});
  for (std::int64_t rank = 0; rank < count; ++rank) {
    std::vector<int> path = labels[rank].to_vector<int>();
    std::erase(path, -1);
    const double expected = std::log(totals.at(path));
    EXPECT_NEAR(scores[0][rank].item<double>(), expected, 1e-12);
    const Tensor loss = ctc_loss(labels[rank], logits, tensor({path.size()}), tensor({5}));
    EXPECT_NEAR(loss.item<double>(), -expected, 1e-12);
  }
  EXPECT_TRUE(agree(scores, flip(sort(scores), 1)));
  EXPECT_EQ(scores[0][count].item<double>(), -HUGE_VAL);
}

TEST(Ctc, DecodesGreedily) {
  const Tensor logits = one_hot(tensor({{1, 1, 0, 1, 2, 2}}), 3);
  const auto labels = [&](const CtcDecodeOptions& options) {
    return ctc_decode(logits, tensor({5}), options).labels[0][0];
  };
  expect_examples({
      EXAMPLE(labels({}), tensor({1, 1, 2, -1, -1, -1})),
      EXAMPLE(labels({.merge_repeated = false}), tensor({1, 1, 1, 2, -1, -1})),
      EXAMPLE(labels({.mask_index = -1}), tensor({1, 0, 1, -1, -1, -1})),
      EXAMPLE(labels({.strategy = "beam_search", .beam_width = 1}), tensor({1, 1, 2, -1, -1, -1})),
  });
}

TEST(Numerics, RefuseTheDerivativesThatTheyLack) {
  const Code beam = CODE(ctc_decode(x[0], tensor({2}), {.strategy = "beam_search"}).scores);
  EXPECT_FAILS(gradients_of(beam)(List{reals({1, 2, 3})}), "no gradient");
  const Code twice = gradients_of(gradients_of(CODE(gammainc(exp(x[0]), 1))));
  EXPECT_FAILS(twice(List{reals({2})}), "no second derivative");
}

TEST(Numerics, RefuseBadInput) {
  const Tensor x = ones({1, 4, 3});
  const Tensor one = tensor({1});
  EXPECT_FAILS(fft({ones({2}), ones({3})}), "one shape");
  EXPECT_FAILS(fft({one, one}), "floating-point");
  EXPECT_FAILS(rfft(x, INT64_MAX), "length must be");
  EXPECT_FAILS(irfft({ones({1}), ones({1})}), "length must be");
  EXPECT_FAILS(stft(x, 2, 0, 2), "sequence_stride");
  EXPECT_FAILS(stft(x, 4, 1, 2), "fft_length");
  EXPECT_FAILS(stft(x, 2, 1, 2, {.window = "flat"}), "\"flat\"");
  EXPECT_FAILS(extract_sequences(x, 0, 1), "sequence_length");
  EXPECT_FAILS(hanning(-1), "at least 0");
  EXPECT_FAILS(correlate(one, one, "most"), "most");
  EXPECT_FAILS(quantile(x, tensor({0.5, 2.0})), "from 0 to 1");
  EXPECT_FAILS(quantile(x, one, {.method = "mode"}), "method");
  EXPECT_FAILS(segment_max(x, tensor({3}), 2), "but one is 3");
  EXPECT_FAILS(ctc_loss(tensor({{3}}), x, one, one), "but one is 3");
  EXPECT_FAILS(ctc_loss(tensor({{1}}), x, one, one, 3), "mask_index");
  EXPECT_FAILS(ctc_decode(x, tensor({1, 1})), "a length for each");
  EXPECT_FAILS(ctc_decode(x, one, {.strategy = "beam_search", .beam_width = 1 << 30}),
               "beam_width");
}

}  // namespace
}  // namespace cornu

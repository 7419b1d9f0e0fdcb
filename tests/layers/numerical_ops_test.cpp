// Factorizations, transforms and statistics, as steps of a functional model that is written and
// read.

#include "cornu/framework/ops.h"
#include "cornu/framework/ops/complex.h"
#include "cornu/framework/ops/ctc.h"
#include "cornu/framework/ops/factorizations.h"
#include "cornu/framework/ops/fft.h"
#include "cornu/framework/ops/linalg.h"
#include "cornu/framework/ops/matrix_functions.h"
#include "cornu/framework/ops/signal.h"
#include "cornu/framework/ops/special.h"
#include "cornu/framework/ops/statistics.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using Step = Tensor (*)(const Tensor&);

Config written(Step step) {
  const Tensor x = input({3, 3});
  return serialize_layer(*make<Network>(x, step(x)));
}

Tensor definite(const Tensor& x) { return matmul(x, x, {.transpose_b = true}) + eye(3); }
Tensor twos(const Tensor& x) { return cast(sum(x * 0, {1, 2}) + 2, DType::int32); }

#define STEP(...) [](const Tensor& x) -> Tensor { return __VA_ARGS__; }

TEST(NumericalOps, SurviveWritingAndReading) {
  const Step steps[] = {
      STEP(cholesky_inverse(cholesky(definite(x), true), true)),
      STEP(qr(x, "complete").r + svd(x, false).vh + eigh(x).vectors + abs(eig(x).vectors)),
      STEP(svdvals(x)),
      STEP(solve(definite(x), x) + solve_triangular(definite(x), x, true) + inv(definite(x))),
      STEP(pinv(x, 0.5) + matrix_power(definite(x), -2)),
      STEP(det(x) + logdet(x) + slogdet(x).sign + matrix_rank(x, 0.5)),
      STEP(fft({x, -x}).imag + ifft2(fft2({x, x})).real + irfft(rfft(x, 4), 3)),
      STEP(istft(stft(x, 2, 1, 4, {.window = "hamming"}), 2, 1, 4, {.window = {}}, 2)),
      STEP(extract_sequences(x, 2, 1)),
      STEP(lgamma(x) + gammainc(2.0, abs(x)) + i0(x) + sinc(x) + cdist(x, -x)),
      STEP(cross(x, exp(x), 1, 2, 1)),
      STEP(trapezoid(x, 0.5, 1) + nanmedian(x, 1) + median(x, 2)),
      STEP(quantile(x, tensor({0.2, 0.7}), {.axes = 1})),
      STEP(nanquantile(x, tensor(0.3), {.axes = 1, .method = "higher"})),
      STEP(cov(x[0]) + corrcoef(x[1]) + lstsq(definite(x)[0], x[1], 0.1)),
      STEP(kron(x[0], vander(x[0][0], 2, true))),
      STEP(correlate(x[0][0], x[1][1], "full")),
      STEP(segment_max(x, twos(x), 3)[2] + segment_sum(x, twos(x), 3)[2]),
      STEP(ctc_loss(cast(x * 0, DType::int32)[0][0] * expand_dims(twos(x), 1), x, twos(x) - 1,
                    twos(x), 2)),
      STEP(ctc_decode(x, twos(x), {.strategy = "beam_search", .top_paths = 2}).scores),
  };
  const Tensor values = random::uniform({2, 3, 3}, -0.9, 0.9, DType::float32, 1);
  for (const Step& step : steps) {
    EXPECT_TRUE(near(deserialize_layer(written(step))(values), step(values))) << &step - steps;
  }
}

TEST(NumericalOps, AreNotWrittenWhereKerasWouldComputeOtherwise) {
  const Step steps[] = {
      STEP(quantile(x, tensor(0.3), {.method = "lower"})),
      STEP(stft(x, 2, 1, 2, {.weights = ones({2})}).real),
      STEP(ctc_decode(x, twos(x), {.mask_index = -1}).scores),
      STEP(lu_factor(x).pivots),  // On TensorFlow they are a permutation.
  };
  for (const Step& step : steps) {
    EXPECT_THAT(error_of([&] { written(step); }), ::testing::HasSubstr("cannot write"))
        << &step - steps;
  }
}

}  // namespace
}  // namespace cornu::testing

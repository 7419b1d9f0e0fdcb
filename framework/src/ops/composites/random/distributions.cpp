// Distributions that are drawn by rejection. They compute in float64, since the tests for
// acceptance subtract large numbers that are nearly equal.

#include <cmath>

#include "cornu/framework/control_flow.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/random.h"

namespace cornu::random {
namespace {

constexpr DType kWide = DType::float64;

/// Bounds every loop. The chance that an element needs more rounds is below 1e-50.
constexpr int kMaxRounds = 128;

/// Independent draws from one state. Their counters lie beyond all that a stream reaches.
class Substreams {
 public:
  explicit Substreams(Tensor state) : state_(std::move(state)) {}

  /// The state of draw `index`, from 0 to 7, in round `round` of a loop.
  Seed operator()(int index, const Operand& round = 0) const {
    const Tensor number = round.as(DType::int64) * 8 + (index + 1);
    return Seed(state_ + number * tensor({0, std::int64_t{1} << 48}, DType::int64));
  }

 private:
  Tensor state_;
};

struct Proposal {
  Tensor value;
  Tensor is_rejected;
};

/// For each element, the first value that `propose(round)` does not reject.
Tensor first_accepted(const Shape& shape, FunctionRef<Proposal(const Tensor& round)> propose) {
  return while_loop(
      [](const Tensor& round, const Tensor&, const Tensor& is_open) {
        return logical_and(round < kMaxRounds, any(is_open));
      },
      [&](const Tensor& round, const Tensor& values, const Tensor& is_open) {
        const Proposal next = propose(round);
        return Tree{round + 1, where(is_open, next.value, values),
                    logical_and(is_open, next.is_rejected)};
      },
      {0, zeros(shape, kWide), ones(shape, DType::boolean)})[1];
}

/// A parameter in float64, with NaN where it is not between `low` and `high`.
Tensor checked_parameter(std::string_view name, const Operand& parameter, const Shape& shape,
                         double low, double high, std::string_view range) {
  const Tensor values = parameter.as(kWide);
  if (!values.shape().is_known() || broadcast_shapes(values.shape(), shape) != shape) {
    throw ShapeError(name, " must broadcast to ", shape, ", but has shape ", values.shape(), ".");
  }
  if (parameter.is_number()) {
    const auto number = values.item<double>();
    if (number >= low && number <= high) return values;
    throw ValueError(name, " must be ", range, ", but is ", number, ".");
  }
  return where(logical_and(values >= low, values <= high), stop_gradient(values), NAN);
}

Tensor positive_parameter(std::string_view name, const Operand& parameter, const Shape& shape) {
  return checked_parameter(name, parameter, shape, 1e-300, 1e300, "positive and finite");
}

void require_real_dtype(std::string_view name, DType dtype) {
  if (is_floating(dtype)) return;
  throw TypeError(name, ": expected a floating-point dtype, but got ", dtype, ".");
}

/// The logarithms of gamma-distributed numbers, which a small `alpha` does not round to 0, by
/// Marsaglia and Tsang's method. Takes three draws, from `first` on.
Tensor log_gamma_draw(const Shape& shape, const Tensor& alpha, const Substreams& seeds, int first) {
  const Tensor is_small = alpha < 1;
  const Tensor d = where(is_small, alpha + 1, alpha) - 1.0 / 3;
  const Tensor cubes = first_accepted(shape, [&](const Tensor& round) {
    const Tensor x = normal(shape, 0, 1, kWide, seeds(first, round));
    const Tensor root = 1 + x * rsqrt(9 * d);
    const Tensor v = root * square(root);
    const Tensor level = log(uniform(shape, 0, 1, kWide, seeds(first + 1, round)));
    return Proposal{v, logical_or(v <= 0, level >= square(x) / 2 + d * (1 - v + log(v)))};
  });
  // Gamma(alpha) is Gamma(alpha + 1) * U^(1 / alpha).
  const Tensor shrink = log1p(-uniform(shape, 0, 1, kWide, seeds(first + 2))) / alpha;
  return log(d * cubes) + where(is_small, shrink, 0);
}

/// log(k!) up to a constant, by Stirling's series.
Tensor log_factorial(const Tensor& k) {
  const Tensor z = k + 1;
  const Tensor series = (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / square(z)) / square(z)) / z;
  return (k + 0.5) * log(z) - z + series;
}

/// Binomial numbers for a small mean, by adding up the probabilities of 0, 1, 2...
Tensor binomial_by_inversion(const Shape& shape, const Tensor& n, const Tensor& p,
                             const Seed& seed) {
  const Tensor first_mass = exp(n * log1p(-p));
  const auto goes_on = [&](const Tensor& k, const Tensor& rest) {
    return logical_and(rest >= 0, k < n);
  };
  return while_loop(
      [&](const Tensor& k, const Tensor&, const Tensor& rest, const Tensor&) {
        return logical_and(k < kMaxRounds, any(goes_on(k, rest)));
      },
      [&](const Tensor& k, const Tensor& mass, const Tensor& rest, const Tensor& successes) {
        const Tensor next_mass = mass * (n - k) / (k + 1) * p / (1 - p);
        return Tree{k + 1, next_mass, rest - next_mass, where(goes_on(k, rest), k + 1, successes)};
      },
      {zeros({}, kWide), first_mass, uniform(shape, 0, 1, kWide, seed) - first_mass,
       zeros(shape, kWide)})[3];
}

/// Binomial numbers for a mean of at least 10, by Hörmann's transformed rejection (BTRS), whose
/// constants these are.
Tensor binomial_by_rejection(const Shape& shape, const Tensor& n, const Tensor& p,
                             const Substreams& seeds) {
  const Tensor spread = sqrt(n * p * (1 - p));
  const Tensor b = 1.15 + 2.53 * spread;
  const Tensor a = 0.0248 * b + 0.01 * p - 0.0873;
  const auto log_mass = [&](const Tensor& k) {
    return k * log(p / (1 - p)) - log_factorial(k) - log_factorial(n - k);
  };
  const Tensor log_peak = log_mass(floor((n + 1) * p)) + log((2.83 + 5.1 / b) * spread);
  return first_accepted(shape, [&](const Tensor& round) {
    const Tensor u = uniform(shape, -0.5, 0.5, kWide, seeds(1, round));
    const Tensor margin = 0.5 - abs(u);
    const Tensor k = floor((2 * a / margin + b) * u + n * p + 0.5);
    const Tensor level = uniform(shape, 0, 1, kWide, seeds(2, round)) / (a / square(margin) + b);
    return Proposal{k, logical_or(logical_or(k<0, k> n), log(level) + log_peak > log_mass(k))};
  });
}

}  // namespace

Tensor gamma(const Shape& shape, const Operand& alpha, DType dtype, const Seed& seed) {
  require_real_dtype("random::gamma", dtype);
  const Tensor a = positive_parameter("random::gamma: alpha", alpha, shape);
  return cast(exp(log_gamma_draw(shape, a, Substreams(seed.next()), 0)), dtype);
}

Tensor beta(const Shape& shape, const Operand& alpha, const Operand& beta, DType dtype,
            const Seed& seed) {
  require_real_dtype("random::beta", dtype);
  const Tensor a = positive_parameter("random::beta: alpha", alpha, shape);
  const Tensor b = positive_parameter("random::beta: beta", beta, shape);
  const Substreams seeds(seed.next());
  const Tensor first = log_gamma_draw(shape, a, seeds, 0);
  return cast(reciprocal(1 + exp(log_gamma_draw(shape, b, seeds, 3) - first)), dtype);
}

Tensor binomial(const Shape& shape, const Operand& counts, const Operand& probabilities,
                DType dtype, const Seed& seed) {
  // Beyond this, float64 is too coarse for the test of acceptance.
  constexpr double kMaxCount = 1e12;
  const Tensor n = floor(
      checked_parameter("random::binomial: counts", counts, shape, 0, kMaxCount, "from 0 to 1e12"));
  const Tensor chance = checked_parameter("random::binomial: probabilities", probabilities, shape,
                                          0, 1, "from 0 to 1");
  // Both methods count the rarer outcome. Each gets harmless numbers for the other's elements.
  const Tensor p = minimum(chance, 1 - chance);
  const Tensor is_rare = n * p < 10;
  const Substreams seeds(seed.next());
  const Tensor few = binomial_by_inversion(shape, where(is_rare, n, 0), p, seeds(0));
  const Tensor many =
      binomial_by_rejection(shape, where(is_rare, 100, n), where(is_rare, 0.5, p), seeds);
  const Tensor rarer = where(is_rare, few, many);
  return cast(where(chance > 0.5, n - rarer, rarer), dtype);
}

}  // namespace cornu::random

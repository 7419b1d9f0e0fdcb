#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/operand.h"
#include "cornu/framework/variable.h"

namespace cornu {

/// Makes everything random in the process repeatable from here on: initial weights, dropout,
/// shuffling. `std::nullopt` goes back to unpredictable numbers.
void set_random_seed(std::optional<std::int64_t> seed);

/// A stream of random draws: a key and a counter, kept in one variable so that a graph function
/// draws afresh at each call and a checkpoint can resume the stream. Copies share the stream.
class SeedGenerator {
 public:
  /// A stream determined by the global seed and `seed`.
  explicit SeedGenerator(std::optional<std::int64_t> seed = {});

  /// The state for one draw. Advances the counter.
  Tensor next() const;

  /// The key and counter.
  const Variable& state() const { return state_; }

 private:
  Variable state_;
};

/// Where a draw comes from.
class Seed {
 public:
  /// A fresh draw each time, also in a graph function.
  Seed() = default;
  /// The same draw each time.
  Seed(std::int64_t seed);
  /// The same draw each time if there is a seed, else a fresh one.
  Seed(std::optional<std::int64_t> seed);
  /// The next draw of a stream.
  Seed(const SeedGenerator& generator);
  /// The draw that two integers name, a key and a counter, as `SeedGenerator::next` gives them.
  explicit Seed(const Tensor& state);

  /// The state for one draw.
  Tensor next() const;

 private:
  std::optional<std::int64_t> fixed_;
  std::optional<SeedGenerator> generator_;
  Tensor state_;
};

/// Random tensors. An element depends only on the draw and its position, so eager and compiled runs
/// agree, at any thread count.
namespace random {

/// Numbers spread evenly over [minval, maxval).
Tensor uniform(const Shape& shape, double minval = 0, double maxval = 1,
               DType dtype = DType::float32, const Seed& seed = {});
/// Normally distributed numbers.
Tensor normal(const Shape& shape, double mean = 0, double stddev = 1, DType dtype = DType::float32,
              const Seed& seed = {});
/// Normally distributed numbers, all within two `stddev` of the mean.
Tensor truncated_normal(const Shape& shape, double mean = 0, double stddev = 1,
                        DType dtype = DType::float32, const Seed& seed = {});
/// Integers spread evenly over [minval, maxval).
Tensor randint(const Shape& shape, std::int64_t minval, std::int64_t maxval,
               DType dtype = DType::int32, const Seed& seed = {});
/// The int64 numbers from 0 to `count` - 1 in random order.
Tensor permutation(std::int64_t count, const Seed& seed = {});
/// `x` with each element zeroed with probability `rate`, and the others scaled to keep the mean.
/// With a `noise_shape` one decision is broadcast; an unknown size in it is that of `x`.
Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape = {},
               const Seed& seed = {});

/// `num_samples` class numbers for each row of `logits`, drawn with the probabilities
/// softmax(`logits`). They take the place of the last axis.
Tensor categorical(const Tensor& logits, std::int64_t num_samples, DType dtype = DType::int32,
                   const Seed& seed = {});
/// The entries of `x` along `axis`, in random order.
Tensor shuffle(const Tensor& x, int axis = 0, const Seed& seed = {});

/// @name Distributions whose parameters broadcast to `shape`
/// No gradient flows to a parameter. A number out of range throws `ValueError`, and such an element
/// of a tensor gives NaN.
/// @{

/// Gamma-distributed numbers, of a positive shape parameter `alpha` and scale 1.
Tensor gamma(const Shape& shape, const Operand& alpha, DType dtype = DType::float32,
             const Seed& seed = {});
/// Beta-distributed numbers, of positive `alpha` and `beta`.
Tensor beta(const Shape& shape, const Operand& alpha, const Operand& beta,
            DType dtype = DType::float32, const Seed& seed = {});
/// The numbers of successes in `counts` trials, each of which succeeds with `probabilities`.
Tensor binomial(const Shape& shape, const Operand& counts, const Operand& probabilities,
                DType dtype = DType::float32, const Seed& seed = {});
/// @}

}  // namespace random
}  // namespace cornu

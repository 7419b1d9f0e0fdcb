// Seeds and the streams that they start, each of which is a variable with a key and a counter.

#include <mutex>
#include <random>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/framework/random.h"
#include "ops/primitives/random.h"

namespace cornu {
namespace {

constexpr std::int64_t kSeedModulus = (std::int64_t{1} << 31) - 1;
constexpr std::int64_t kDefaultGlobalSeed = 87654321;

struct GlobalSeeds {
  std::recursive_mutex mutex;
  std::optional<std::int64_t> seed;
  std::uint64_t op_seeds_taken = 0;
  Variable stream;  // Serves the draws that name no seed.
};

GlobalSeeds& global_seeds() {
  // Never destroyed, so that the destructors of a user's static objects can still draw.
  static auto* const seeds = new GlobalSeeds();
  return *seeds;
}

std::int64_t reduced(std::int64_t seed) {
  return (seed % kSeedModulus + kSeedModulus) % kSeedModulus;
}

Tensor state_of(std::int64_t key, std::int64_t counter) {
  const std::int64_t words[] = {key, counter};
  return Tensor::copy_of(std::span<const std::int64_t>(words), {2});
}

Tensor first_state(std::optional<std::int64_t> op_seed) {
  if (const auto pair = detail::seed_pair(op_seed))
    return state_of(pair->global << 32 | pair->op, 0);
  std::random_device entropy;
  return state_of(std::uniform_int_distribution<std::int64_t>()(entropy), 0);
}

Tensor advance(const Variable& stream) {
  const Tensor state = stream.value();
  stream.assign(state + state_of(0, 1));
  return stop_gradient(state);  // A draw may be a constant of a network.
}

Variable new_stream(std::optional<std::int64_t> op_seed) {
  return detail::owned(
      Variable(first_state(op_seed), {.name = "seed_generator_state", .trainable = false}));
}

/// Graph functions hold on to the global stream, so it is made once and restarted in place.
void restart_global_stream(GlobalSeeds& seeds) {
  const detail::Frame outside_any_trace;
  const detail::VariableCreation allowed(true);
  if (seeds.stream.defined()) {
    seeds.stream.assign(first_state({}));
  } else {
    seeds.stream = new_stream({});
  }
}

}  // namespace

std::optional<detail::SeedPair> detail::seed_pair(std::optional<std::int64_t> op_seed) {
  GlobalSeeds& seeds = global_seeds();
  const std::lock_guard lock(seeds.mutex);
  if (!seeds.seed && !op_seed) return {};
  SeedPair pair = {reduced(seeds.seed.value_or(kDefaultGlobalSeed)), 0};
  // The sequence is scrambled, or it would repeat the small seeds that people choose.
  pair.op = op_seed ? reduced(*op_seed)
                    : static_cast<std::int64_t>(
                          base::threefry(pair.global, seeds.op_seeds_taken++) % kSeedModulus);
  return pair == SeedPair{0, 0} ? SeedPair{0, kSeedModulus} : pair;
}

void set_random_seed(std::optional<std::int64_t> seed) {
  GlobalSeeds& seeds = global_seeds();
  const std::lock_guard lock(seeds.mutex);
  seeds.seed = seed;
  seeds.op_seeds_taken = 0;
  restart_global_stream(seeds);
}

SeedGenerator::SeedGenerator(std::optional<std::int64_t> seed) : state_(new_stream(seed)) {}

Tensor SeedGenerator::next() const { return advance(state_); }

Seed::Seed(std::int64_t seed) : fixed_(seed) {}
Seed::Seed(std::optional<std::int64_t> seed) : fixed_(seed) {}
Seed::Seed(const SeedGenerator& generator) : generator_(generator) {}
Seed::Seed(const Tensor& state) {
  if (state.shape() != Shape{2} || !is_integer(state.dtype())) {
    throw ValueError("a seed's state is two integers, but this is ", state.spec());
  }
  state_ = cast(state, DType::int64);
}

Tensor Seed::next() const {
  if (state_.defined()) return state_;
  if (generator_) return generator_->next();
  if (fixed_) return first_state(fixed_);
  GlobalSeeds& seeds = global_seeds();
  const std::lock_guard lock(seeds.mutex);
  if (!seeds.stream.defined()) restart_global_stream(seeds);
  return advance(seeds.stream);
}

}  // namespace cornu

#include "cornu/optimizers/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "class_registry.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/math.h"

namespace cornu {

static Config to_config(StepCount count) {
  const bool is_whole = std::abs(count.value) < 0x1p53 && count.value == std::trunc(count.value);
  return is_whole ? Config(static_cast<std::int64_t>(count.value)) : Config(count.value);
}

static void from_config(const Config& config, StepCount& count) { count = config.real(); }

CORNU_FIELDS(ExponentialDecayOptions, initial_learning_rate, decay_steps, decay_rate, staircase)
CORNU_FIELDS(InverseTimeDecayOptions, initial_learning_rate, decay_steps, decay_rate, staircase)
CORNU_FIELDS(PiecewiseConstantDecayOptions, boundaries, values)
CORNU_FIELDS(PolynomialDecayOptions, initial_learning_rate, decay_steps, end_learning_rate, power,
             cycle)
CORNU_FIELDS(CosineDecayOptions, initial_learning_rate, decay_steps, alpha, warmup_target,
             warmup_steps)
CORNU_FIELDS(CosineDecayRestartsOptions, initial_learning_rate, first_decay_steps, t_mul, m_mul,
             alpha)

namespace {

template <typename Options>
void check(const Options& options) {
  detail::require_positive("decay_steps", options.decay_steps.value);
}

void check(const PiecewiseConstantDecayOptions& options) {
  if (options.values.size() != options.boundaries.size() + 1) {
    throw ValueError("expected one of `values` more than of `boundaries`, found ",
                     options.values.size(), " and ", options.boundaries.size());
  }
  if (!std::ranges::is_sorted(options.boundaries, {}, &StepCount::value)) {
    throw ValueError("expected ascending `boundaries`, found ", to_config(options.boundaries));
  }
}

void check(const CosineDecayRestartsOptions& options) {
  detail::require_positive("first_decay_steps", options.first_decay_steps.value);
  detail::require_positive("t_mul", options.t_mul);
}

template <typename Options>
Tensor periods(const Options& options, const Tensor& step) {
  const Tensor count = step / options.decay_steps.value;
  return options.staircase ? floor(count) : count;
}

/// Goes from 1 to 0 as `progress` goes from 0 to 1.
Tensor half_cosine(const Tensor& progress) { return 0.5 * (1 + cos(std::numbers::pi * progress)); }

Tensor rate_at(const ExponentialDecayOptions& options, const Tensor& step) {
  return options.initial_learning_rate * power(options.decay_rate, periods(options, step));
}

Tensor rate_at(const InverseTimeDecayOptions& options, const Tensor& step) {
  return options.initial_learning_rate / (1 + options.decay_rate * periods(options, step));
}

Tensor rate_at(const PiecewiseConstantDecayOptions& options, const Tensor& step) {
  Tensor rate = full({}, options.values[0]);
  for (std::size_t i = 0; i < options.boundaries.size(); ++i) {
    rate = where(step > options.boundaries[i].value, options.values[i + 1], rate);
  }
  return rate;
}

Tensor rate_at(const PolynomialDecayOptions& options, const Tensor& step) {
  const double length = options.decay_steps.value;
  const Tensor progress = options.cycle ? step / (length * maximum(ceil(step / length), 1))
                                        : minimum(step, length) / length;
  const double fall = options.initial_learning_rate - options.end_learning_rate;
  return fall * power(1 - progress, options.power) + options.end_learning_rate;
}

Tensor rate_at(const CosineDecayOptions& options, const Tensor& step) {
  const double start = options.initial_learning_rate;
  const double peak = options.warmup_target.value_or(start);
  const double warmup = options.warmup_target ? options.warmup_steps.value : 0;
  const double length = options.decay_steps.value;
  const Tensor progress = minimum(step - warmup, length) / length;
  Tensor falling = peak * ((1 - options.alpha) * half_cosine(progress) + options.alpha);
  if (warmup <= 0) return falling;
  return where(step < warmup, start + (peak - start) * (step / warmup), falling);
}

Tensor rate_at(const CosineDecayRestartsOptions& options, const Tensor& step) {
  const double growth = options.t_mul;
  const Tensor elapsed = step / options.first_decay_steps.value;
  Tensor restarts = floor(elapsed);
  Tensor progress = elapsed - restarts;
  if (growth != 1) {
    // The falls' lengths are a geometric series. Both logarithms are rounded alike, so that a
    // restart does not slip by a step.
    restarts = floor(log(1 - elapsed * (1 - growth)) / log(full({}, growth)));
    const Tensor length = power(growth, restarts);
    progress = (elapsed - (1 - length) / (1 - growth)) / length;
  }
  const Tensor height = power(options.m_mul, restarts) * half_cosine(progress);
  return options.initial_learning_rate * ((1 - options.alpha) * height + options.alpha);
}

template <typename T>
void add_schedule(detail::ClassRegistry<detail::ScheduleFactory>& registry, std::string_view name) {
  registry.add(name, typeid(T), detail::make_schedule<T>, "keras.optimizers.schedules");
}

}  // namespace

template <typename Options>
detail::ScheduleWith<Options>::ScheduleWith(Options options) : options_(std::move(options)) {
  check(options_);
}

template <typename Options>
Config detail::ScheduleWith<Options>::get_config() const {
  return options_config(options_);
}

template <typename Options>
Tensor detail::ScheduleWith<Options>::call(const Tensor& step) const {
  return rate_at(options_, step);
}

template class detail::ScheduleWith<ExponentialDecayOptions>;
template class detail::ScheduleWith<InverseTimeDecayOptions>;
template class detail::ScheduleWith<PiecewiseConstantDecayOptions>;
template class detail::ScheduleWith<PolynomialDecayOptions>;
template class detail::ScheduleWith<CosineDecayOptions>;
template class detail::ScheduleWith<CosineDecayRestartsOptions>;

void detail::add_keras_schedules(ClassRegistry<ScheduleFactory>& registry) {
  add_schedule<ExponentialDecay>(registry, "ExponentialDecay");
  add_schedule<InverseTimeDecay>(registry, "InverseTimeDecay");
  add_schedule<PiecewiseConstantDecay>(registry, "PiecewiseConstantDecay");
  add_schedule<PolynomialDecay>(registry, "PolynomialDecay");
  add_schedule<CosineDecay>(registry, "CosineDecay");
  add_schedule<CosineDecayRestarts>(registry, "CosineDecayRestarts");
}

}  // namespace cornu

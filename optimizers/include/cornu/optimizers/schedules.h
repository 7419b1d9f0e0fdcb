#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include "cornu/optimizers/learning_rate.h"

// Keras's schedules. Yours derive from `LearningRateSchedule`. Give one as a learning rate:
//
//     make<Adam>({.learning_rate = make<CosineDecay>({.initial_learning_rate = 0.01,
//                                                     .decay_steps = epochs * steps})});

namespace cornu {

/// A number of steps. As in Keras it may have a fraction, like a tenth of all steps.
struct StepCount {
  /// Any number.
  template <typename T = int>
    requires std::is_arithmetic_v<T>
  StepCount(T count = 0) : value(static_cast<double>(count)) {}

  double value;  ///< That number.
};

namespace detail {

/// The one of Keras's schedules that has these options.
template <typename OwnOptions>
class ScheduleWith : public LearningRateSchedule {
 public:
  using Options = OwnOptions;  ///< What `make` takes.

  /// Throws `ValueError` for an option out of range.
  explicit ScheduleWith(Options options);
  /// The options.
  Config get_config() const override;

 private:
  Tensor call(const Tensor& step) const override;

  Options options_;
};

}  // namespace detail

/// Options of `ExponentialDecay`.
struct ExponentialDecayOptions {
  double initial_learning_rate = 0.001;  ///< The rate at step 0.
  StepCount decay_steps = 0;             ///< The length of a period; required.
  double decay_rate = 1;                 ///< The factor for each period.
  bool staircase = false;                ///< Counts whole periods only.
};
/// initial_learning_rate * decay_rate ^ (step / decay_steps).
using ExponentialDecay = detail::ScheduleWith<ExponentialDecayOptions>;

/// Options of `InverseTimeDecay`.
struct InverseTimeDecayOptions {
  double initial_learning_rate = 0.001;  ///< The rate at step 0.
  StepCount decay_steps = 0;             ///< The length of a period; required.
  double decay_rate = 1;                 ///< What each period adds to the divisor.
  bool staircase = false;                ///< Counts whole periods only.
};
/// initial_learning_rate / (1 + decay_rate * step / decay_steps).
using InverseTimeDecay = detail::ScheduleWith<InverseTimeDecayOptions>;

/// Options of `PiecewiseConstantDecay`.
struct PiecewiseConstantDecayOptions {
  std::vector<StepCount> boundaries = {};  ///< The last step of each piece but the last; ascending.
  std::vector<double> values = {};         ///< The rate in each piece.
};
/// One rate for each range of steps.
using PiecewiseConstantDecay = detail::ScheduleWith<PiecewiseConstantDecayOptions>;

/// Options of `PolynomialDecay`.
struct PolynomialDecayOptions {
  double initial_learning_rate = 0.001;  ///< The rate at step 0.
  StepCount decay_steps = 0;             ///< When the last rate is reached; required.
  double end_learning_rate = 0.0001;     ///< The last rate.
  double power = 1;                      ///< 1 is a straight line.
  bool cycle = false;  ///< Past the end, aims at the next multiple of `decay_steps`.
};
/// Falls from one rate to another like (1 - step / decay_steps) ^ power.
using PolynomialDecay = detail::ScheduleWith<PolynomialDecayOptions>;

/// Options of `CosineDecay`.
struct CosineDecayOptions {
  double initial_learning_rate = 0.001;      ///< The rate at step 0.
  StepCount decay_steps = 0;                 ///< The length of the fall; required.
  double alpha = 0;                          ///< The last rate, as a fraction of the highest.
  std::optional<double> warmup_target = {};  ///< The rate to climb to first, in a straight line.
  StepCount warmup_steps = 0;                ///< The length of that climb, if there is a target.
};
/// Falls along half a cosine wave, after an optional warm-up.
using CosineDecay = detail::ScheduleWith<CosineDecayOptions>;

/// Options of `CosineDecayRestarts`.
struct CosineDecayRestartsOptions {
  double initial_learning_rate = 0.001;  ///< The rate at step 0.
  StepCount first_decay_steps = 0;       ///< The length of the first fall; required.
  double t_mul = 2;                      ///< Each fall is so many times as long as the one before.
  double m_mul = 1;                      ///< Each begins so many times as high.
  double alpha = 0;                      ///< The lowest rate, as a fraction of the first.
};
/// Falls along half a cosine wave again and again (Loshchilov and Hutter, 2016).
using CosineDecayRestarts = detail::ScheduleWith<CosineDecayRestartsOptions>;

}  // namespace cornu

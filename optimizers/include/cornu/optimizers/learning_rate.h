#pragma once

#include <concepts>
#include <functional>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "cornu/framework/options.h"
#include "cornu/framework/ref.h"
#include "cornu/framework/tensor.h"

namespace cornu {

/// A learning rate that depends on the step. It is written in ops, so it runs inside a compiled
/// step. See schedules.h for Keras's.
class LearningRateSchedule {
 public:
  virtual ~LearningRateSchedule();

  /// The float32 rate after `step` steps, which is a scalar of any dtype.
  Tensor operator()(const Tensor& step) const;

  /// Its options as Keras 3 saves them. Throws `UnsupportedError` unless a subclass overrides it.
  virtual Config get_config() const;

 protected:
  /// The rate for a float32 `step`.
  virtual Tensor call(const Tensor& step) const = 0;
};

/// A learning rate as an option takes it: a number, a schedule, or a function of the step.
class LearningRate {
 public:
  /// A rate that changes only through `Optimizer::set_learning_rate`.
  LearningRate(double value = 0.001) : value_(value) {}
  /// A schedule.
  template <std::derived_from<LearningRateSchedule> T>
  LearningRate(const Ref<T>& schedule) : schedule_(schedule) {}
  /// A function of the float32 step, written in ops. Keras's files cannot hold it.
  template <typename Fn>
    requires(!std::convertible_to<Fn, Ref<LearningRateSchedule>> &&
             std::is_invocable_r_v<Tensor, Fn, const Tensor&>)
  LearningRate(Fn fn) : schedule_(schedule_of(std::move(fn))) {}

  /// The number, if there is no schedule.
  double value() const { return value_; }
  /// The schedule; empty for a number.
  const Ref<LearningRateSchedule>& schedule() const { return schedule_; }

 private:
  static Ref<LearningRateSchedule> schedule_of(std::function<Tensor(const Tensor&)> fn);

  double value_ = 0;
  Ref<LearningRateSchedule> schedule_;
};

/// Lets a rate be a field in `CORNU_FIELDS`.
Config to_config(const LearningRate& rate);
/// Lets a rate be a field in `CORNU_FIELDS`.
void from_config(const Config& config, LearningRate& rate);

namespace detail {

/// Makes a schedule from its config.
using ScheduleFactory = Ref<LearningRateSchedule> (*)(ConfigReader&);

/// The factory of the class `T`.
template <typename T>
Ref<LearningRateSchedule> make_schedule(ConfigReader& reader) {
  return make<T>(reader.options<typename T::Options>());
}

/// The work of `register_schedule`.
void register_schedule_class(std::string_view class_name, const std::type_info& type,
                             ScheduleFactory factory);

}  // namespace detail

/// Lets model files name the class `T`, which is made from the `Options` that `CORNU_FIELDS` lists.
template <std::derived_from<LearningRateSchedule> T>
void register_schedule(std::string_view class_name) {
  detail::register_schedule_class(class_name, typeid(T), detail::make_schedule<T>);
}

}  // namespace cornu

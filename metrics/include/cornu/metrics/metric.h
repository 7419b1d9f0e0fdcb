#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "cornu/framework/trackable.h"
#include "cornu/metrics/loss.h"

namespace cornu {

/// The options that all metrics share.
struct MetricOptions {
  std::string name = {};            ///< Its key in logs; by default its class's name in snake case.
  std::optional<DType> dtype = {};  ///< Of its result; by default float32.
};

/// A measure of quality that accumulates over batches, in variables.
///
///     class LargestError : public Metric {
///       Variable largest_ = add_variable("largest");
///       void call(const Tensor& y_true, const Tensor& y_pred, const Tensor&) override {
///         largest_.assign(maximum(largest_, max(abs(y_true - y_pred))));
///       }
///       Tensor result() const override { return largest_; }
///     };
class Metric : public Trackable {
 public:
  /// What `make` takes first. A subclass with options of its own replaces it.
  using Options = MetricOptions;
  /// What `make` then takes second.
  using CommonOptions = MetricOptions;

  /// A metric without state.
  explicit Metric(MetricOptions options = {});

  /// Takes in a batch. `sample_weight` is a scalar, or has the leading axes of `y_pred`.
  void update_state(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {});

  /// The value for all batches since the last reset: a scalar, or one for each class or threshold.
  virtual Tensor result() const = 0;

  /// `update_state`, then `result`.
  Tensor operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight = {});

  /// Gives every variable its initial value again.
  virtual void reset_state();

  /// Takes in what `other`, which has the same class and options, has seen. This adds the
  /// variables; override it for state that is no sum.
  virtual void merge_state(const Metric& other);

  /// Its key in logs.
  std::string name() const;
  /// The dtype of its result.
  DType dtype() const { return options_.dtype.value_or(DType::float32); }
  /// Its state, in order of creation.
  const std::vector<Variable>& variables() const { return variables_; }

  /// Which way is better, for callbacks that watch it; nothing if it does not say.
  virtual std::optional<bool> higher_is_better() const;

  /// Its options as Keras 3 saves them. A subclass adds its own.
  virtual Config get_config() const;

  /// Its variables, under the names that `add_variable` was given.
  std::vector<TrackedVariable> tracked_variables() const override;

 protected:
  /// Runs once, before the first `call`: the place for variables whose shapes depend on the data.
  virtual void build(const Shape& y_true, const Shape& y_pred);

  /// Updates the variables with a batch. The arguments are as in `Loss::call`, and `sample_weight`
  /// may be undefined.
  virtual void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) = 0;

  /// A new variable in this metric's own scope, full of `initial_value`, by default of `dtype()`.
  /// A running sum should be float64: in float32 it drifts, and stops counting at 16,777,216.
  Variable add_variable(std::string_view name, const Shape& shape = {}, Scalar initial_value = 0,
                        std::optional<DType> dtype = {});

 private:
  friend class MetricSpec;

  void build_once(const Shape& y_true, const Shape& y_pred);

  MetricOptions options_;
  std::string scope_;
  std::vector<Variable> variables_;
  std::vector<Scalar> initial_values_;
  std::optional<std::pair<Shape, Shape>> built_for_;
};

/// The weighted mean of plain values, such as each batch's loss.
class Mean : public Metric {
 public:
  /// A mean of nothing, which is 0.
  explicit Mean(const MetricOptions& options = {});

  /// Takes in values. `sample_weight` is a scalar or has their leading axes.
  void update_state(const Tensor& values, const Tensor& sample_weight = {});
  /// Takes in values that all have one weight, such as a batch's loss and its size.
  void update_state(const Tensor& values, double sample_weight);
  /// `update_state`, then `result`.
  Tensor operator()(const Tensor& values, const Tensor& sample_weight = {});
  /// The mean.
  Tensor result() const override;

 protected:
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

 private:
  Variable total_ = add_variable("total", {}, 0, DType::float64);
  Variable count_ = add_variable("count", {}, 0, DType::float64);
};

/// The weighted sum of plain values.
class Sum : public Metric {
 public:
  /// A sum of nothing.
  explicit Sum(const MetricOptions& options = {});

  /// Takes in values. `sample_weight` is a scalar or has their leading axes.
  void update_state(const Tensor& values, const Tensor& sample_weight = {});
  /// `update_state`, then `result`.
  Tensor operator()(const Tensor& values, const Tensor& sample_weight = {});
  /// The sum.
  Tensor result() const override;

 private:
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

  Variable total_ = add_variable("total", {}, 0, is_floating(dtype()) ? DType::float64 : dtype());
};

/// The weighted mean of a function over all samples, less the steps that the mask of `y_pred`
/// hides.
class MeanMetricWrapper : public Mean {
 public:
  /// The mean of `fn`, logged as `name`.
  MeanMetricWrapper(std::string name, SampleFunction fn);

  using Metric::operator();
  using Metric::update_state;

  /// What the constructor was told.
  std::optional<bool> higher_is_better() const override { return higher_is_better_; }
  /// The shared options and the arguments.
  Config get_config() const override;

 protected:
  /// `arguments` is a dictionary of the settings inside `fn`, for `get_config`.
  MeanMetricWrapper(SampleFunction fn, const MetricOptions& options,
                    std::optional<bool> higher_is_better, Config arguments = Config::dict());

  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override;

 private:
  SampleFunction fn_;
  std::optional<bool> higher_is_better_;
  Config arguments_;
};

/// A metric as an option takes it: a name such as "accuracy", an object, or a named function.
///
///     std::vector<MetricSpec> metrics = {"accuracy", make<AUC>(), {"bias", mean_error}};
class MetricSpec {
 public:
  /// No metric.
  MetricSpec() = default;
  /// The metric that Keras or `register_metric` calls `name`, logged under that very name.
  /// "accuracy" and "crossentropy" go by the shapes.
  MetricSpec(const char* name) : config_(name) {}
  /// The same.
  MetricSpec(const std::string& name) : config_(name) {}
  /// An object.
  template <std::derived_from<Metric> T>
  MetricSpec(const Ref<T>& metric) : metric_(metric) {}
  /// The mean of `fn`, logged as `name`.
  MetricSpec(std::string name, SampleFunction fn);

  /// Whether this stands for a metric.
  explicit operator bool() const { return metric_ || !config_.is_null(); }

  /// Throws `UnsupportedError` if the name, the class or one of its options is unknown.
  void check() const;

  /// The metric for targets and predictions of these shapes: the object that was given, or else a
  /// new one; empty for none. Throws like `check`.
  Ref<Metric> resolve(const Shape& y_true, const Shape& y_pred) const;

  /// What stands for it in Keras 3's compile config.
  friend Config to_config(const MetricSpec& spec);

  /// Takes any config. An unknown metric fails only in `check` and `resolve`, and is saved
  /// unchanged.
  friend void from_config(const Config& config, MetricSpec& spec);

 private:
  Config config_;
  Ref<Metric> metric_;
};

namespace detail {

/// The work of `register_metric`.
void register_metric_class(std::string_view class_name, const std::type_info& type,
                           std::function<Ref<Metric>(ConfigReader&, const MetricOptions&)> factory,
                           Config (*options)(const Metric&));

}  // namespace detail

/// Lets `compile` and model files name the mean of the function `fn`.
void register_metric(std::string_view name, SampleFunction fn);

/// Lets `compile` and model files name the class `T`. It is made from its `Options`, which
/// `CORNU_FIELDS` lists and `T::options()` gives, and `MetricOptions`; or from `MetricOptions`
/// alone; or from nothing. A file keeps no other argument.
template <std::derived_from<Metric> T>
void register_metric(std::string_view class_name) {
  detail::register_metric_class(class_name, typeid(T), detail::make_configured<T, Metric>,
                                detail::own_options<T, Metric>);
}

}  // namespace cornu

#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/trackable.h"
#include "cornu/optimizers/learning_rate.h"

namespace cornu {

/// The options that all optimizers share: `make<Adam>({}, {.clipnorm = 1.0})`.
struct OptimizerOptions {
  /// Before each update a weight shrinks by this fraction of itself, times the learning rate.
  std::optional<double> weight_decay = {};
  std::optional<double> clipnorm = {};         ///< Limits the norm of each gradient.
  std::optional<double> clipvalue = {};        ///< Limits each element of each gradient.
  std::optional<double> global_clipnorm = {};  ///< Limits the norm of all gradients together.
  /// Keeps a moving average of each weight, which replaces the weight when `fit` ends.
  bool use_ema = false;
  double ema_momentum = 0.99;  ///< The decay of that average in each step.
  /// The averages also replace the weights once in so many steps.
  std::optional<std::int64_t> ema_overwrite_frequency = {};
  /// `scale_loss` multiplies by this, and gradients are divided by it.
  std::optional<double> loss_scale_factor = {};
  /// Updates the weights once in so many steps, with the mean of their gradients.
  std::optional<std::int64_t> gradient_accumulation_steps = {};
  std::string name = {};  ///< By default the class's name.
};

/// Options of `Optimizer::minimize`.
struct MinimizeOptions {
  /// What to update; by default every trainable variable that the loss reads.
  std::vector<Variable> variables = {};
  Variable global_step = {};  ///< A counter to advance by one.
};

/// Options of `Optimizer::add_slot`.
struct SlotOptions {
  Tensor initial_value = {};  ///< In any shape. By default zeros in the variable's.
  /// Keras's files list slots by block first, and then by variable.
  int block = 0;
};

/// Updates variables from their gradients. A subclass states its slots and its rule; the base class
/// adds clipping, weight decay, averaging, accumulation and constraints.
///
///     class SignMomentum : public Optimizer {
///       void create_slots(const Variable& variable) override { add_slot(variable, "m"); }
///       Tensor update_step(const Update& update) override {
///         Variable m = get_slot(update.variable, "m");
///         m.assign(0.9 * m + update.gradient);
///         return update.weight - update.learning_rate * sign(m);
///       }
///     };
class Optimizer : public Trackable {
 public:
  using Options = LearningRate;            ///< A subclass with options of its own names them.
  using CommonOptions = OptimizerOptions;  ///< The second argument of `make`.

  /// What a rule works on. The tensors have the dtype of the slots: that of the variable, or
  /// float32 for a 16-bit one.
  struct Update {
    Variable variable;     ///< Whose slots to use.
    Tensor weight;         ///< Its value, after weight decay.
    Tensor gradient;       ///< Dense, and clipped.
    Tensor learning_rate;  ///< A scalar.
    Tensor step;           ///< The number of this update, from 1.
  };

  ~Optimizer() override;

  /// Takes one step, eagerly or in a graph function. A variable without a gradient is skipped with
  /// a warning; if none has one, throws `ValueError`.
  virtual void apply_gradients(const Gradients& gradients);

  /// Differentiates what `loss_function` returns, takes one step, and returns that loss.
  Tensor minimize(FunctionRef<Tensor()> loss_function, const MinimizeOptions& options = {});

  /// The loss to differentiate in place of `loss`; the same unless loss scaling is on.
  virtual Tensor scale_loss(const Tensor& loss) const;

  /// Makes the slots that `variables` still lack. A step does this by itself.
  virtual void build(const std::vector<Variable>& variables);
  /// Whether `build` has run.
  bool built() const override;

  /// With `use_ema`, replaces the weights by their averages. `fit` does this as it ends.
  virtual void finalize_variable_values();

  /// Spares these variables, and those whose own name, such as "bias", matches one of the regular
  /// expressions `names` anywhere. Call it before the first step.
  void exclude_from_weight_decay(const std::vector<Variable>& variables,
                                 const std::vector<std::string>& names = {});

  /// The number of updates so far, as an int64 scalar.
  virtual Tensor iterations() const;
  /// The rate of the next step, as a scalar.
  virtual Tensor learning_rate() const;
  /// Changes the rate, also for compiled steps. Throws `UsageError` if a schedule sets it.
  virtual void set_learning_rate(double rate);

  /// The slot `name` of `variable`. Throws `NotFoundError` if it has not been made.
  Variable get_slot(const Variable& variable, std::string_view name) const;
  /// The names of the slots made so far, sorted.
  std::vector<std::string> slot_names() const;
  /// The non-slot variable `name`. Throws `NotFoundError` if it has not been made.
  Variable get_non_slot(std::string_view name) const;

  /// The state that Keras's files hold, in Keras 3's order and form.
  virtual std::vector<Tensor> get_weights() const;
  /// Assigns all of that state, or throws and assigns none. Call `build` first.
  virtual void set_weights(const std::vector<Tensor>& values);

  /// The name of its C++ class.
  std::string class_name() const;
  /// The name in its options, or else that of its class.
  std::string name() const;
  /// Its options as Keras 3 saves them, with the current learning rate.
  virtual Config get_config() const;

  /// All its variables. Those in Keras's files come in the order of `get_weights`.
  std::vector<TrackedVariable> tracked_variables() const override;

 protected:
  /// Throws `ValueError` for an option out of range.
  explicit Optimizer(const LearningRate& learning_rate = {}, const OptimizerOptions& common = {});

  /// Makes the slots of one variable with `add_slot`. It runs once for each, outside any trace.
  virtual void create_slots(const Variable& variable);
  /// Makes the other variables with `add_non_slot`. It runs once, outside any trace.
  virtual void create_non_slots();

  /// Runs once in each update, before the rule: the place to advance non-slot variables. `step` is
  /// the number of this update from 1, in int64.
  virtual void begin_update(const Tensor& step);
  /// The rule: updates the slots of one variable and returns its new value.
  virtual Tensor update_step(const Update& update) = 0;
  /// The weight decay of one variable; by default the shared option.
  virtual std::optional<double> weight_decay_of(const Variable& variable) const;

  /// Makes a variable named "<variable>/<optimizer>/<name>".
  Variable add_slot(const Variable& variable, std::string_view name,
                    const SlotOptions& options = {});
  /// Makes a variable that belongs to no weight. Checkpoints always hold it; Keras's files, if
  /// asked, hold it after the slots.
  Variable add_non_slot(std::string_view name, const Tensor& initial_value,
                        bool in_keras_files = true);

 private:
  struct State;

  Gradients prepare_gradients(const Gradients& gradients);
  void update_weights(const Gradients& gradients);
  void accumulate(const Gradients& gradients);
  void update_averages();

  std::unique_ptr<State> state_;
};

/// An optimizer with options of its own, which begin with `learning_rate` and which `CORNU_FIELDS`
/// lists. It keeps them, and saves them in its config.
template <typename OwnOptions>
class OptimizerWith : public Optimizer {
 public:
  using Options = OwnOptions;  ///< What `make` takes first.

  /// Throws `ValueError` for an option out of range.
  explicit OptimizerWith(const Options& options = {}, const OptimizerOptions& common = {})
      : Optimizer(options.learning_rate, common), options_(options) {}

  /// Its own options and the shared ones.
  Config get_config() const override {
    return options_config(options_).update(Optimizer::get_config());
  }

  /// What it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// Gradients whose joint norm has been limited.
struct ClippedGradients {
  Gradients gradients;  ///< All scaled by one factor.
  Tensor norm;          ///< Their joint norm before that.
};

/// Scales `gradients` so that their joint norm is at most `clip_norm`. All become NaN if that norm
/// is not finite. Sparse gradients stay sparse.
ClippedGradients clip_by_global_norm(const Gradients& gradients, double clip_norm);

/// An optimizer as an option takes it: a name such as "adam", an object, or none.
class OptimizerSpec {
 public:
  /// No optimizer.
  OptimizerSpec() = default;
  /// The class that Keras or `register_optimizer` calls `name`, in any case, with its defaults.
  OptimizerSpec(const char* name) : config_(name) {}
  /// The same.
  OptimizerSpec(const std::string& name) : config_(name) {}
  /// An object.
  template <std::derived_from<Optimizer> T>
  OptimizerSpec(const Ref<T>& optimizer) : optimizer_(optimizer) {}

  /// The object that was given, or else a new one; empty for none. Throws `UnsupportedError` if the
  /// class or one of its options is unknown.
  Ref<Optimizer> resolve() const;

  /// What stands for it in Keras 3's compile config.
  friend Config to_config(const OptimizerSpec& spec);
  /// Takes any config. An unknown optimizer fails only in `resolve`, and is saved unchanged.
  friend void from_config(const Config& config, OptimizerSpec& spec);

 private:
  Config config_;
  Ref<Optimizer> optimizer_;
};

namespace detail {

/// Makes an optimizer from its config.
using OptimizerFactory = Ref<Optimizer> (*)(ConfigReader&);

/// Reads the options that all optimizers share.
OptimizerOptions read_optimizer_options(ConfigReader& reader);

/// The factory of the class `T`.
template <typename T>
Ref<Optimizer> make_optimizer(ConfigReader& reader) {
  typename T::Options options;
  if constexpr (std::same_as<typename T::Options, LearningRate>) {
    options = reader.take("learning_rate", options);
  } else {
    options = reader.options(options);
  }
  return make<T>(options, read_optimizer_options(reader));
}

/// The work of `register_optimizer`.
void register_optimizer_class(std::string_view class_name, const std::type_info& type,
                              OptimizerFactory factory);

}  // namespace detail

/// Lets `compile` and model files name the class `T`. It is made from its `Options`, which are a
/// `LearningRate` or listed by `CORNU_FIELDS`, and `OptimizerOptions`.
template <std::derived_from<Optimizer> T>
void register_optimizer(std::string_view class_name) {
  detail::register_optimizer_class(class_name, typeid(T), detail::make_optimizer<T>);
}

}  // namespace cornu

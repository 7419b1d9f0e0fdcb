#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "cornu/framework/options.h"
#include "cornu/framework/ref.h"
#include "cornu/framework/tensor.h"

namespace cornu {

/// Compares targets with predictions, and gives a number for each sample or time step.
using SampleFunction = std::function<Tensor(const Tensor& y_true, const Tensor& y_pred)>;

/// The options that all losses share.
struct LossOptions {
  /// How the samples' losses become one: "sum_over_batch_size" or its alias "mean",
  /// "mean_with_sample_weight", "sum", or "none" to keep them apart.
  std::string reduction = "sum_over_batch_size";
  std::string name = {};            ///< By default the class's name in snake case.
  std::optional<DType> dtype = {};  ///< By default float32, or float64 for float64 predictions.
};

/// What training minimizes. A subclass gives each sample's loss, and the base class weights, masks
/// and reduces them.
///
///     class Pinball : public Loss {
///       using Loss::Loss;
///       Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
///         return mean(maximum(0.9 * (y_true - y_pred), 0.1 * (y_pred - y_true)), -1);
///       }
///     };
class Loss {
 public:
  /// What `make` takes first. A subclass with options of its own replaces it.
  using Options = LossOptions;
  /// What `make` then takes second.
  using CommonOptions = LossOptions;

  /// Throws `ValueError` for an unknown reduction.
  explicit Loss(LossOptions options = {});
  virtual ~Loss();

  /// The reduced loss. `sample_weight` is a scalar, or has the leading axes of the samples' losses.
  /// Steps that the mask of `y_pred` hides do not count.
  Tensor operator()(const Tensor& y_true, const Tensor& y_pred,
                    const Tensor& sample_weight = {}) const;

  /// Its name in messages and files.
  std::string name() const;

  /// Its options as Keras 3 saves them. A subclass adds its own.
  virtual Config get_config() const;

 protected:
  /// The loss of each sample or step. Where `y_true` and `y_pred` differ only by a last axis of
  /// size 1, they arrive with one shape and dtype. Other targets, such as class ids, are untouched.
  virtual Tensor call(const Tensor& y_true, const Tensor& y_pred) const = 0;

 private:
  LossOptions options_;
};

/// A loss made of a plain function.
class LossFunctionWrapper : public Loss {
 public:
  /// `arguments` is a dictionary of the settings inside `fn`, for `get_config`.
  explicit LossFunctionWrapper(SampleFunction fn, LossOptions options = {},
                               Config arguments = Config::dict());

  /// The shared options and the arguments.
  Config get_config() const override;

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  SampleFunction fn_;
  Config arguments_;
};

/// A loss as an option takes it: a name such as "mse", an object, a function, or none.
class LossSpec {
 public:
  /// No loss.
  LossSpec() = default;
  /// The loss that Keras or `register_loss` calls `name`. "crossentropy" goes by the shapes.
  LossSpec(const char* name) : config_(name) {}
  /// The same.
  LossSpec(const std::string& name) : config_(name) {}
  /// An object.
  template <std::derived_from<Loss> T>
  LossSpec(const Ref<T>& loss) : loss_(loss) {}
  /// A function of `y_true` and `y_pred`.
  template <typename Fn>
    requires(!std::convertible_to<Fn, Ref<Loss>> &&
             std::is_invocable_r_v<Tensor, Fn, const Tensor&, const Tensor&>)
  LossSpec(Fn fn) : LossSpec(make<LossFunctionWrapper>(SampleFunction(std::move(fn)))) {}

  /// Whether this stands for a loss.
  explicit operator bool() const { return loss_ || !config_.is_null(); }

  /// Throws `UnsupportedError` if the name, the class or one of its options is unknown.
  void check() const;

  /// The loss for targets and predictions of these shapes; empty for none. Throws like `check`.
  Ref<Loss> resolve(const Shape& y_true, const Shape& y_pred) const;

  /// What stands for it in Keras 3's compile config.
  friend Config to_config(const LossSpec& spec);

  /// Takes any config. An unknown loss fails only in `check` and `resolve`, and is saved unchanged.
  friend void from_config(const Config& config, LossSpec& spec);

 private:
  Config config_;
  Ref<Loss> loss_;
};

namespace detail {

/// Makes a loss or metric `T` from its own and its shared options, with whichever constructor it
/// has. Returning a `Base` gives all classes one type of factory, which compiles faster.
template <typename T, typename Base>
Ref<Base> make_configured(ConfigReader& reader, const typename T::CommonOptions& common) {
  using Common = typename T::CommonOptions;
  if constexpr (!std::same_as<typename T::Options, Common>) {
    return make<T>(reader.options<typename T::Options>(), common);
  } else if constexpr (std::constructible_from<T, Common>) {
    return make<T>(common);
  } else {
    if constexpr (std::same_as<Common, LossOptions>) {
      if (common.reduction != LossOptions().reduction) {
        throw UnsupportedError("the reduction \"", common.reduction,
                               "\" needs a constructor that takes LossOptions");
      }
    }
    return make<T>();
  }
}

/// The options of a loss or metric `T` that its `get_config` may lack.
template <typename T, typename Base>
Config own_options([[maybe_unused]] const Base& object) {
  if constexpr (requires(const T& typed) { typed.options(); }) {
    return options_config(static_cast<const T&>(object).options());
  } else {
    static_assert(
        std::same_as<typename T::Options, typename T::CommonOptions> || !requires {
          { &T::get_config } -> std::same_as<Config (Base::*)() const>;
        }, "give the class a public `const Options& options() const`, so that it can be saved");
    return Config::dict();
  }
}

/// The work of `register_loss`.
void register_loss_class(std::string_view class_name, const std::type_info& type,
                         std::function<Ref<Loss>(ConfigReader&, const LossOptions&)> factory,
                         Config (*options)(const Loss&));

}  // namespace detail

/// Lets `compile` and model files name the function `fn`.
void register_loss(std::string_view name, SampleFunction fn);

/// Lets `compile` and model files name the class `T`. It is made from its `Options`, which
/// `CORNU_FIELDS` lists and `T::options()` gives, and `LossOptions`; or from `LossOptions` alone;
/// or from nothing. A file keeps no other argument.
template <std::derived_from<Loss> T>
void register_loss(std::string_view class_name) {
  detail::register_loss_class(class_name, typeid(T), detail::make_configured<T, Loss>,
                              detail::own_options<T, Loss>);
}

}  // namespace cornu

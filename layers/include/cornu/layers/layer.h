#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "cornu/framework/random.h"
#include "cornu/framework/ref.h"
#include "cornu/framework/trackable.h"
#include "cornu/framework/tree.h"
#include "cornu/layers/input_spec.h"
#include "cornu/layers/layer_options.h"
#include "cornu/layers/support/layer_making.h"

namespace cornu {
namespace detail {
class Cloner;
struct LayerState;
}  // namespace detail

/// A computation with weights, and the base class of every layer and model.
///
///     class Scaled : public Layer {
///       Ref<Dense> hidden_ = add<Dense>("hidden", {.units = 128});
///       Variable gain_;
///
///       void build(const Shape& input) override { gain_ = add_weight("gain", {input[-1]}); }
///       Tensor call(const Tensor& x) override { return hidden_(x * gain_); }
///     };
///
/// A layer comes from `make` or `add`, and makes its weights at its first call. To build one
/// without data, call it on a symbolic `input`. Threads may call a layer at once if that writes no
/// variable.
class Layer : public Trackable {
 public:
  using Options = NoOptions;               ///< A subclass with options of its own names them.
  using CommonOptions = LayerOptions;      ///< The second argument of `make` and `add`.
  using CallInputs = Tree;                 ///< The first argument of a call.
  using CallOptions = cornu::CallOptions;  ///< A subclass may name a type that converts to this.
  using CallSite = cornu::CallSite;        ///< The last argument of a call.

  ~Layer() override;

  /// Checks the inputs, builds the layer if need be, and runs `call` with the layer's scope,
  /// training flag and masks in place. On symbolic inputs it records a step for a `Network`.
  Tree operator()(const Tree& inputs, const CallOptions& options = {}, const CallSite& site = {});

  /// The name, which is unique within a `Network`.
  const std::string& name() const;
  /// The name under which the class is registered, or else its C++ name.
  std::string class_name() const;
  /// The dtypes of its weights and arithmetic.
  const DTypePolicy& dtype_policy() const;
  /// The dtype of its weights.
  DType dtype() const { return dtype_policy().variable_dtype(); }
  /// The dtype of its arithmetic, which differs from `dtype()` under a mixed policy.
  DType compute_dtype() const { return dtype_policy().compute_dtype(); }
  /// Whether it has made its own weights.
  bool built() const override;

  /// Whether it is not frozen.
  bool trainable() const;
  /// Freezes or unfreezes this layer and all that it holds.
  void set_trainable(bool trainable);

  /// The layers that it holds directly, each once.
  virtual std::vector<Ref<Layer>> layers() const;
  /// The one among `layers()` with this name. Throws `NotFoundError` if there is none.
  Ref<Layer> get_layer(std::string_view name) const;

  /// Makes a weight named "<layer>/<name>". A repeated name is an error.
  Variable add_weight(std::string_view name, const Shape& shape, const WeightOptions& options = {});

  /// Its own weights and state in order of creation, then those of its layers, each once.
  std::vector<Variable> variables() const;
  /// The `variables()` that an optimizer should update.
  std::vector<Variable> trainable_variables() const;
  /// The other `variables()`.
  std::vector<Variable> non_trainable_variables() const;
  /// The variables that Keras's files hold, in Keras's order: no random counters or other state.
  std::vector<Variable> weights() const;
  /// The values of `weights()`.
  std::vector<Tensor> get_weights() const;
  /// Assigns all of `weights()`, or throws and assigns none.
  void set_weights(const std::vector<Tensor>& values);
  /// The number of elements in `weights()`.
  std::int64_t count_params() const;

  /// The extra terms of the training loss: those from `add_loss` and activity regularizers in this
  /// thread's last call, then the penalties of the trainable weights. If the call was in a graph
  /// function, call this in the same function.
  std::vector<Tensor> losses() const;

  /// The output's shape for an input of the layer's dtype; builds the layer. A subclass need not
  /// override this, unless its `call` cannot be traced with arbitrary sizes for the unknown ones.
  virtual Shape compute_output_shape(const Shape& input);
  /// The shapes of its outputs, as first seen; none before the first call.
  std::vector<Shape> output_shapes() const;

  /// An independent layer with the same name, config and values.
  Ref<Layer> clone() const;

  /// Keras's config: the common options, and those of a registered class. Override it to add to
  /// them, or to write them in another way.
  virtual Config get_config() const;

  /// @name The object graph, for files
  /// @{
  std::vector<TrackedVariable> tracked_variables() const override;
  std::vector<TrackedChild> tracked_children() const override;
  void when_built(std::function<void()> action) override;
  /// @}

 protected:
  /// A subclass that does not pass `common` on still gets what `make` or `add` was given.
  explicit Layer(const LayerOptions& common = {}, LayerTraits traits = {});

  /// Makes the weights that depend on the input's shape, in which sizes may be unknown. It runs
  /// once, outside any trace. If it throws, what it added is dropped and the next call tries again.
  virtual void build(const Shape& input);
  /// The same for any inputs, given as symbolic tensors. By default it passes on the first's shape.
  virtual void build(const Tree& inputs);

  /// Computes the output. Override this, or the next for several inputs or outputs.
  virtual Tensor call(const Tensor& input);
  /// Computes the outputs.
  virtual Tree call(const Tree& inputs);

  /// The masks of the outputs, given those of the inputs; `mask` holds nothing where an input has
  /// none. An output that already has a mask, from an inner layer, keeps that.
  virtual Tree compute_mask(const Tree& inputs, const Tree& mask);

  /// Symbolic tensors with the shapes and dtypes of the outputs. By default it traces `call`.
  virtual Tree compute_output_spec(const Tree& inputs);

  /// Makes a layer that this one holds. `name` is its path in files, and by default its name.
  template <typename T, typename... Arguments>
  Ref<T> add(std::string_view name, Arguments&&... arguments) {
    if constexpr (detail::Maker<T>::template kAccepts<Arguments...>) {
      const auto make_child = [&](const LayerOptions& defaults) {
        return detail::make_layer<T>(defaults, std::forward<Arguments>(arguments)...);
      };
      return add_new(name, make_child).template as<T>();
    } else {
      return detail::cannot_make<T>();
    }
  }
  /// The same with options in braces.
  template <typename T>
  Ref<T> add(std::string_view name, typename T::Options&& options) {
    return add<T, const typename T::Options&>(name, options);
  }
  /// The same with common options too.
  template <typename T>
  Ref<T> add(std::string_view name, typename T::Options&& options, LayerOptions&& common) {
    return add<T, const typename T::Options&, const LayerOptions&>(name, options, common);
  }
  /// Holds a layer that was made elsewhere. Use the result from then on: while this layer is being
  /// cloned, it is a clone of `layer`.
  template <typename T>
  [[nodiscard]] Ref<T> add(std::string_view name, const Ref<T>& layer) {
    return add_existing(name, layer).template as<T>();
  }

  /// Makes a variable that checkpoints hold but Keras's files do not, such as a recurrent state.
  Variable add_state(std::string_view name, const Tensor& initial_value);
  /// Makes a stream of random numbers, whose counter is a variable like those of `add_state`.
  SeedGenerator add_seed_generator(std::optional<std::int64_t> seed = {});

  /// Sets what each call checks about its only input.
  void set_input_spec(InputSpec spec);

  /// In `call`: whether this is training.
  static bool training();
  /// In `call`: the boolean mask that travels with `tensor`; undefined if there is none.
  static Tensor mask_of(const Tensor& tensor);
  /// In `build` or `call`: the named argument of this call; nothing if it was not given.
  const Tree& argument(std::string_view name) const;
  /// In `call`: adds the sum of `loss` to `losses()`, and so to what `fit` minimizes.
  void add_loss(const Tensor& loss);

 private:
  friend struct detail::LayerState;

  /// The first step of `clone`: a layer with the same config, before any values are copied.
  virtual Ref<Layer> clone_structure(detail::Cloner& cloner) const;

  Ref<Layer> add_new(std::string_view name,
                     FunctionRef<std::shared_ptr<Layer>(const LayerOptions& defaults)> make_child);
  Ref<Layer> add_existing(std::string_view name, const Ref<Layer>& layer);

  std::unique_ptr<detail::LayerState> state_;
};

namespace detail {

template <std::derived_from<Layer> T>
struct Maker<T> {
  template <typename... Arguments>
  static constexpr bool kAccepts =
      std::is_constructible_v<T, Arguments...> || TakesOwnOptionsOnly<T, Arguments...>;

  template <typename... Arguments>
  static Ref<T> make(Arguments&&... arguments) {
    return Ref<T>(std::static_pointer_cast<T>(
        make_layer<T>(LayerOptions(), std::forward<Arguments>(arguments)...)));
  }
};

}  // namespace detail

/// The base of a layer that has options. It stores them, so that its config can be saved.
///
///     class Shift : public LayerWith<ShiftOptions> {
///       using LayerWith::LayerWith;
///       Tensor call(const Tensor& x) override { return x + options().by; }
///     };
template <typename OptionsType>
class LayerWith : public Layer {
 public:
  using Options = OptionsType;  ///< The first argument of `make` and `add`.

  /// Keeps `options`.
  explicit LayerWith(Options options, const LayerOptions& common = {}, LayerTraits traits = {})
      : Layer(common, std::move(traits)), options_(std::move(options)) {}

  /// The options that it was made with.
  const Options& options() const { return options_; }

 private:
  Options options_;
};

/// A layer of the class `Base` for `Rank` spatial axes: `Conv2D` is `WithRank<Conv, 2>`.
template <typename Base, int Rank>
class WithRank : public Base {
 public:
  /// Passes the rank on to the constructor of `Base`.
  explicit WithRank(const typename Base::Options& options = {}, const LayerOptions& common = {})
      : Base(Rank, options, common) {}
};

}  // namespace cornu

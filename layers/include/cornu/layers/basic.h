#pragma once

#include "cornu/framework/numbers.h"
#include "cornu/layers/layer.h"

namespace cornu {

/// Gives its inputs back.
class Identity : public Layer {
 public:
  /// It has no options of its own.
  explicit Identity(const LayerOptions& common = {});

 private:
  Tree call(const Tree& inputs) override;
};

/// Options of `Flatten`.
struct FlattenOptions {
  /// With "channels_first", the channels move to the end first.
  std::string data_format = "channels_last";
};

/// Joins all axes but the batch into one.
class Flatten : public LayerWith<FlattenOptions> {
 public:
  /// Keeps `options`.
  explicit Flatten(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `Rescaling`.
struct RescalingOptions {
  Numbers scale = 1.0;   ///< One number, or one for each channel.
  Numbers offset = 0.0;  ///< Likewise.
};

/// x * `scale` + `offset`, in floating point even for integer pixels.
class Rescaling : public LayerWith<RescalingOptions> {
 public:
  /// Keeps `options`.
  explicit Rescaling(const Options& options, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `Masking`.
struct MaskingOptions {
  double mask_value = 0.0;  ///< What marks a step as padding.
};

/// Masks the steps of a sequence in which every feature is `mask_value`, and sets them to 0.
class Masking : public LayerWith<MaskingOptions> {
 public:
  /// Keeps `options`.
  explicit Masking(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `ActivityRegularization`.
struct ActivityRegularizationOptions {
  double l1 = 0.0;  ///< The factor of the absolute values.
  double l2 = 0.0;  ///< The factor of the squares.
};

/// Passes its input on, and adds the penalty for it to `losses()`.
class ActivityRegularization : public LayerWith<ActivityRegularizationOptions> {
 public:
  /// Throws `ValueError` if an option is negative.
  explicit ActivityRegularization(const Options& options = {}, const LayerOptions& common = {});

  Config get_config() const override;

 private:
  Tensor call(const Tensor& input) override;
};

/// Options of `Lambda`.
struct LambdaOptions {
  /// Takes and gives a `Tensor` or a `Tree`. It must use no weights: for those, subclass `Layer`.
  std::function<Tree(const Tree&)> function = {};
};

namespace detail {

/// The config of a loaded `Lambda`'s Python function, which is kept only to be saved again.
struct PythonCode {
  Config config = {};
};

}  // namespace detail

/// Applies a function. A file can hold only one that came from a file: see `register_lambda`.
class Lambda : public Layer {
 public:
  using Options = LambdaOptions;  ///< The first argument of `make` and `add`.

  /// Throws `ValueError` if there is no function. Only loading passes `python`.
  explicit Lambda(const Options& options, const LayerOptions& common = {},
                  detail::PythonCode python = {});

  Config get_config() const override;

 private:
  Tree call(const Tree& inputs) override;

  Options options_;
  Config python_;
};

}  // namespace cornu

#include "cornu/layers/dense.h"

#include <algorithm>
#include <map>

#include "adaptation/lora.h"
#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "functions/initializers.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(DenseOptions, units, activation, use_bias, kernel_initializer, bias_initializer,
             kernel_regularizer, bias_regularizer, kernel_constraint, bias_constraint)
CORNU_FIELDS(TernaryDenseOptions, units, threshold, activation, use_bias, kernel_initializer,
             bias_initializer, kernel_regularizer, bias_regularizer, kernel_constraint,
             bias_constraint)
CORNU_FIELDS(EinsumDenseOptions, equation, output_shape, activation, bias_axes, kernel_initializer,
             bias_initializer, kernel_regularizer, bias_regularizer, kernel_constraint,
             bias_constraint)

namespace {

/// An einsum equation such as "abc,cd->abd", split into its three groups of letters. The input and
/// the output may have a leading or trailing "...".
struct Equation {
  explicit Equation(std::string_view text) {
    const std::size_t comma = text.find(',');
    const std::size_t arrow = text.find("->");
    if (comma < arrow && arrow != std::string_view::npos) {
      input = text.substr(0, comma);
      kernel = text.substr(comma + 1, arrow - comma - 1);
      output = text.substr(arrow + 2);
    }
    leading = input.starts_with("...") && output.starts_with("...");
    trailing = input.ends_with("...") && output.ends_with("...");
    for (std::string_view* letters : {&input, &output}) {
      if (leading) letters->remove_prefix(3);
      if (trailing && !leading) letters->remove_suffix(3);
    }
    const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    for (const std::string_view letters : {input, kernel, output}) {
      if (!letters.empty() && std::ranges::all_of(letters, is_letter)) continue;
      throw ValueError(R"(expected an equation like "ab,bc->ac", "...b,bc->...c" or )",
                       R"("ab...,bc->ac...", found ")", text, '"');
    }
  }

  std::string_view input;
  std::string_view kernel;
  std::string_view output;
  bool leading = false;
  bool trailing = false;
};

/// The size that each letter of an equation stands for.
class LetterSizes {
 public:
  LetterSizes(const Equation& equation, const Shape& input, const Shape& output) {
    const int elided = input.rank() - static_cast<int>(equation.input.size());
    if (elided < 0 || (elided > 0 && !equation.leading && !equation.trailing)) {
      throw ShapeError("expected ndim=", equation.input.size(), ", found the shape ", input);
    }
    const bool skips = equation.leading && elided > 0;
    const std::string_view given = equation.output.substr(skips ? 0 : 1);
    if (output.rank() != std::ssize(given)) {
      throw ValueError("expected an `output_shape` for the axes \"", given, "\", found ", output);
    }
    for (int i = 0; i < std::ssize(equation.input); ++i) {
      sizes_[equation.input[i]] = input[skips ? elided + i : i];
    }
    for (int i = 0; i < output.rank(); ++i) {
      std::int64_t& size = sizes_.emplace(given[i], output[i]).first->second;
      if (size == Shape::unknown) size = output[i];
      if (output[i] == Shape::unknown || size == output[i]) continue;
      throw ShapeError("the axis '", given[i], "' has the size ", output[i],
                       " in `output_shape`, but the input has shape ", input);
    }
  }

  std::int64_t operator[](char letter) const {
    const auto found = sizes_.find(letter);
    if (found != sizes_.end() && found->second != Shape::unknown) return found->second;
    throw ShapeError("neither the input nor `output_shape` gives the size of the axis '", letter,
                     "'");
  }

 private:
  std::map<char, std::int64_t> sizes_;
};

template <typename Options>
WeightOptions bias_options(const Options& o) {
  return {.initializer = o.bias_initializer,
          .regularizer = o.bias_regularizer,
          .constraint = o.bias_constraint};
}

}  // namespace

Dense::Dense(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_positive("units", options.units);
  set_input_spec({.min_ndim = 2});
}

void Dense::build(const Shape& input) {
  const Options& o = options();
  const std::int64_t features = detail::known_size(input, -1);
  kernel_ = add_weight("kernel", {features, o.units},
                       {.initializer = o.kernel_initializer,
                        .regularizer = o.kernel_regularizer,
                        .constraint = o.kernel_constraint});
  if (o.use_bias) bias_ = add_weight("bias", {o.units}, bias_options(o));
  set_input_spec({.min_ndim = 2, .axes = {{-1, features}}});
}

Tensor Dense::call(const Tensor& input) {
  const Tensor product = matmul(cast(input, compute_dtype()), detail::adapted(*this, kernel_));
  return options().activation(bias_.defined() ? product + bias_ : product);
}

TernaryDense::TernaryDense(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  detail::require_positive("units", options.units);
  detail::require_non_negative("threshold", options.threshold.value_or(0));
  set_input_spec({.min_ndim = 2});
}

void TernaryDense::build(const Shape& input) {
  const Options& o = options();
  const std::int64_t features = detail::known_size(input, -1);
  // Read in full precision, so that a mixed policy moves no weight across the threshold.
  kernel_ = add_weight("kernel", {features, o.units},
                       {.initializer = o.kernel_initializer,
                        .autocast = false,
                        .regularizer = o.kernel_regularizer,
                        .constraint = o.kernel_constraint});
  if (o.use_bias) bias_ = add_weight("bias", {o.units}, bias_options(o));
  set_input_spec({.min_ndim = 2, .axes = {{-1, features}}});
}

Tensor TernaryDense::call(const Tensor& input) {
  const std::optional<double>& threshold = options().threshold;
  const Tensor real = kernel_;
  const Tensor fixed = stop_gradient(real);
  const Tensor magnitudes = abs(cast(real, promote(real.dtype(), DType::float32)));
  const Tensor scale = mean(magnitudes);
  const Tensor kept = threshold ? magnitudes > *threshold : magnitudes > scale / 2;
  // The straight-through estimator: the second term is 0, but carries the gradient.
  const Tensor ternary = where(kept, sign(fixed), 0) + (real - fixed);
  Tensor product = matmul(cast(input, compute_dtype()), cast(ternary, compute_dtype()));
  if (!threshold) product *= cast(scale, compute_dtype());
  return options().activation(bias_.defined() ? product + bias_ : product);
}

EinsumDense::EinsumDense(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  const Equation equation(options.equation);
  if (options.bias_axes.value_or("").find_first_not_of(equation.output) != std::string::npos) {
    throw ValueError("expected `bias_axes` among \"", equation.output, "\", found \"",
                     *options.bias_axes, '"');
  }
}

void EinsumDense::build(const Shape& input) {
  const Options& o = options();
  const Equation equation(o.equation);
  const LetterSizes sizes(equation, input, o.output_shape);
  Ints kernel_shape;
  Ints input_axes;
  Ints output_axes;
  for (const char letter : equation.kernel) {
    const bool stays = equation.output.find(letter) != std::string_view::npos;
    (stays ? output_axes : input_axes).push_back(std::ssize(kernel_shape));
    kernel_shape.push_back(sizes[letter]);
  }
  kernel_ = add_weight(
      "kernel", Shape(kernel_shape),
      {.initializer = detail::with_fan_axes(o.kernel_initializer, input_axes, output_axes),
       .regularizer = o.kernel_regularizer,
       .constraint = o.kernel_constraint});
  if (o.bias_axes && !o.bias_axes->empty()) {
    Ints shape;
    for (const char letter : equation.output.substr(equation.output.find_first_of(*o.bias_axes))) {
      shape.push_back(o.bias_axes->find(letter) == std::string::npos ? 1 : sizes[letter]);
    }
    const int elided =
        equation.leading ? 0 : input.rank() - static_cast<int>(equation.input.size());
    bias_ = add_weight("bias", Shape(shape) + Shape(Ints::repeat(1, elided)), bias_options(o));
  }
  set_input_spec({.ndim = input.rank()});
}

Tensor EinsumDense::call(const Tensor& input) {
  const Tensor product =
      einsum(options().equation, {cast(input, compute_dtype()), detail::adapted(*this, kernel_)});
  return options().activation(bias_.defined() ? product + bias_ : product);
}

void detail::add_dense_layers(BuiltinLayers& layers) {
  layers.add<Dense>("Dense");
  layers.add<TernaryDense>("TernaryDense");
  layers.add<EinsumDense>("EinsumDense");
}

}  // namespace cornu

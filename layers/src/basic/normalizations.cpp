#include "cornu/layers/normalizations.h"

#include <algorithm>

#include "call/build.h"
#include "core/checks.h"
#include "core/layer_state.h"
#include "core/override.h"
#include "core/trees.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/ops/normalization.h"
#include "cornu/layers/initializers.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(LayerNormalizationOptions, axis, epsilon, center, scale, beta_initializer,
             gamma_initializer, beta_regularizer, gamma_regularizer, beta_constraint,
             gamma_constraint, rms_scaling)
CORNU_FIELDS(GroupNormalizationOptions, groups, axis, epsilon, center, scale, beta_initializer,
             gamma_initializer, beta_regularizer, gamma_regularizer, beta_constraint,
             gamma_constraint)
CORNU_FIELDS(RMSNormalizationOptions, axis, epsilon)
CORNU_FIELDS(UnitNormalizationOptions, axis)
CORNU_FIELDS(SpectralNormalizationOptions, layer, power_iterations)

namespace {

const LayerTraits& normalization_traits() {
  static const LayerTraits traits = {.supports_masking = true, .autocast = false};
  return traits;
}

/// Statistics need more than 16 bits.
Tensor in_statistics_dtype(const Tensor& x, DType weights) {
  return cast(x, promote(promote(x.dtype(), weights), DType::float32));
}

/// `weight` reshaped to `shape`, in the dtype of `like`. An undefined weight stays undefined.
Tensor reshape_weight(const Variable& weight, const Shape& shape, const Tensor& like) {
  return weight.defined() ? cast(reshape(weight, shape), like.dtype()) : Tensor();
}

/// The shape of a weight that spans `axes` of the input, and the spec of the inputs that it fits.
std::pair<Shape, InputSpec> weight_shape_and_spec(Ints axes, const Shape& input) {
  if (Axes(axes).in(input).empty()) throw ValueError("expected at least one `axis`");
  std::ranges::sort(axes);
  Ints sizes;
  InputSpec spec;
  for (const std::int64_t axis : axes) {
    sizes.push_back(detail::known_size(input, axis));
    spec.axes.emplace_back(axis, sizes.back());
  }
  return {Shape(sizes), spec};
}

/// `shape` with 1 for all but `axes`.
Shape only_along(const Ints& axes, const Shape& shape) {
  Shape result(Ints::repeat(1, shape.rank()));
  for (const std::int64_t axis : axes) result = result.with(axis, shape[axis]);
  return result;
}

template <typename Options>
WeightOptions gamma_options(const Options& options) {
  return {.initializer = options.gamma_initializer,
          .autocast = false,
          .regularizer = options.gamma_regularizer,
          .constraint = options.gamma_constraint};
}

template <typename Options>
WeightOptions beta_options(const Options& options) {
  return {.initializer = options.beta_initializer,
          .autocast = false,
          .regularizer = options.beta_regularizer,
          .constraint = options.beta_constraint};
}

}  // namespace

LayerNormalization::LayerNormalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, normalization_traits()) {
  detail::require_non_negative("epsilon", options.epsilon);
}

void LayerNormalization::build(const Shape& input) {
  const auto [shape, spec] = weight_shape_and_spec(options().axis, input);
  set_input_spec(spec);
  if (options().scale || options().rms_scaling) {
    gamma_ = add_weight("gamma", shape, gamma_options(options()));
  }
  if (options().center && !options().rms_scaling) {
    beta_ = add_weight("beta", shape, beta_options(options()));
  }
}

Tensor LayerNormalization::call(const Tensor& input) {
  const Tensor x = in_statistics_dtype(input, dtype());
  const Ints axes = Axes(options().axis).in(x.shape());
  const Shape along = only_along(axes, x.shape());
  const double epsilon = options().epsilon;
  const Tensor gamma = reshape_weight(gamma_, along, x);
  const Tensor y =
      options().rms_scaling
          ? x * rsqrt(var(x, axes, true) + epsilon) * gamma
          : layer_normalization(x, gamma, reshape_weight(beta_, along, x), axes, epsilon);
  return cast(y, compute_dtype());
}

GroupNormalization::GroupNormalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, normalization_traits()) {
  if (options.groups != -1) detail::require_positive("groups", options.groups);
  detail::require_non_negative("epsilon", options.epsilon);
}

void GroupNormalization::build(const Shape& input) {
  const std::int64_t channels = detail::known_size(input, options().axis);
  if (input.axis(options().axis) == 0) throw ValueError("`axis` must not be that of the batch");
  if (channels == 0 || channels % options().groups != 0) {
    throw ShapeError("expected a multiple of ", options().groups,
                     " channels for that many groups, ", "but the input has shape ", input);
  }
  set_input_spec({.ndim = input.rank(), .axes = {{options().axis, channels}}});
  if (options().scale) gamma_ = add_weight("gamma", {channels}, gamma_options(options()));
  if (options().center) beta_ = add_weight("beta", {channels}, beta_options(options()));
}

Tensor GroupNormalization::call(const Tensor& input) {
  const Shape& shape = input.shape();
  const int axis = shape.axis(options().axis);
  const std::int64_t groups = options().groups == -1 ? shape[axis] : options().groups;
  const Shape per_channel = {1, 1, groups, shape[axis] / groups, 1};
  const Shape grouped = {shape[0], shape.slice(1, axis).size(), groups, per_channel[3],
                         shape.slice(axis + 1).size()};
  const Tensor x = reshape(in_statistics_dtype(input, dtype()), grouped);
  const Tensor y =
      layer_normalization(x, reshape_weight(gamma_, per_channel, x),
                          reshape_weight(beta_, per_channel, x), {1, 3, 4}, options().epsilon);
  return cast(reshape(y, shape), compute_dtype());
}

RMSNormalization::RMSNormalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  detail::require_non_negative("epsilon", options.epsilon);
}

void RMSNormalization::build(const Shape& input) {
  const auto [shape, spec] = weight_shape_and_spec(options().axis, input);
  set_input_spec(spec);
  scale_ = add_weight("scale", shape, {.initializer = "ones"});
}

Tensor RMSNormalization::call(const Tensor& input) {
  const Tensor x = in_statistics_dtype(input, dtype());
  const Tensor scale = reshape_weight(scale_, only_along(options().axis, x.shape()), x);
  return cast(rms_normalization(x, scale, options().axis, options().epsilon), compute_dtype());
}

UnitNormalization::UnitNormalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {}

Tensor UnitNormalization::call(const Tensor& input) {
  return cast(normalize(in_statistics_dtype(input, dtype()), options().axis, 2, 1e-12),
              compute_dtype());
}

SpectralNormalization::SpectralNormalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  if (!options.layer) throw ValueError("SpectralNormalization needs a `layer` to wrap");
  detail::require_positive("power_iterations", options.power_iterations);
  layer_ = add("layer", options.layer);
}

Config SpectralNormalization::get_config() const {
  return Layer::get_config().set("layer", to_config(layer_));
}

std::vector<TrackedVariable> SpectralNormalization::tracked_variables() const {
  std::vector<TrackedVariable> variables = Layer::tracked_variables();
  if (kernel_.defined()) variables.insert(variables.begin(), {"kernel", kernel_});
  return variables;
}

void SpectralNormalization::build(const Tree& inputs) {
  detail::LayerState& inner = detail::LayerState::of(*layer_);
  detail::build_layer(*layer_, inputs);
  const auto kernel = std::ranges::find_if(inner.variables, [](const auto& owned) {
    return owned.name == "kernel" || owned.name == "embeddings";
  });
  if (kernel == inner.variables.end()) {
    throw ValueError("expected a layer with a weight \"kernel\" or \"embeddings\", but ",
                     layer_->class_name(), " has neither");
  }
  kernel_ = kernel->variable;
  vector_u_ = add_weight("vector_u", {1, kernel_.shape()[-1]},
                         {.initializer = initializers::TruncatedNormal{.stddev = 0.02},
                          .dtype = kernel_.dtype(),
                          .trainable = false});
}

void SpectralNormalization::normalize_kernel() {
  const detail::Override no_autocast(detail::TraceContext::current().autocast, std::nullopt);
  const Tensor kernel = stop_gradient(kernel_);
  const Tensor matrix = reshape(kernel, {-1, kernel.dim(-1)});
  Tensor u = vector_u_;
  Tensor image;
  for (int step = 0; step < options().power_iterations; ++step) {
    image = matmul(normalize(matmul(u, matrix, {.transpose_b = true})), matrix);
    u = normalize(image);
  }
  const Tensor is_nonzero = any(kernel);
  vector_u_.assign(where(is_nonzero, u, vector_u_));
  kernel_.assign(where(is_nonzero, kernel / sum(image * u), kernel));
}

Tensor SpectralNormalization::call(const Tensor& input) {
  if (training()) normalize_kernel();
  return layer_(input);
}

void detail::add_normalization_layers(BuiltinLayers& layers) {
  layers.add<LayerNormalization>("LayerNormalization");
  layers.add<GroupNormalization>("GroupNormalization");
  layers.add<RMSNormalization>("RMSNormalization");
  layers.add<UnitNormalization>("UnitNormalization");
  layers.add<SpectralNormalization>("SpectralNormalization");
}

}  // namespace cornu

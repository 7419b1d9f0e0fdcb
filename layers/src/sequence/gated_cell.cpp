#include <optional>

#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "sequence/cells.h"

namespace cornu {
namespace {

using detail::CellKind;
using detail::GatedCellSettings;

/// The name of `activation`, if the fused recurrence op supports it.
std::optional<std::string> fused_name(const ActivationFunction& activation) {
  try {
    const Config config = activation.get_config();
    if (config.is_string() && detail::is_fused_activation(config.string())) return config.string();
    return std::nullopt;
  } catch (const UnsupportedError&) {
    return std::nullopt;  // A bare callable has no name.
  }
}

/// Whether `rate` drops anything. In Keras, a rate of 1 turns dropout off.
bool is_dropout_on(double rate) { return rate > 0 && rate < 1; }

Initializer with_unit_forget_bias(Initializer rest) {
  return [rest = std::move(rest)](const Shape& shape, DType dtype) {
    const std::int64_t units = shape[0] / 4;
    return concatenate({rest({units}, dtype), ones({units}, dtype), rest({2 * units}, dtype)});
  };
}

/// The product of the kernel with each step of `x`, which is (batch, steps, ...).
Tensor input_product(const GatedCellSettings& s, const Tensor& x, const Tensor& kernel) {
  if (s.spatial_rank() == 0) return matmul(x, kernel);
  const Tensor images = reshape(x, x.shape().slice(1).with(0, x.dim(0) * x.dim(1)));
  const Tensor result = conv(images, kernel, s.convolution);
  return reshape(result, x.shape().slice(0, 2) + result.shape().slice(1));
}

}  // namespace

GatedCell::GatedCell(const GatedCellSettings& settings, const LayerOptions& common)
    : RNNCell(common),
      settings_(std::make_shared<GatedCellSettings>(settings)),
      seeds_(add_seed_generator(settings.seed)) {
  detail::require_positive("units", settings.units);
  detail::require_fraction("dropout", settings.dropout);
  detail::require_fraction("recurrent_dropout", settings.recurrent_dropout);
  if (settings.units > INT32_MAX) throw ValueError("`units` is too large: ", settings.units, ".");
}

Tree GatedCell::get_initial_state(const Shape& input) const {
  const GatedCellSettings& s = *settings_;
  if (input.rank() != s.spatial_rank() + 2) {
    throw ShapeError("expected steps with ndim=", s.spatial_rank() + 2,
                     ", and so sequences with one more, but a step has shape ", input, ".");
  }
  Shape shape = input.with(s.channels_first ? 1 : -1, s.units);
  for (int i = 0; i < s.spatial_rank(); ++i) {
    const int axis = i + (s.channels_first ? 2 : 1);
    const std::int64_t overhang = s.convolution.padding == "same"
                                      ? 0
                                      : (s.kernel_size[i] - 1) * s.convolution.dilation_rate[i];
    if (input[axis] <= overhang) {
      throw ShapeError("a window of ", s.kernel_size, " does not fit steps of shape ", input,
                       ". Use padding \"same\", or a smaller kernel.");
    }
    shape = shape.with(axis, (input[axis] - overhang - 1) / s.convolution.strides[i] + 1);
  }
  const Tensor state = zeros(shape, compute_dtype());
  return std::vector<Tensor>(s.kind == CellKind::lstm ? 2 : 1, state);
}

void GatedCell::build(const Shape& input) {
  const GatedCellSettings& s = *settings_;
  const std::int64_t features = detail::known_size(input, s.channels_first ? 1 : -1);
  const std::int64_t columns = detail::gate_count(s.kind) * s.units;
  const Shape window(s.kernel_size);
  kernel_ = add_weight("kernel", window + Shape{features, columns},
                       {.initializer = s.kernel_initializer,
                        .regularizer = s.kernel_regularizer,
                        .constraint = s.kernel_constraint});
  recurrent_kernel_ = add_weight("recurrent_kernel", window + Shape{s.units, columns},
                                 {.initializer = s.recurrent_initializer,
                                  .regularizer = s.recurrent_regularizer,
                                  .constraint = s.recurrent_constraint});
  if (!s.use_bias) return;
  bias_ =
      add_weight("bias", s.kind == CellKind::gru_reset_after ? Shape{2, columns} : Shape{columns},
                 {.initializer = s.unit_forget_bias ? with_unit_forget_bias(s.bias_initializer)
                                                    : s.bias_initializer,
                  .regularizer = s.bias_regularizer,
                  .constraint = s.bias_constraint});
}

Tensor GatedCell::dropout_factors(const Shape& shape, double rate) const {
  return random::dropout(ones(shape, compute_dtype()), rate, {}, seeds_);
}

// Applies dropout to `sequences`, which have their channels last. It multiplies them by the kernel
// only where the fused op cannot: for convolutions, and for a dropout mask for each gate.
detail::CellInputs GatedCell::inputs_of(const Tensor& sequences) const {
  const GatedCellSettings& s = *settings_;
  const Tensor kernel = cast(kernel_, compute_dtype());
  if (sequences.dim(-1) != kernel.dim(-2)) {
    throw ShapeError("built for ", kernel.dim(-2), " features, but the input has ",
                     sequences.dim(-1), ".");
  }
  Tensor bias = s.use_bias ? cast(bias_, compute_dtype()) : Tensor();
  if (s.use_bias && bias.rank() == 2) bias = bias[0];
  const bool has_dropout = training() && is_dropout_on(s.dropout);
  const auto dropped = [&] {
    if (!has_dropout) return sequences;
    return sequences * dropout_factors(sequences.shape().with(1, 1), s.dropout);
  };
  // In these cases Keras draws a dropout mask for each gate, and otherwise one for all.
  const bool by_gate = has_dropout && (s.recurrent_dropout > 0 || s.spatial_rank() > 0);
  if (!by_gate && s.spatial_rank() == 0) return {dropped(), kernel, bias};
  std::vector<Tensor> parts = split(kernel, by_gate ? detail::gate_count(s.kind) : 1, -1);
  for (Tensor& part : parts) part = input_product(s, dropped(), part);
  return {concatenate(parts, -1), {}, bias};
}

CellResult GatedCell::step(const Tensor& input, const Tree& states) {
  return run(expand_dims(input, 1), states, {});
}

CellResult GatedCell::run(const Tensor& sequences, const Tree& states, const detail::CellRun& how) {
  const GatedCellSettings& s = *settings_;
  // The channels stand just before the spatial axes, whether or not there is a time axis.
  const int channels = s.channels_first ? -1 - s.spatial_rank() : -1;
  const auto inward = [&](const Tensor& x) { return moveaxis(x, channels, -1); };
  const auto outward = [&](const Tensor& x) { return moveaxis(x, -1, channels); };
  const detail::CellInputs inputs = inputs_of(inward(cast(sequences, compute_dtype())));
  const std::vector<Tensor> initial = states.map(inward).flatten();

  detail::CellWeights weights{s.kind, cast(recurrent_kernel_, compute_dtype())};
  if (s.kind == CellKind::gru_reset_after) {
    weights.bias = s.use_bias ? cast(bias_, compute_dtype())[1]
                              : zeros({weights.kernel.dim(-1)}, compute_dtype());
  }
  if (training() && is_dropout_on(s.recurrent_dropout)) {
    std::vector<Tensor> factors(detail::gate_count(s.kind));
    for (Tensor& factor : factors)
      factor = dropout_factors(initial[0].shape(), s.recurrent_dropout);
    weights.dropout = stack(factors);
  }

  const std::optional<std::string> activation = fused_name(s.activation);
  const std::optional<std::string> gate_activation = fused_name(s.recurrent_activation);
  if (s.spatial_rank() == 0 && activation && gate_activation) {
    const detail::RnnResult result = detail::fused_rnn(
        weights, inputs, initial,
        {*activation, *gate_activation, how.mask, how.reverse, how.return_sequences});
    return {how.return_sequences ? result.sequence : result.states[0], result.states};
  }

  const detail::CellFunctions functions{
      s.activation, s.recurrent_activation, [&](const Tensor& h, const Tensor& kernel) {
        return s.spatial_rank() == 0 ? matmul(h, kernel) : conv(h, kernel, {.padding = "same"});
      }};
  const auto plain_step = [&](const Tensor& x, const Tree& current) {
    const detail::CellStep next = detail::step_cell(weights, functions, x, current.flatten());
    return CellResult{next.states[0], next.states};
  };
  const CellResult result = detail::scan_steps(plain_step, inputs.projected(), initial, how);
  return {outward(result.output), result.states.map(outward)};
}

}  // namespace cornu

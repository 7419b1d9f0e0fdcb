#include "cornu/layers/recurrent.h"

#include <algorithm>

#include "core/checks.h"
#include "sequence/cells.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(SimpleRNNCellOptions, units, activation, use_bias, kernel_initializer,
             recurrent_initializer, bias_initializer, kernel_regularizer, recurrent_regularizer,
             bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint, dropout,
             recurrent_dropout, seed)
CORNU_FIELDS(LSTMCellOptions, units, activation, recurrent_activation, use_bias, kernel_initializer,
             recurrent_initializer, bias_initializer, unit_forget_bias, kernel_regularizer,
             recurrent_regularizer, bias_regularizer, kernel_constraint, recurrent_constraint,
             bias_constraint, dropout, recurrent_dropout, seed)
CORNU_FIELDS(GRUCellOptions, units, activation, recurrent_activation, use_bias, kernel_initializer,
             recurrent_initializer, bias_initializer, kernel_regularizer, recurrent_regularizer,
             bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint, dropout,
             recurrent_dropout, reset_after, seed)
CORNU_FIELDS(SimpleRNNOptions, units, activation, use_bias, kernel_initializer,
             recurrent_initializer, bias_initializer, kernel_regularizer, recurrent_regularizer,
             bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint, dropout,
             recurrent_dropout, return_sequences, return_state, go_backwards, stateful, unroll,
             seed, zero_output_for_mask)
CORNU_FIELDS(LSTMOptions, units, activation, recurrent_activation, use_bias, kernel_initializer,
             recurrent_initializer, bias_initializer, unit_forget_bias, kernel_regularizer,
             recurrent_regularizer, bias_regularizer, kernel_constraint, recurrent_constraint,
             bias_constraint, dropout, recurrent_dropout, seed, return_sequences, return_state,
             go_backwards, stateful, unroll, zero_output_for_mask)
CORNU_FIELDS(GRUOptions, units, activation, recurrent_activation, use_bias, kernel_initializer,
             recurrent_initializer, bias_initializer, kernel_regularizer, recurrent_regularizer,
             bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint, dropout,
             recurrent_dropout, seed, return_sequences, return_state, go_backwards, stateful,
             unroll, reset_after, zero_output_for_mask)
CORNU_FIELDS(ConvLSTMOptions, filters, kernel_size, strides, padding, data_format, dilation_rate,
             activation, recurrent_activation, use_bias, kernel_initializer, recurrent_initializer,
             bias_initializer, unit_forget_bias, kernel_regularizer, recurrent_regularizer,
             bias_regularizer, kernel_constraint, recurrent_constraint, bias_constraint, dropout,
             recurrent_dropout, seed, return_sequences, return_state, go_backwards, stateful,
             unroll, zero_output_for_mask)

namespace {

using detail::CellKind;
using detail::GatedCellSettings;

/// Copies the fields that describe a cell, as far as `To` and `From` both have them.
template <typename To, typename From>
To cell_fields(const From& from) {
  To to;
  if constexpr (requires { from.units; }) to.units = from.units;
  if constexpr (requires { from.recurrent_activation; }) {
    to.recurrent_activation = from.recurrent_activation;
  }
  if constexpr (requires { from.unit_forget_bias; }) to.unit_forget_bias = from.unit_forget_bias;
  if constexpr (requires { to.reset_after = from.reset_after; }) to.reset_after = from.reset_after;
  to.activation = from.activation;
  to.use_bias = from.use_bias;
  to.kernel_initializer = from.kernel_initializer;
  to.recurrent_initializer = from.recurrent_initializer;
  to.bias_initializer = from.bias_initializer;
  to.kernel_regularizer = from.kernel_regularizer;
  to.recurrent_regularizer = from.recurrent_regularizer;
  to.bias_regularizer = from.bias_regularizer;
  to.kernel_constraint = from.kernel_constraint;
  to.recurrent_constraint = from.recurrent_constraint;
  to.bias_constraint = from.bias_constraint;
  to.dropout = from.dropout;
  to.recurrent_dropout = from.recurrent_dropout;
  to.seed = from.seed;
  return to;
}

template <typename Options>
GatedCellSettings cell_settings(CellKind kind, const Options& options) {
  auto settings = cell_fields<GatedCellSettings>(options);
  settings.kind = kind;
  settings.unit_forget_bias &= kind == CellKind::lstm;
  return settings;
}

template <typename Options>
RNNOptions rnn_options(Ref<RNNCell> cell, const Options& o) {
  return {std::move(cell), o.return_sequences, o.return_state,        o.go_backwards,
          o.stateful,      o.unroll,           o.zero_output_for_mask};
}

class ConvLSTMCell : public GatedCell {
 public:
  ConvLSTMCell(const GatedCellSettings& settings, const LayerOptions& common)
      : GatedCell(settings, common) {}
};

template <typename T>
Ref<Layer> read_recurrent(ConfigReader& config, const LayerOptions& common) {
  config.ignore({"implementation", "use_cudnn"});
  return detail::read_layer<T>(config, common);
}

}  // namespace

SimpleRNNCell::SimpleRNNCell(const Options& options, const LayerOptions& common)
    : GatedCell(cell_settings(CellKind::simple, options), common), options_(options) {}

LSTMCell::LSTMCell(const Options& options, const LayerOptions& common)
    : GatedCell(cell_settings(CellKind::lstm, options), common), options_(options) {}

GRUCell::GRUCell(const Options& options, const LayerOptions& common)
    : GatedCell(cell_settings(
                    options.reset_after ? CellKind::gru_reset_after : CellKind::gru_reset_before,
                    options),
                common),
      options_(options) {}

SimpleRNN::SimpleRNN(const Options& options, const LayerOptions& common)
    : RNN(common), options_(options) {
  drive(rnn_options(add<SimpleRNNCell>("cell", cell_fields<SimpleRNNCellOptions>(options),
                                       {.name = "simple_rnn_cell"}),
                    options));
}

LSTM::LSTM(const Options& options, const LayerOptions& common) : RNN(common), options_(options) {
  drive(rnn_options(
      add<LSTMCell>("cell", cell_fields<LSTMCellOptions>(options), {.name = "lstm_cell"}),
      options));
}

GRU::GRU(const Options& options, const LayerOptions& common) : RNN(common), options_(options) {
  drive(rnn_options(
      add<GRUCell>("cell", cell_fields<GRUCellOptions>(options), {.name = "gru_cell"}), options));
}

ConvLSTM::ConvLSTM(int rank, const Options& options, const LayerOptions& common)
    : RNN(common), options_(options) {
  detail::require_positive("filters", options.filters);
  detail::require_one_of("padding", options.padding, {"valid", "same"});
  options_.kernel_size = detail::per_axis("kernel_size", options.kernel_size, rank);
  options_.strides = detail::per_axis("strides", options.strides, rank);
  options_.dilation_rate = detail::per_axis("dilation_rate", options.dilation_rate, rank);
  if (std::ranges::max(options_.strides) > 1 && std::ranges::max(options_.dilation_rate) > 1) {
    throw ValueError("`strides` and `dilation_rate` cannot both be above 1");
  }
  GatedCellSettings settings = cell_settings(CellKind::lstm, options);
  settings.units = options.filters;
  settings.kernel_size = options_.kernel_size;
  settings.convolution = {options_.strides, options.padding, options_.dilation_rate};
  settings.channels_first = detail::is_channels_first(options.data_format);
  drive(rnn_options(add<ConvLSTMCell>("cell", settings, LayerOptions{.name = "conv_lstm_cell"}),
                    options));
}

void detail::add_recurrent_layers(BuiltinLayers& layers) {
  layers.add<SimpleRNNCell>("SimpleRNNCell", read_recurrent<SimpleRNNCell>);
  layers.add<LSTMCell>("LSTMCell", read_recurrent<LSTMCell>);
  layers.add<GRUCell>("GRUCell", read_recurrent<GRUCell>);
  layers.add<SimpleRNN>("SimpleRNN", read_recurrent<SimpleRNN>);
  layers.add<LSTM>("LSTM", read_recurrent<LSTM>);
  layers.add<GRU>("GRU", read_recurrent<GRU>);
  layers.add<ConvLSTM1D>("ConvLSTM1D", read_recurrent<ConvLSTM1D>);
  layers.add<ConvLSTM2D>("ConvLSTM2D", read_recurrent<ConvLSTM2D>);
  layers.add<ConvLSTM3D>("ConvLSTM3D", read_recurrent<ConvLSTM3D>);
}

}  // namespace cornu

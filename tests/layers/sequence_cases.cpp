#include "layers/standard_checks.h"

namespace cornu::testing {
namespace {

const CaseInput kSteps{{2, 4, 3}};
const CaseInput kMoreSteps{{2, 5, 3}};
const CaseInput kFrames{{2, 3, 4, 5, 2}};
const CaseInput kIds{{2, 5}, DType::int32, 0, 6};

std::string object(const std::string& class_name, const std::string& config) {
  return "{'class_name': '" + class_name + "', 'config': {" + config + "}}";
}

}  // namespace

LayerCases sequence_cases() {
  const std::string stack = "'cells': [" + object("LSTMCell", "'units': 3") + ", " +
                            object("GRUCell", "'units': 2, 'activation': 'softsign'") + ", " +
                            object("SimpleRNNCell", "'units': 2") + "]";
  return {
      {"Embedding", "{'input_dim': 6, 'output_dim': 3, 'mask_zero': true}", {kIds}},
      {"SimpleRNN", "{'units': 3, 'return_sequences': true, 'go_backwards': true}", {kSteps}},
      {"LSTM", "{'units': 3, 'return_state': true, 'dropout': 0.3}", {kSteps}},
      {"LSTM", "{'units': 2, 'dropout': 0.3, 'recurrent_dropout': 0.3, 'seed': 1}", {kSteps}},
      {"LSTM", "{'units': 2, 'activation': 'softsign', 'use_bias': false}", {kSteps}},
      {"GRU", "{'units': 3, 'return_sequences': true}", {kSteps}},
      {"GRU", "{'units': 2, 'reset_after': false, 'recurrent_dropout': 0.3}", {kSteps}},
      {"RNN", "{'cell': " + object("StackedRNNCells", stack) + ", 'return_state': true}", {kSteps}},
      {"ConvLSTM1D", "{'filters': 2, 'kernel_size': 2, 'strides': 2}", {{{2, 3, 5, 2}}}},
      {"ConvLSTM2D",
       "{'filters': 2, 'kernel_size': [3, 2], 'padding': 'same', 'data_format': 'channels_first', "
       "'return_sequences': true, 'dropout': 0.2, 'recurrent_dropout': 0.2}",
       {kFrames}},
      {"ConvLSTM3D", "{'filters': 1, 'kernel_size': 2}", {{{1, 2, 3, 3, 2, 2}}}},
      {"Bidirectional",
       "{'layer': " + object("GRU", "'units': 2, 'return_sequences': true") + "}",
       {kSteps}},
      {"Bidirectional",
       "{'merge_mode': null, 'layer': " +
           object("RNN", "'return_state': true, 'cell': " + object("LSTMCell", "'units': 2")) + "}",
       {kSteps}},
      {"TimeDistributed",
       "{'layer': " + object("Conv2D", "'filters': 2, 'kernel_size': 2") + "}",
       {kFrames}},
      {"TimeDistributed", "{'layer': " + object("BatchNormalization", "") + "}", {{{6, 3, 2}}}},
      {"Attention", "{'use_scale': true, 'dropout': 0.2}", {kSteps, kMoreSteps}},
      {"Attention", "{'use_scale': true, 'score_mode': 'concat'}", {kSteps, kMoreSteps}},
      {"AdditiveAttention", "{'dropout': 0.2}", {kSteps, kMoreSteps, kMoreSteps}},
      {"MultiHeadAttention",
       "{'num_heads': 2, 'key_dim': 3, 'value_dim': 2, 'output_shape': [2, 2], 'dropout': 0.2}",
       {kSteps, kMoreSteps}},
      {"MultiHeadAttention",
       "{'num_heads': 2, 'key_dim': 2, 'attention_axes': [2], 'use_gate': true}",
       {{{2, 3, 4, 2}}, {{2, 3, 5, 3}}}},
      {"GroupQueryAttention",
       "{'head_dim': 2, 'num_query_heads': 4, 'num_key_value_heads': 2, 'sliding_window': 2}",
       {kSteps, kMoreSteps, kMoreSteps}},
  };
}

}  // namespace cornu::testing

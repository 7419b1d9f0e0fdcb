#include "layers/standard_checks.h"

namespace cornu::testing {
namespace {

const CaseInput kRows{{3, 4}};
const CaseInput kSteps{{2, 5, 4}};
const CaseInput kImages{{2, 6, 5, 4}};
const CaseInput kVolumes{{2, 4, 5, 3, 2}};

}  // namespace

LayerCases core_cases() {
  return {
      {"Dense", "{'units': 5, 'activation': 'tanh'}", {kRows}},
      {"Dense", "{'units': 2, 'use_bias': false, 'kernel_regularizer': 'l2'}", {kImages}},
      {"Dense", "{'units': 5, 'lora_rank': 2, 'lora_alpha': 3}", {kRows}},
      {"ReversibleEmbedding",
       "{'input_dim': 6, 'output_dim': 3, 'tie_weights': false}",
       {{{3, 4}, DType::int32, 0, 6}}},
      // No gradient flows through the corrections, so only constant ones match finite differences.
      {"BatchNormalization",
       "{'renorm': true, 'renorm_clipping': {'rmin': 2, 'rmax': 2, 'dmax': 0}}",
       {kSteps}},
      {"LayerScale", "{'init_values': 0.5, 'projection_dim': 4}", {kSteps}},
      {"StochasticDepth", "{'drop_path_rate': 0.3}", {kSteps}},
      {"CustomScaleLayer", "{'scale': 0.2}", {kSteps, kSteps}},
      {"TernaryDense", "{'units': 5, 'activation': 'tanh'}", {kRows}, "kernel"},
      {"TernaryDense", "{'units': 2, 'threshold': 0.2}", {kSteps}, "kernel"},
      {"EinsumDense",
       "{'equation': 'abc,cde->abde', 'output_shape': [null, 2, 3], 'bias_axes': 'd'}",
       {kSteps}},
      {"EinsumDense",
       "{'equation': '...x,xy->...y', 'output_shape': [3], 'bias_axes': 'y'}",
       {kImages}},
      {"EinsumDense",
       "{'equation': 'ab...,bc->ac...', 'output_shape': [3], 'bias_axes': 'c'}",
       {kImages}},
      {"Activation", "{'activation': 'gelu'}", {kRows}},
      {"ReLU", "{'max_value': 1.5, 'negative_slope': 0.1, 'threshold': 0.3}", {kSteps}},
      {"LeakyReLU", "{}", {kRows}},
      {"PReLU", "{'shared_axes': [1, 2]}", {kImages}},
      {"ELU", "{'alpha': 0.5}", {kRows}},
      {"Softmax", "{'axis': 1}", {kSteps}},
      {"Softmax", "{'axis': [1, 2]}", {kSteps}},
      {"Dropout", "{'rate': 0.4, 'noise_shape': [null, 1, 4]}", {kSteps}},
      {"AlphaDropout", "{'rate': 0.2}", {kSteps}},
      {"SpatialDropout1D", "{'rate': 0.4}", {kSteps}},
      {"SpatialDropout2D", "{'rate': 0.4, 'data_format': 'channels_first'}", {kImages}},
      {"SpatialDropout3D", "{'rate': 0.4, 'seed': 3}", {kVolumes}},
      {"GaussianDropout", "{'rate': 0.3}", {kRows}},
      {"GaussianNoise", "{'stddev': 0.3}", {kRows}},
      {"Identity", "{}", {kRows, kSteps}},
      {"Flatten", "{'data_format': 'channels_first'}", {kImages}},
      {"Rescaling", "{'scale': [1, 2, 3, 4], 'offset': -1}", {kImages}},
      {"Rescaling", "{'scale': 0.004}", {{{2, 3}, DType::uint8, 0, 255}}},
      {"Masking", "{}", {kSteps}},
      {"ActivityRegularization", "{'l1': 0.1}", {kRows}},
      {"BatchNormalization", "{}", {kImages}},
      {"BatchNormalization", "{'axis': 1, 'center': false, 'scale': false}", {kSteps}},
      {"Add", "{}", {kRows, kRows, kRows}},
      {"Subtract", "{}", {kSteps, {{2, 4}}}},
      {"Multiply", "{}", {kSteps, {{2, 1, 4}}}},
      {"Average", "{}", {kRows, kRows, kRows}},
      {"Maximum", "{}", {kRows, kRows}},
      {"Minimum", "{}", {kRows, kRows}},
      {"Concatenate", "{'axis': 1}", {kSteps, {{2, 3, 4}}}},
      {"Dot", "{'axes': -1, 'normalize': true}", {kRows, kRows}},
      {"Dot", "{'axes': [1, 2]}", {kSteps, kImages}},
      {"Sequential",
       "{'layers': [{'class_name': 'Dense', 'config': {'units': 3}},"
       "            {'class_name': 'BatchNormalization', 'config': {}}]}",
       {kRows}},
      {"Functional",
       "{'layers': [{'class_name': 'InputLayer', 'config': {'name': 'x', 'batch_shape': [null, 4], "
       "'dtype': 'float64'}},"
       "  {'class_name': 'Dense', 'config': {'name': 'd', 'units': 3}, 'inbound_nodes': [{'args':"
       "    [{'class_name': '__keras_tensor__', 'config': {'keras_history': ['x', 0, 0]}}]}]}],"
       " 'input_layers': ['x', 0, 0], 'output_layers': ['d', 0, 0]}",
       {kRows}},
  };
}

LayerCases spatial_cases() {
  LayerCases cases = {
      {"Conv1D",
       "{'filters': 3, 'kernel_size': 2, 'padding': 'causal', 'dilation_rate': 2}",
       {kSteps}},
      {"Conv2D",
       "{'filters': 6, 'kernel_size': [3, 2], 'strides': 2, 'padding': 'same', 'groups': 2}",
       {kImages}},
      {"Conv2D",
       "{'filters': 3, 'kernel_size': 3, 'data_format': 'channels_first', 'activation': 'softmax'}",
       {kImages}},
      {"Conv3D", "{'filters': 2, 'kernel_size': 2, 'use_bias': false}", {kVolumes}},
      {"Conv1DTranspose", "{'filters': 3, 'kernel_size': 3, 'strides': 2}", {kSteps}},
      {"Conv2DTranspose",
       "{'filters': 2, 'kernel_size': 3, 'strides': 2, 'padding': 'same', 'output_padding': 0}",
       {kImages}},
      {"Conv3DTranspose", "{'filters': 2, 'kernel_size': 2, 'dilation_rate': 2}", {kVolumes}},
      {"DepthwiseConv1D", "{'kernel_size': 3, 'depth_multiplier': 2}", {kSteps}},
      {"DepthwiseConv2D", "{'kernel_size': 3, 'strides': 2, 'padding': 'same'}", {kImages}},
      {"SeparableConv1D", "{'filters': 3, 'kernel_size': 2, 'depth_multiplier': 2}", {kSteps}},
      {"SeparableConv2D", "{'filters': 3, 'kernel_size': 2, 'activation': 'elu'}", {kImages}},
  };
  for (const CaseInput& in : {kSteps, kImages, kVolumes}) {
    for (const std::string kind : {"Max", "Average"}) {
      const std::string name = kind + "Pooling" + std::to_string(in.shape.rank() - 2) + "D";
      cases.push_back({name, "{'pool_size': 3, 'strides': 2, 'padding': 'same'}", {in}});
      cases.push_back({"Global" + name, "{'data_format': 'channels_first'}", {in}});
      cases.push_back({"Adaptive" + name, "{'output_size': 2}", {in}});
    }
  }
  return cases;
}

}  // namespace cornu::testing

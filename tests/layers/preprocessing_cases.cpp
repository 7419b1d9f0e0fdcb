#include "layers/standard_checks.h"

namespace cornu::testing {

LayerCases preprocessing_cases() {
  const CaseInput kSteps{{2, 5, 4}};
  const CaseInput kImages{{2, 6, 5, 3}, DType::float32, 20, 235};
  const CaseInput kVolumes{{2, 4, 5, 3, 2}};
  const CaseInput kIds{{3, 4}, DType::int32, 0, 6};
  return {
      {"LayerNormalization", "{}", {kSteps}},
      {"LayerNormalization", "{'axis': [1, 3], 'center': false}", {kImages}},
      {"LayerNormalization", "{'axis': [-2, -1], 'scale': false}", {kImages}},
      {"LayerNormalization", "{'rms_scaling': true}", {kSteps}},
      {"GroupNormalization", "{'groups': 2}", {kSteps}},
      {"GroupNormalization", "{'groups': -1, 'axis': 1}", {kImages}},
      {"RMSNormalization", "{'axis': 1}", {kSteps}},
      {"UnitNormalization", "{'axis': [1, 2]}", {kSteps}},
      // Frozen, because a call rewrites the kernel, and no gradient flows through that.
      {"SpectralNormalization",
       "{'layer': {'class_name': 'Dense', 'config': {'units': 3, 'trainable': false}}, "
       "'power_iterations': 2}",
       {kSteps}},
      {"Reshape", "{'target_shape': [2, -1]}", {kSteps}},
      {"Permute", "{'dims': [3, 1, 2]}", {kImages}},
      {"RepeatVector", "{'n': 3}", {{{2, 4}}}},
      {"Cropping1D", "{'cropping': [1, 2]}", {kSteps}},
      {"Cropping2D", "{'cropping': [[0, 1], [1, 0]], 'data_format': 'channels_first'}", {kImages}},
      {"Cropping3D", "{}", {kVolumes}},
      {"ZeroPadding1D", "{'padding': 2}", {kSteps}},
      {"ZeroPadding2D", "{'padding': [1, 2]}", {kImages}},
      {"ZeroPadding3D", "{}", {kVolumes}},
      {"UpSampling1D", "{}", {kSteps}},
      {"UpSampling2D", "{'size': [2, 3], 'data_format': 'channels_first'}", {kImages}},
      {"UpSampling2D", "{'interpolation': 'bilinear'}", {kImages}},
      {"UpSampling3D", "{'size': [1, 2, 2]}", {kVolumes}},
      {"Normalization", "{}", {kSteps}},
      {"Normalization", "{'mean': [1, 2, 3], 'variance': [4, 2, 1]}", {kImages}},
      {"CategoryEncoding", "{'num_tokens': 6}", {kIds}},
      {"Discretization", "{'bin_boundaries': [-1, 0.5], 'output_mode': 'one_hot'}", {kSteps}},
      {"IntegerLookup", "{'vocabulary': [4, 1], 'mask_token': 0}", {kIds}},
      {"Resizing", "{'height': 4, 'width': 7, 'interpolation': 'bicubic'}", {kImages}},
      {"CenterCrop", "{'height': 3, 'width': 2}", {kImages}},
      {"Pipeline",
       "{'layers': [{'class_name': 'RandomFlip', 'config': {'name': 'flip'}}, "
       "{'class_name': 'Normalization', 'config': {'name': 'scale'}}]}",
       {kImages}},
      {"RandomFlip", "{}", {kImages}},
      {"RandomRotation", "{'factor': 0.2}", {kImages}},
      {"RandomTranslation",
       "{'height_factor': 0.3, 'width_factor': 0.2, 'fill_mode': 'wrap'}",
       {kImages}},
      {"RandomZoom", "{'height_factor': [0.1, 0.5], 'fill_mode': 'constant'}", {kImages}},
      {"RandomShear", "{'x_factor': 0.3, 'y_factor': 0.2, 'interpolation': 'nearest'}", {kImages}},
      {"RandomCrop", "{'height': 6, 'width': 5}", {kImages}},
      {"RandomErasing", "{'factor': [1, 1]}", {kImages}},
      {"RandomBrightness", "{'factor': 0.2}", {kImages}},
      {"RandomContrast", "{'factor': 0.5, 'data_format': 'channels_first'}", {kImages}},
      {"RandomSaturation", "{'factor': [0.2, 0.7]}", {kImages}},
      {"RandomHue", "{'factor': 0.5}", {kImages}},
      {"RandomColorJitter",
       "{'brightness_factor': 0.1, 'contrast_factor': 0.2, 'hue_factor': 0.3}",
       {kImages}},
      {"RandomColorDegeneration", "{'factor': 0.5}", {kImages}},
      {"RandomGrayscale", "{'factor': 0.9}", {kImages}},
      {"RandomInvert", "{'factor': [0.8, 1]}", {kImages}},
      {"RandomPosterization", "{'factor': [2, 6]}", {kImages}},
      {"RandomSharpness", "{'factor': 1}", {kImages}},
      {"Solarization", "{'addition_factor': 0.1, 'threshold_factor': 0.8}", {kImages}},
      {"AutoContrast", "{}", {kImages}},
  };
}

}  // namespace cornu::testing

#pragma once

// Names that the reader and the writer of model files share.

namespace cornu::detail::saving {

/// @name The members of a `.keras` archive
/// @{
inline constexpr const char* kMetadataMember = "metadata.json";
inline constexpr const char* kConfigMember = "config.json";
inline constexpr const char* kWeightsMember = "model.weights.h5";
inline constexpr const char* kProgramsMember = "cornu_programs.json";
/// @}

/// What Keras 2.12 to 2.14 call a model's list of layers in the paths of weights and assets.
inline constexpr const char* kOldLayersName = "_layer_checkpoint_dependencies";

/// @name What cornu adds: attributes of an HDF5 file's root, and keys in an archive's metadata
/// @{
inline constexpr const char* kVersionKey = "cornu_format_version";
inline constexpr const char* kUserMetadataKey = "cornu_metadata";
/// An attribute only, which is "keras" if the weights came from a file that Keras wrote.
inline constexpr const char* kOriginKey = "cornu_origin";
/// @}

/// Where in its group a lookup keeps its weights for "tf_idf".
inline constexpr const char* kIdfWeightsName = "vars/idf_weights";

}  // namespace cornu::detail::saving

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "cornu/framework/config.h"

namespace cornu::detail::saving {

/// Which branch of Keras a release belongs to. Keras forked in 2017, and for some years both
/// branches used the same version numbers.
enum class Lineage : std::uint8_t {
  keras,     ///< The package `keras`; and from version 2.4 all, `tf_keras` included.
  tf_keras,  ///< `tf.keras` before that, which here goes by the version of its TensorFlow.
};

/// Major, minor and patch.
using Version = std::array<int, 3>;

/// A release of Keras.
struct Release {
  Lineage lineage = Lineage::keras;
  Version version = {};

  bool is_keras3() const { return version[0] >= 3; }
  bool operator==(const Release&) const = default;
};

/// The newest releases that cornu has been compared with.
inline constexpr Release kNewestKeras3 = {Lineage::keras, {3, 16, 0}};
inline constexpr Release kNewestKeras2 = {Lineage::keras, {2, 22, 0}};

/// "3.16.0".
std::string to_string(const Version& version);
/// "Keras 3.16.0", "tf.keras of TensorFlow 1.14.0".
std::string to_string(const Release& release);

/// The release that wrote a file. Some files leave a choice between two.
struct Writer {
  Release assumed;
  Release other;  ///< The same if there is no doubt.
};

/// Identifies the writer from the file's `keras_version`, which may be empty, and from traits of
/// its config.
Writer identify_writer(std::string_view keras_version, const Config& architecture);

}  // namespace cornu::detail::saving

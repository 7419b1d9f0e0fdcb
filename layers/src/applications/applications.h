#pragma once

#include "cornu/layers/registry.h"

// The classes that `keras.applications` defines for ConvNeXt and InceptionResNetV2. Users give
// these names to other classes too, in Python and in C++, so the C++ classes are private.

namespace cornu::detail {

/// Whether `entry` is one of those classes.
bool is_application_class(const LayerClass& entry);

/// Whether a file means one of those classes by `serialized`, and not a user's of the same name.
bool is_application_layer(const Config& serialized);

}  // namespace cornu::detail

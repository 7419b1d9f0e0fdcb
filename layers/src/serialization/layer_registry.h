#pragma once

#include <optional>
#include <typeinfo>

#include "cornu/layers/registry.h"

namespace cornu::detail {

/// The entry of the C++ class `type`, if that is registered.
std::optional<LayerClass> find_layer_class(const std::type_info& type);

/// The class that a serialized layer names. A user's may be registered with or without its package.
/// Throws an `UnsupportedError` that says what to do if there is none.
LayerClass layer_class_for(const Config& serialized);

}  // namespace cornu::detail

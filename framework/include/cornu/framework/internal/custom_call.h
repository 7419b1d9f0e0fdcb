#pragma once

#include "cornu/framework/internal/kernel.h"

namespace cornu::detail {

class Backend;

/// The attribute of an op that is in no registry, and brings its kernel for any device along.
struct CustomCall {
  Kernel (*bind)(const Signature& signature, Backend& backend) = nullptr;
  Attrs settings = {};
  /// Whether the op only sets work going, and so should run as soon as its inputs exist. Such ops
  /// keep their order among themselves, but may pass other effects.
  bool starts_early = false;

  bool operator==(const CustomCall&) const = default;
};

/// The settings in `attrs`, which must be an `CustomCall` that holds a `T`.
template <typename T>
const T& custom_call_attrs(const Attrs& attrs) {
  return attrs.as<CustomCall>().settings.as<T>();
}

}  // namespace cornu::detail

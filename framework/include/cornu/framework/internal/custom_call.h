#pragma once

#include "cornu/framework/internal/kernel.h"

namespace cornu::detail {

class Backend;

/// The attribute of an op that brings its own kernel for every device, such as a collective. The op
/// must have `kEffect`. No back end needs to know it.
struct CustomCall {
  Kernel (*bind)(const Signature& signature, Backend& backend) = nullptr;
  Attrs attrs = {};
  /// Set for an op that only starts asynchronous work. The compiler runs it as soon as its inputs
  /// exist: it may pass other effects, but not another such op.
  bool starts_early = false;

  bool operator==(const CustomCall&) const = default;
};

/// The op's own attributes within `attrs`, which must be a `CustomCall` that holds a `T`.
template <typename T>
const T& custom_call_attrs(const Attrs& attrs) {
  return attrs.as<CustomCall>().attrs.as<T>();
}

}  // namespace cornu::detail

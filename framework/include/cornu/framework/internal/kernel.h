#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "cornu/framework/internal/op.h"

namespace cornu::detail {

/// The memory that one run of a kernel works on.
struct Buffers {
  const void* const* inputs;
  void* const* outputs;
  void* scratch;  ///< `Kernel::scratch_bytes` of it, 64-byte aligned and uninitialized.

  template <typename T>
  const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  template <typename T>
  T* out(int index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

/// Permits an output to share the memory of an input of the same byte size.
struct InPlace {
  int output;
  int input;
};

/// An op bound to its shapes, dtypes and settings, with all planning done.
struct Kernel {
  /// Allocates nothing and may run on several threads at once, with denormals flushed. It is not
  /// called if every output is empty and the op has no effect, but inputs may be empty.
  std::function<void(const Buffers&)> run = {};
  std::size_t scratch_bytes = 0;
  SmallVector<InPlace, 4> in_place = {};  ///< What `run` tolerates; it must work apart too.
  double flops = 0;                       ///< For profiles, where arithmetic is the main cost.
  /// Whether `run` refuses bad values, such as a label out of range. Implied for an effect.
  bool may_throw = false;
  /// Optional: throws what `run` would, and touches no output. With it, a kernel that may throw can
  /// still update a variable in place.
  std::function<void(const Buffers&)> check = {};

  explicit operator bool() const { return run != nullptr; }
};

/// Gives the kernel for a signature on some device, or an empty one.
using KernelSelector = FunctionRef<Kernel(const Signature&)>;

/// Whether a kernel has anything to do: an effect, or an output that is not empty.
bool has_work(const Signature& signature);

/// Throws the error for an op that has neither a kernel nor a fallback for `inputs`.
[[noreturn]] void refuse_missing_kernel(std::string_view name, std::span<const TensorSpec> inputs);

}  // namespace cornu::detail

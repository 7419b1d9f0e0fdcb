#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>

#include "cornu/framework/internal/op.h"

// How an op runs. A back end binds a `Signature` to a `Kernel`, making every choice that depends on
// shapes then. A compiled graph binds once and runs the kernel many times.

namespace cornu::detail {

/// The addresses for one run of a kernel, in the memory of its device. All arrays are dense and
/// row-major.
struct Buffers {
  const void* const* inputs;  ///< One for each of `Signature::inputs`.
  void* const* outputs;       ///< One for each of `Signature::outputs`.
  void* scratch;              ///< `Kernel::scratch_bytes` of it, 64-byte aligned and uninitialized.

  /// The elements of an input.
  template <typename T>
  const T* in(int index) const {
    return static_cast<const T*>(inputs[index]);
  }
  /// The elements of an output.
  template <typename T>
  T* out(int index = 0) const {
    return static_cast<T*>(outputs[index]);
  }
};

/// Allows an output to overwrite an input of the same size in bytes. Both are positions in the op's
/// lists.
struct InPlace {
  int output;
  int input;
};

/// An op's code for fixed shapes, dtypes and attributes. An empty kernel means "not supported".
struct Kernel {
  /// Computes the outputs. It must not allocate, and several threads may call it at once. The
  /// caller has set denormals to flush. Inputs may be empty, but it is called only if `has_work`.
  std::function<void(const Buffers&)> run = {};
  /// How much temporary memory `run` needs.
  std::size_t scratch_bytes = 0;
  /// The aliasing that `run` tolerates. The memory planner may still keep the buffers apart.
  SmallVector<InPlace, 4> in_place = {};
  /// The floating-point operations of one run, for profiles; 0 where memory is the main cost.
  double flops = 0;
  /// Whether `run` throws on bad values, such as a label out of range. Such kernels are scheduled
  /// before any variable is updated. Implied by `kEffect`.
  bool may_throw = false;
  /// Optional: throws what `run` would, but writes nothing. The scheduler can then run the check
  /// early, and still let `run` update a variable in place.
  std::function<void(const Buffers&)> check = {};
  /// Optional, for a host kernel that only lays its one input out anew: writes that input again,
  /// given the output. The input then need not be kept.
  std::function<void(const void* output, void* input)> undo = {};
  /// What profiles call it, where the op's name would say too little.
  std::string label = {};

  explicit operator bool() const { return run != nullptr; }
};

/// Returns some device's kernel for a signature, or an empty one.
using KernelSelector = FunctionRef<Kernel(const Signature&)>;

/// Whether the kernel must run at all: the op has an effect, or an output that is not empty.
bool has_work(const Signature& signature);

/// Throws the error for an op that has neither a kernel nor a fallback for `inputs`.
[[noreturn]] void refuse_missing_kernel(std::string_view name, std::span<const TensorSpec> inputs);

}  // namespace cornu::detail

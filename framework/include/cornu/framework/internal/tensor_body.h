#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "cornu/framework/tensor.h"

namespace cornu::detail {

struct Origin;

/// The activation that turned logits into a tensor of probabilities.
enum class ActivationKind : std::uint8_t { softmax, sigmoid };

/// What a `Tensor` points to. Its address is the tensor's identity, which tapes and tracers go by.
struct TensorBody {
  /// Where the values are.
  enum class Kind : std::uint8_t {
    owner,     ///< At `data`, which came from the memory pool.
    borrower,  ///< At `data`, which belongs to `base` or to the user.
    traced,    ///< Nowhere yet: it is value number `value` of the trace `trace`.
    symbolic,  ///< Nowhere: it is result number `value` of `origin`, in the functional style.
  };

  /// The body of `tensor`. Throws if that is undefined.
  static TensorBody& of(const Tensor& tensor) {
    if (tensor.body_ == nullptr) refuse_undefined();
    return *tensor.body_;
  }
  [[noreturn]] static void refuse_undefined();
  /// The identity of `tensor`; null if it is undefined.
  static const TensorBody* id(const Tensor& tensor) { return tensor.body_; }
  /// A tensor with a new body.
  static Tensor make(Kind kind, const TensorSpec& spec);

  /// Whether a single tensor refers to this body.
  bool is_unshared() const { return references.load(std::memory_order_acquire) == 1; }

  std::atomic<int> references = 1;
  Kind kind = Kind::owner;
  ActivationKind activation = ActivationKind::softmax;  ///< How `logits` became this tensor.
  /// Whether it derives from a variable's value, with no `stop_gradient` between.
  bool follows_variable = false;
  int value = -1;
  std::uint64_t trace = 0;  ///< The trace during which it was made, or 0.
  void* data = nullptr;
  std::size_t bytes = 0;
  Backend* backend = nullptr;              ///< Whose memory `data` is; null for the CPU.
  std::atomic<void*> host_copy = nullptr;  ///< Of data on a device, made when the host reads it.
  TensorSpec spec;
  Tensor base;                             ///< The owner of `data`, for an alias.
  std::shared_ptr<const void> user_owner;  ///< Keeps the memory of `Tensor::wrap` alive.
  std::shared_ptr<const Origin> origin;    ///< For a symbolic tensor.
  Tensor mask;                             ///< Keras's mask, which travels with the tensor.
  Tensor logits;                           ///< See `remember_logits`.
};

/// Returns an uninitialized tensor on the CPU. The caller must fill it before sharing it.
Tensor allocate(const TensorSpec& spec);

/// The elements of `tensor`, in host memory. Throws if it is traced or symbolic.
void* data_of(const Tensor& tensor);

/// A new tensor that shares the elements of `tensor`, unseen by any tape.
Tensor alias(const Tensor& tensor, const Shape& shape);

/// The bytes that a tensor of `spec` takes. Throws if that overflows.
std::size_t byte_size(const TensorSpec& spec);

/// Stores `number` as one element of `dtype`. Throws if an integer does not fit.
void write_scalar(Scalar number, DType dtype, void* element);

/// `number` as a tensor of rank 0. Throws if an integer does not fit in `dtype`.
Tensor scalar_tensor(Scalar number, DType dtype);

/// The mask that travels with `tensor`; undefined if there is none.
Tensor mask_of(const Tensor& tensor);

/// `tensor` with another mask, or with none. Gradients pass through.
Tensor with_mask(const Tensor& tensor, const Tensor& mask);

/// Notes that `probabilities`, which nobody else may hold yet, is `activation(logits)`, so that a
/// cross-entropy can use the logits. A softmax must be over the last axis.
void remember_logits(const Tensor& probabilities, const Tensor& logits, ActivationKind activation);

/// The logits that were remembered for `probabilities` with this `activation`; else undefined.
Tensor logits_of(const Tensor& probabilities, ActivationKind activation);

}  // namespace cornu::detail

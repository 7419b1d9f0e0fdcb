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

  std::atomic<int> references = 1;
  Kind kind = Kind::owner;
  ActivationKind squash = ActivationKind::softmax;  ///< How `logits` became this tensor.
  /// Whether it is a variable's value, or ops made it from one with no `stop_gradient` between.
  bool follows_variable = false;
  int value = -1;
  std::uint64_t trace = 0;  ///< The trace during which it was made, or 0.
  void* data = nullptr;
  std::size_t bytes = 0;
  Backend* backend = nullptr;              ///< Whose memory `data` is; null for the CPU.
  std::atomic<void*> host_copy = nullptr;  ///< Of data on a device, made when the host reads it.
  TensorSpec spec;
  Tensor base;
  std::shared_ptr<const void> user_owner;
  std::shared_ptr<const Origin> origin;
  Tensor mask;
  Tensor logits;
};

/// A tensor whose elements the caller must write through `data_of` before anyone else sees it.
Tensor allocate(const TensorSpec& spec);

/// The elements of `tensor`, in host memory. Throws if it is traced or symbolic.
void* data_of(const Tensor& tensor);

/// A new identity for the elements of `tensor`, unknown to any tape.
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

/// Notes that the result `probabilities`, which nobody else has seen yet, is `squash(logits)`.
/// A softmax counts only over the last axis.
void remember_logits(const Tensor& probabilities, const Tensor& logits, ActivationKind squash);

/// The logits behind `probabilities`, from which cross-entropies are more accurate; else undefined.
Tensor logits_of(const Tensor& probabilities, ActivationKind squash);

}  // namespace cornu::detail

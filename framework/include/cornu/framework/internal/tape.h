#pragma once

#include <deque>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "cornu/framework/internal/trace.h"

namespace cornu::detail {

/// A sum of gradients for one tensor, which stays sparse as long as all its terms are.
class Cotangent {
 public:
  /// Adds a term. An undefined one is zero.
  void add(const Tensor& dense);
  void add(const IndexedSlices& slices);
  void add(const Cotangent& other);

  bool is_zero() const { return !dense_.defined() && sparse_.empty(); }
  bool is_sparse() const { return !dense_.defined() && !sparse_.empty(); }

  /// The sum; undefined for zero.
  Tensor dense() const;
  /// The sum, which must be sparse.
  IndexedSlices slices() const;

 private:
  Tensor dense_;
  std::vector<IndexedSlices> sparse_;
};

/// Reverse-mode differentiation. Records the ops that depend on watched tensors, in a flat list
/// that owns them.
class Tape : public Observer {
 public:
  /// Records from now on what is computed from `tensor`.
  void watch(const Tensor& tensor);

  void observe(const Call& call) override;
  void observe_read(const Variable&, const Tensor&) override {}

  /// Takes a source's position and its finished gradient.
  using Receiver = std::function<void(std::size_t, const Cotangent&)>;

  /// The backward pass: gives each source's gradient, given the cotangents of `targets` as `seeds`,
  /// where undefined means zero. With `consume` each record is dropped once passed, which frees its
  /// activations. `receive` gets each gradient as soon as it is complete, from the last source to
  /// the first.
  std::vector<Cotangent> backward(Inputs targets, Inputs seeds, Inputs sources, bool consume,
                                  const Receiver& receive = {});

 private:
  struct Record {
    const Op* op = nullptr;
    Attrs attrs = {};
    Tensors inputs = {};
    Tensors outputs = {};
    SmallVector<int, 4> input_slots = {};
    int first_output_slot = 0;  // The floating-point outputs have slots in a row.
    std::string scope = {};
  };
  struct Pass;

  int slot_of(const Tensor& tensor) const;
  int track(const Tensor& tensor);

  // Both keep their tensors alive, so no identity in `slots_` is ever reused.
  std::vector<Tensor> watched_;
  std::deque<Record> records_;  // Stay where they are while a backward pass adds more.
  std::unordered_map<const TensorBody*, int> slots_;
};

/// Runs `code` on `inputs`, and returns a cotangent for each `wanted` one, given those of its
/// results. Undefined stands for zero on both sides. Enclosing tapes see all of it.
std::vector<Tensor> vector_jacobian_product(FlatFunction code, Inputs inputs, Inputs cotangents,
                                            const Flags& wanted);

}  // namespace cornu::detail

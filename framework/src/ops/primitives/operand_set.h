#pragma once

#include <array>
#include <bit>
#include <initializer_list>

#include "cornu/framework/internal/kernel.h"

// An op with optional operands numbers all that it can have, and these numbers are its slots. One
// use of the op lists only the operands that it has, in the order of their slots.

namespace cornu::detail {

/// Tensors by slot; undefined where an operand is absent.
using OperandArray = std::array<Tensor, 16>;

/// The slots that one use of an op fills, among its inputs or among its outputs.
class OperandSet {
 public:
  OperandSet() = default;
  OperandSet(std::initializer_list<int> slots) {
    for (const int slot : slots) add(slot);
  }

  /// The slots whose tensors are defined.
  static OperandSet defined_in(const OperandArray& tensors) {
    OperandSet slots;
    for (int slot = 0; slot < std::ssize(tensors); ++slot) slots.add(slot, tensors[slot].defined());
    return slots;
  }

  /// Takes `slots` out of the set.
  OperandSet& remove(std::initializer_list<int> slots) {
    bits_ &= ~OperandSet(slots).bits_;
    return *this;
  }

  /// Puts `slot` into the set, if `wanted`.
  OperandSet& add(int slot, bool wanted = true) {
    if (wanted) bits_ |= 1U << slot;
    return *this;
  }

  bool has(int slot) const { return (bits_ >> slot & 1U) != 0; }
  /// Where the operand of `slot` is in the op's list.
  int position(int slot) const { return std::popcount(bits_ & ((1U << slot) - 1)); }

  /// Puts an op's list of operands into their slots.
  OperandArray unpack(Inputs list) const {
    OperandArray tensors;
    for (int slot = 0; slot < std::ssize(tensors); ++slot) {
      if (has(slot)) tensors[slot] = list[position(slot)];
    }
    return tensors;
  }

  /// The inverse of `unpack`. It leaves out the slots that are not in the set.
  Tensors pack(const OperandArray& tensors) const {
    Tensors listed;
    for (int slot = 0; slot < std::ssize(tensors); ++slot) {
      if (has(slot)) listed.push_back(tensors[slot]);
    }
    return listed;
  }

  /// The memory of an input, or null if there is none.
  template <typename T = float>
  const T* in(const Buffers& buffers, int slot) const {
    return has(slot) ? buffers.in<T>(position(slot)) : nullptr;
  }

  /// The memory of an output, or null if there is none.
  float* out(const Buffers& buffers, int slot) const {
    return has(slot) ? buffers.out<float>(position(slot)) : nullptr;
  }

  bool operator==(const OperandSet&) const = default;

 private:
  unsigned bits_ = 0;
};

}  // namespace cornu::detail

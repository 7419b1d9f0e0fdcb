#pragma once

#include <array>
#include <bit>
#include <initializer_list>

#include "cornu/framework/internal/kernel.h"

namespace cornu::detail {

/// Tensors by their role in an op; undefined for the roles that a use of it lacks.
using ByRole = std::array<Tensor, 16>;

/// For an op with optional inputs or outputs: which it has. They stand in the order of their roles.
class OperandSet {
 public:
  OperandSet() = default;
  OperandSet(std::initializer_list<int> roles) {
    for (const int role : roles) add(role);
  }

  static OperandSet defined_in(const ByRole& tensors) {
    OperandSet roles;
    for (int role = 0; role < std::ssize(tensors); ++role) roles.add(role, tensors[role].defined());
    return roles;
  }

  OperandSet& remove(std::initializer_list<int> roles) {
    bits_ &= ~OperandSet(roles).bits_;
    return *this;
  }

  OperandSet& add(int role, bool wanted = true) {
    if (wanted) bits_ |= 1U << role;
    return *this;
  }

  bool has(int role) const { return (bits_ >> role & 1U) != 0; }
  int position(int role) const { return std::popcount(bits_ & ((1U << role) - 1)); }

  ByRole spread(Inputs list) const {
    ByRole tensors;
    for (int role = 0; role < std::ssize(tensors); ++role) {
      if (has(role)) tensors[role] = list[position(role)];
    }
    return tensors;
  }

  Tensors list(const ByRole& tensors) const {
    Tensors listed;
    for (int role = 0; role < std::ssize(tensors); ++role) {
      if (has(role)) listed.push_back(tensors[role]);
    }
    return listed;
  }

  /// The memory of an input, or null if there is none.
  template <typename T = float>
  const T* in(const Buffers& buffers, int role) const {
    return has(role) ? buffers.in<T>(position(role)) : nullptr;
  }

  /// The memory of an output, or null if there is none.
  float* out(const Buffers& buffers, int role) const {
    return has(role) ? buffers.out<float>(position(role)) : nullptr;
  }

  bool operator==(const OperandSet&) const = default;

 private:
  unsigned bits_ = 0;
};

}  // namespace cornu::detail

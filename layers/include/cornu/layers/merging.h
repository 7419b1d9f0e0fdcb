#pragma once

#include "cornu/layers/layer.h"

namespace cornu {
namespace detail {

/// The operation of an elementwise merge.
enum class Merging : std::uint8_t { add, subtract, multiply, average, maximum, minimum };

/// The class of the elementwise merges below.
template <Merging How>
class Merge : public Layer {
 public:
  explicit Merge(const LayerOptions& common = {}) : Layer(common) {}

 private:
  Tree call(const Tree& inputs) override;
  Tree compute_mask(const Tree& inputs, const Tree& mask) override;
};

}  // namespace detail

/// @name Elementwise merges
/// Each combines a list of tensors element by element: `make<Add>()({x, shortcut})`.
/// Sizes of 1 broadcast, and an input of lower rank gains axes after the batch. A step of the
/// output is masked if it is in all inputs; `Multiply`, `Maximum` and `Minimum` ignore an input
/// at the steps where it is masked.
/// @{
using Add = detail::Merge<detail::Merging::add>;            ///< The sum.
using Subtract = detail::Merge<detail::Merging::subtract>;  ///< The first of two less the second.
using Multiply = detail::Merge<detail::Merging::multiply>;  ///< The product.
using Average = detail::Merge<detail::Merging::average>;    ///< The mean.
using Maximum = detail::Merge<detail::Merging::maximum>;    ///< The largest.
using Minimum = detail::Merge<detail::Merging::minimum>;    ///< The smallest.
/// @}

/// Options of `Concatenate`.
struct ConcatenateOptions {
  int axis = -1;  ///< The axis to join along. The sizes of all others must match.
};

/// Joins a list of tensors along an axis.
class Concatenate : public LayerWith<ConcatenateOptions> {
 public:
  /// Keeps `options`.
  explicit Concatenate(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tree call(const Tree& inputs) override;
  Tree compute_mask(const Tree& inputs, const Tree& mask) override;
};

/// Options of `Dot`.
struct DotOptions {
  Ints axes = -1;          ///< The axis to sum over: one for both inputs, or one for each.
  bool normalize = false;  ///< Scales both to unit length first, which gives cosines.
};

/// For each sample, multiplies two tensors and sums over one axis of each.
class Dot : public LayerWith<DotOptions> {
 public:
  /// Throws `ValueError` unless there are one or two `axes`.
  explicit Dot(const Options& options = {}, const LayerOptions& common = {});

 private:
  Tree call(const Tree& inputs) override;
};

}  // namespace cornu

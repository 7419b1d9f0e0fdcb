#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <vector>

#include "cornu/framework/tensor.h"
#include "cornu/framework/variable.h"

namespace cornu {

/// A variable with its gradient, which is dense, sparse, or absent if nothing connects the two.
class Gradient {
 public:
  /// A dense gradient; an absent one if `dense` is undefined.
  Gradient(Variable variable, Tensor dense);
  /// A sparse gradient.
  Gradient(Variable variable, IndexedSlices slices);

  /// The variable.
  const Variable& variable() const { return variable_; }
  /// Whether the target depends on the variable at all.
  bool exists() const { return dense_.defined() || slices_.has_value(); }
  /// The gradient in the variable's shape; undefined if it does not exist.
  Tensor dense() const;
  /// The rows of a sparse gradient; empty for any other.
  const std::optional<IndexedSlices>& slices() const { return slices_; }

 private:
  Variable variable_;
  Tensor dense_;
  std::optional<IndexedSlices> slices_;
};

/// What `GradientTape::gradient` gives and `Optimizer::apply_gradients` takes.
using Gradients = std::vector<Gradient>;

/// Options of a `GradientTape`.
struct GradientTapeOptions {
  bool persistent = false;               ///< Allows more than one call of `gradient`.
  bool watch_accessed_variables = true;  ///< Watches each trainable variable that is read.
};

/// Records the ops that this thread runs while it lives, to differentiate them in reverse mode.
///
///     GradientTape tape;
///     Tensor loss = mean(square(model(x) - y));
///     Gradients gradients = tape.gradient(loss, model->trainable_variables());
///
/// An outer tape records an inner one's `gradient`, which gives higher derivatives.
class GradientTape {
 public:
  /// Starts recording.
  explicit GradientTape(const GradientTapeOptions& options = {});
  ~GradientTape();
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;

  /// Records what is computed from a floating-point tensor from now on.
  void watch(const Tensor& tensor);
  /// Records what is computed from a variable from now on, even if it is frozen.
  void watch(const Variable& variable);
  /// The watched variables that have been read, in the order of their first reads.
  std::vector<Variable> watched_variables() const;

  /// Stops recording until `resume`.
  void pause();
  /// Undoes one `pause`.
  void resume();

  /// The gradient of the sum of `target`, or of `target * weights`, for a watched tensor. It is
  /// undefined if `target` does not depend on `source`.
  Tensor gradient(const Tensor& target, const Tensor& source, const Tensor& weights = {});
  /// The same for a variable, as a dense tensor.
  Tensor gradient(const Tensor& target, const Variable& source, const Tensor& weights = {});
  /// The same for several tensors.
  std::vector<Tensor> gradient(const Tensor& target, const std::vector<Tensor>& sources,
                               const Tensor& weights = {});
  /// The same for several variables.
  Gradients gradient(const Tensor& target, const std::vector<Variable>& sources,
                     const Tensor& weights = {});
  /// The same for variables listed in braces.
  Gradients gradient(const Tensor& target, std::initializer_list<Variable> sources,
                     const Tensor& weights = {});

 private:
  class Recorder;
  std::unique_ptr<Recorder> recorder_;
};

}  // namespace cornu

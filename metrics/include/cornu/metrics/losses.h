#pragma once

#include <cstdint>
#include <optional>

#include "cornu/framework/numbers.h"
#include "cornu/metrics/loss.h"

// Keras's losses. Unless it says otherwise, each wants targets of the predictions' shape and
// averages over the last axis. Those with options of their own take `LossOptions` second:
// `make<Huber>({.delta = 2}, {.reduction = "sum"})`, but `make<Hinge>({.reduction = "sum"})`.

namespace cornu {

/// (y_true - y_pred)^2.
class MeanSquaredError : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit MeanSquaredError(const LossOptions& options = {});
};

/// |y_true - y_pred|.
class MeanAbsoluteError : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit MeanAbsoluteError(const LossOptions& options = {});
};

/// 100 |y_true - y_pred| / |y_true|.
class MeanAbsolutePercentageError : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit MeanAbsolutePercentageError(const LossOptions& options = {});
};

/// (log(1 + y_true) - log(1 + y_pred))^2, with negative values taken as 0.
class MeanSquaredLogarithmicError : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit MeanSquaredLogarithmicError(const LossOptions& options = {});
};

/// Options of `Huber`.
struct HuberOptions {
  double delta = 1;  ///< Where the loss turns from quadratic to linear.
};
CORNU_FIELDS(HuberOptions, delta)

/// Half the squared error, continued by straight lines beyond `delta`.
class Huber : public LossFunctionWrapper {
 public:
  using Options = HuberOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit Huber(const Options& options = {}, const LossOptions& common = {});
};

/// log(cosh(y_pred - y_true)).
class LogCosh : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit LogCosh(const LossOptions& options = {});
};

/// Options of `CosineSimilarity`.
struct CosineSimilarityOptions {
  int axis = -1;  ///< The axis along which the vectors lie.
};
CORNU_FIELDS(CosineSimilarityOptions, axis)

/// Minus the cosine of the angle between targets and predictions.
class CosineSimilarity : public LossFunctionWrapper {
 public:
  using Options = CosineSimilarityOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit CosineSimilarity(const Options& options = {}, const LossOptions& common = {});
};

/// y_pred - y_true log(y_pred).
class Poisson : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit Poisson(const LossOptions& options = {});
};

/// The sum of y_true log(y_true / y_pred).
class KLDivergence : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit KLDivergence(const LossOptions& options = {});
};

/// Options of `BinaryCrossentropy`.
struct BinaryCrossentropyOptions {
  bool from_logits = false;    ///< Whether the predictions are logits rather than probabilities.
  double label_smoothing = 0;  ///< How far to move the targets toward uniform; 0 to 1.
  int axis = -1;               ///< The axis to average over.
};
CORNU_FIELDS(BinaryCrossentropyOptions, from_logits, label_smoothing, axis)

/// The cross-entropy of independent yes-or-no labels.
class BinaryCrossentropy : public LossFunctionWrapper {
 public:
  using Options = BinaryCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit BinaryCrossentropy(const Options& options = {}, const LossOptions& common = {});
};

/// Options of `BinaryFocalCrossentropy`.
struct BinaryFocalCrossentropyOptions {
  bool apply_class_balancing = false;  ///< Whether `alpha` applies.
  double alpha = 0.25;                 ///< The weight of class 1; class 0 gets 1 - alpha.
  double gamma = 2;                    ///< How strongly easy samples are discounted.
  bool from_logits = false;    ///< Whether the predictions are logits rather than probabilities.
  double label_smoothing = 0;  ///< How far to move the targets toward uniform; 0 to 1.
  int axis = -1;               ///< The axis to average over.
};
CORNU_FIELDS(BinaryFocalCrossentropyOptions, apply_class_balancing, alpha, gamma, from_logits,
             label_smoothing, axis)

/// Binary cross-entropy times (1 - p)^gamma, where p is the probability of the right answer.
class BinaryFocalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = BinaryFocalCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit BinaryFocalCrossentropy(const Options& options = {}, const LossOptions& common = {});
};

/// Options of `CategoricalCrossentropy`.
struct CategoricalCrossentropyOptions {
  bool from_logits = false;    ///< Whether the predictions are logits rather than probabilities.
  double label_smoothing = 0;  ///< How far to move the targets toward uniform; 0 to 1.
  int axis = -1;               ///< The axis of the classes.
  /// Smooths by the size of the last axis and not by the number of classes, as Keras 3.15 did.
  bool smooth_by_last_axis = false;
};
CORNU_FIELDS(CategoricalCrossentropyOptions, from_logits, label_smoothing, axis,
             smooth_by_last_axis)

/// The cross-entropy of one-hot targets, or of any distribution over the classes.
class CategoricalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = CategoricalCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit CategoricalCrossentropy(const Options& options = {}, const LossOptions& common = {});
};

/// Options of `CategoricalFocalCrossentropy`.
struct CategoricalFocalCrossentropyOptions {
  Numbers alpha = 0.25;        ///< One weight for all classes, or one for each.
  double gamma = 2;            ///< How strongly easy samples are discounted.
  bool from_logits = false;    ///< Whether the predictions are logits rather than probabilities.
  double label_smoothing = 0;  ///< How far to move the targets toward uniform; 0 to 1.
  int axis = -1;               ///< The axis of the classes.
  /// Smooths by the size of the last axis and not by the number of classes, as Keras 3.15 did.
  bool smooth_by_last_axis = false;
};
CORNU_FIELDS(CategoricalFocalCrossentropyOptions, alpha, gamma, from_logits, label_smoothing, axis,
             smooth_by_last_axis)

/// Categorical cross-entropy with each class's term times alpha (1 - p)^gamma.
class CategoricalFocalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = CategoricalFocalCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit CategoricalFocalCrossentropy(const Options& options = {},
                                        const LossOptions& common = {});
};

/// Options of `SparseCategoricalCrossentropy`.
struct SparseCategoricalCrossentropyOptions {
  bool from_logits = false;  ///< Whether the predictions are logits rather than probabilities.
  std::optional<std::int64_t> ignore_class = {};  ///< An id whose samples do not count.
  int axis = -1;                                  ///< The axis of the classes.
  double label_smoothing = 0;  ///< How far to move the targets toward uniform; 0 to 1.
};
CORNU_FIELDS(SparseCategoricalCrossentropyOptions, from_logits, ignore_class, axis, label_smoothing)

/// The cross-entropy of class ids, which lack the class axis or have it with size 1.
class SparseCategoricalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = SparseCategoricalCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit SparseCategoricalCrossentropy(const Options& options = {},
                                         const LossOptions& common = {});
};

/// Options of `SparseCategoricalFocalCrossentropy`.
struct SparseCategoricalFocalCrossentropyOptions {
  Numbers alpha = 0.25;      ///< One weight for all classes, or one for each.
  double gamma = 2;          ///< How strongly easy samples are discounted.
  bool from_logits = false;  ///< Whether the predictions are logits rather than probabilities.
  std::optional<std::int64_t> ignore_class = {};  ///< An id whose samples do not count.
  int axis = -1;                                  ///< The axis of the classes.
};
CORNU_FIELDS(SparseCategoricalFocalCrossentropyOptions, alpha, gamma, from_logits, ignore_class,
             axis)

/// `CategoricalFocalCrossentropy` for class ids, which lack the class axis or have it with size 1.
class SparseCategoricalFocalCrossentropy : public LossFunctionWrapper {
 public:
  using Options = SparseCategoricalFocalCrossentropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit SparseCategoricalFocalCrossentropy(const Options& options = {},
                                              const LossOptions& common = {});
};

/// Options of `CategoricalGeneralizedCrossEntropy`.
struct CategoricalGeneralizedCrossEntropyOptions {
  double q = 0.5;  ///< Between 0, the cross-entropy, and 1, the absolute error.
};
CORNU_FIELDS(CategoricalGeneralizedCrossEntropyOptions, q)

/// (1 - p^q) / q, where p is the probability given to the class id. It tolerates wrong labels.
class CategoricalGeneralizedCrossEntropy : public LossFunctionWrapper {
 public:
  using Options = CategoricalGeneralizedCrossEntropyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit CategoricalGeneralizedCrossEntropy(const Options& options = {},
                                              const LossOptions& common = {});
};

/// max(1 - y_true y_pred, 0) for targets of -1 and 1. A batch of only 0 and 1 is mapped to those.
class Hinge : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit Hinge(const LossOptions& options = {});
};

/// The square of the `Hinge` loss's terms.
class SquaredHinge : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit SquaredHinge(const LossOptions& options = {});
};

/// max(1 + best wrong score - right score, 0) for one-hot targets.
class CategoricalHinge : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit CategoricalHinge(const LossOptions& options = {});
};

/// Options of `Dice`.
struct DiceOptions {
  std::optional<Ints> axis = {};  ///< The axes to sum over; by default all, the batch too.
};
CORNU_FIELDS(DiceOptions, axis)

/// 1 - 2 sum(y_true y_pred) / (sum(y_true) + sum(y_pred)).
class Dice : public LossFunctionWrapper {
 public:
  using Options = DiceOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit Dice(const Options& options = {}, const LossOptions& common = {});
};

/// Options of `Tversky`.
struct TverskyOptions {
  double alpha = 0.5;  ///< The weight of false positives: predictions beyond the targets.
  double beta = 0.5;   ///< The weight of false negatives: targets that are missed.
  std::optional<Ints> axis = {};  ///< The axes to sum over; by default all, the batch too.
  bool swap_alpha_beta = false;   ///< Lets each do the other's job, as Keras 3.15 did.
};
CORNU_FIELDS(TverskyOptions, alpha, beta, axis, swap_alpha_beta)

/// The `Dice` loss with a weight for each kind of mistake.
class Tversky : public LossFunctionWrapper {
 public:
  using Options = TverskyOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit Tversky(const Options& options = {}, const LossOptions& common = {});
};

/// Options of `Circle`.
struct CircleOptions {
  double gamma = 80;            ///< Scales the similarities.
  double margin = 0.4;          ///< The slack around the ideal similarities 0 and 1.
  bool remove_diagonal = true;  ///< Whether a sample is kept from pairing with itself.
};
CORNU_FIELDS(CircleOptions, gamma, margin, remove_diagonal)

/// Draws a batch's unit embeddings (batch, size) together if their class ids agree, else apart.
class Circle : public LossFunctionWrapper {
 public:
  using Options = CircleOptions;  ///< Its own options.
  /// Takes its own options and the shared ones.
  explicit Circle(const Options& options = {}, const LossOptions& common = {});
};

/// Connectionist temporal classification of logits (batch, steps, classes) against class ids
/// (batch, length). Class 0 is the blank, and pads the targets at their end.
class CTC : public LossFunctionWrapper {
 public:
  /// Takes the shared options.
  explicit CTC(const LossOptions& options = {});
};

}  // namespace cornu

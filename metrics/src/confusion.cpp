#include "cornu/metrics/confusion.h"

#include <algorithm>

#include "cornu/framework/ops.h"
#include "inputs.h"
#include "keras_options.h"
#include "weighting.h"

namespace cornu {
namespace detail {
namespace {

/// What a score outside the top k becomes, and so the threshold that only the top k pass.
constexpr double kLowest = -1e10;

}  // namespace

ConfusionMetric::ConfusionMetric(Thresholding thresholding, Figure compute_result,
                                 const MetricOptions& common, Config arguments,
                                 std::optional<bool> higher_is_better)
    : Metric(common),
      thresholding_(std::move(thresholding)),
      compute_result_(std::move(compute_result)),
      arguments_(std::move(arguments)),
      higher_is_better_(higher_is_better) {
  if (thresholding_.labels != 0) add_histogram(thresholding_.labels.value_or(1));
}

// Entry (b, label, target) is the weight of the predictions that exceed exactly b thresholds.
void ConfusionMetric::add_histogram(std::int64_t labels) {
  histogram_ = add_variable("histogram", {std::ssize(thresholding_.thresholds) + 1, labels, 2}, 0,
                            DType::float64);
}

void ConfusionMetric::build(const Shape& /*y_true*/, const Shape& y_pred) {
  if (!histogram_.defined()) add_histogram(columns_of(y_pred));
}

Tensor ConfusionMetric::bins_of(const Tensor& scores) const {
  const std::vector<double>& thresholds = thresholding_.thresholds;
  if (!thresholding_.even) {
    return sum(expand_dims(scores, -1) > vector_of(thresholds, scores.dtype()), -1);
  }
  const Tensor bins = cast(ceil(clip(scores, 0, 1) * (std::ssize(thresholds) - 1)), DType::int32);
  return thresholds.front() < 0 ? maximum(bins, 1) : bins;
}

void ConfusionMetric::call(const Tensor& y_true, const Tensor& y_pred,
                           const Tensor& sample_weight) {
  require_same_shape(y_true, y_pred);
  const Thresholding& rule = thresholding_;
  const std::int64_t labels = histogram_.shape()[1];
  if (rule.labels) columns_of(y_pred.shape(), labels);

  Tensor scores = rule.from_logits ? sigmoid(y_pred) : y_pred;
  if (rule.top_k) {
    const Tensor best = one_hot(top_k(scores, *rule.top_k).indices, scores.dim(-1));
    scores = where(any(best, -2), scores, kLowest);
  }
  Tensor cells = 2 * bins_of(scores) * labels + not_equal(y_true, 0);
  if (labels > 1) cells += 2 * arange(labels);

  const DType wide = histogram_.dtype();
  Tensor weights = times(ones({}, wide), weights_for(sample_weight, cells.shape(), wide));
  if (!rule.label_weights.empty()) weights *= vector_of(rule.label_weights, wide);
  weights = broadcast_to(weights, cells.shape());
  if (rule.class_id) {
    if (cells.rank() < 2) {
      throw ShapeError("class_id needs predictions with an axis of classes, but they have shape ",
                       y_pred.shape());
    }
    cells = take(cells, *rule.class_id, -1);
    weights = take(weights, *rule.class_id, -1);
  }
  const Tensor counts =
      index_add(reshape(histogram_, {-1}), reshape(cells, {-1}), reshape(weights, {-1}));
  histogram_.assign(reshape(counts, histogram_.shape()));
}

Tensor ConfusionMetric::result() const {
  if (!histogram_.defined()) return zeros({}, dtype());
  const Tensor histogram = histogram_;
  Tensor above = flip(cumsum(flip(slice_axis(histogram, 0, {.start = 1}), 0), 0), 0);
  Tensor below = cumsum(slice_axis(histogram, 0, {.stop = -1}), 0);
  const std::vector<double>& thresholds = thresholding_.thresholds;
  if (!std::ranges::is_sorted(thresholds)) {
    const Tensor ranks = argsort(argsort(vector_of(thresholds, DType::float64)));
    above = gather(above, ranks);
    below = gather(below, ranks);
  }
  const Tensor values = compute_result_(
      {take(above, 1, -1), take(above, 0, -1), take(below, 0, -1), take(below, 1, -1)});
  return cast(reshape(values, values.size() == 1 ? Shape() : Shape{-1}), result_dtype(dtype()));
}

Config ConfusionMetric::get_config() const { return Metric::get_config().update(arguments_); }

}  // namespace detail

namespace {

using detail::ConfusionCounts;
using detail::kEpsilon;
using detail::named;
using detail::Thresholding;

Tensor proportion(const Tensor& part, const Tensor& rest) {
  return divide_no_nan(part, part + rest);
}
Tensor precision(const ConfusionCounts& c) {
  return proportion(c.true_positives, c.false_positives);
}
Tensor recall(const ConfusionCounts& c) { return proportion(c.true_positives, c.false_negatives); }
Tensor specificity(const ConfusionCounts& c) {
  return proportion(c.true_negatives, c.false_positives);
}

Thresholding given_thresholds(const PrecisionRecallOptions& options) {
  std::vector<double> thresholds = options.thresholds.values();
  for (const double threshold : thresholds) detail::require_fraction("a threshold", threshold);
  if (options.top_k) detail::require_positive("top_k", *options.top_k);
  if (thresholds.empty()) thresholds.push_back(options.top_k ? detail::kLowest : 0.5);
  return {.thresholds = thresholds, .top_k = options.top_k, .class_id = options.class_id};
}

Thresholding even_thresholds(int count, std::optional<int> class_id = {}) {
  detail::require_positive("num_thresholds", count);
  if (count == 1) return {.thresholds = {0.5}, .class_id = class_id};
  std::vector<double> thresholds(count);
  for (int i = 0; i < count; ++i) thresholds[i] = i / (count - 1.0);
  return {.thresholds = thresholds, .even = true, .class_id = class_id};
}

using Rate = Tensor (*)(const ConfusionCounts&);

/// The best `wanted` among the thresholds at which `held` is at least `least`.
std::function<Tensor(const ConfusionCounts&)> best(Rate wanted, Rate held,
                                                   std::string_view held_name, double least) {
  detail::require_fraction(held_name, least);
  // Compared in float32, as in Keras, so that a rate which equals the limit but for rounding
  // counts.
  return [=](const ConfusionCounts& c) {
    return max(where(cast(held(c), DType::float32) >= least, wanted(c), 0));
  };
}

/// The options in the spelling that Keras saves. Throws for those that it refuses.
AUCOptions checked(AUCOptions options) {
  for (char& letter : options.curve) letter = letter >= 'a' ? letter - 'a' + 'A' : letter;
  std::string& method = options.summation_method;
  if (method.starts_with('I') || method.starts_with('M')) method[0] += 'a' - 'A';
  detail::require_one_of("curve", options.curve, {"ROC", "PR", "PRGAIN"});
  detail::require_one_of("summation_method", method, {"interpolation", "minoring", "majoring"});
  std::vector<double> inner = options.thresholds.values();
  for (const double threshold : inner) detail::require_fraction("a threshold", threshold);
  if (!inner.empty()) options.num_thresholds = std::ssize(inner) + 2;
  std::ranges::sort(inner);
  options.thresholds = inner;
  if (options.num_thresholds < 2) {
    throw ValueError("num_thresholds must be at least 2, but is ", options.num_thresholds);
  }
  if (options.num_labels.value_or(0) != 0 && !options.multi_label) {
    throw ValueError("num_labels needs multi_label");
  }
  return options;
}

Thresholding curve_points(const AUCOptions& options) {
  Thresholding rule = even_thresholds(options.num_thresholds);
  rule.even = options.thresholds.values().empty();
  std::ranges::copy(options.thresholds.values(), rule.thresholds.begin() + 1);
  rule.thresholds.front() = -kEpsilon;
  rule.thresholds.back() = 1 + kEpsilon;
  rule.from_logits = options.from_logits;
  if (options.multi_label) {
    rule.labels = options.num_labels.value_or(0);
  } else {
    rule.label_weights = options.label_weights.values();
  }
  return rule;
}

Tensor earlier(const Tensor& x) { return slice_axis(x, 0, {.stop = -1}); }
Tensor later(const Tensor& x) { return slice_axis(x, 0, {.start = 1}); }

/// The area of each interval under the precision-recall curve, with the counts rather than the
/// precision taken as linear between thresholds (Davis and Goadrich, 2006).
Tensor interpolated_pr_areas(const ConfusionCounts& c) {
  const Tensor predicted = c.true_positives + c.false_positives;
  const Tensor hits = later(c.true_positives);
  const Tensor gained = earlier(c.true_positives) - hits;
  const Tensor slope = divide_no_nan(gained, maximum(earlier(predicted) - later(predicted), 0));
  const Tensor growth = divide_no_nan(earlier(predicted), later(predicted));
  const Tensor curved = (hits - slope * later(predicted)) * log(where(growth > 0, growth, 1));
  return divide_no_nan(slope * (gained + curved), hits + later(c.false_negatives));
}

/// The x and y of the curve at each threshold.
std::pair<Tensor, Tensor> curve_of(const ConfusionCounts& c, const std::string& curve) {
  if (curve == "ROC") return {proportion(c.false_positives, c.true_negatives), recall(c)};
  if (curve == "PR") return {recall(c), precision(c)};
  const Tensor odds =
      divide_no_nan(c.true_positives + c.false_negatives, c.true_negatives + c.false_positives);
  const auto gain = [&](const Tensor& mistakes) {
    return 1 - odds * divide_no_nan(mistakes, c.true_positives);
  };
  return {where(equal(c.true_positives, 0), 0, relu(gain(c.false_negatives))),
          gain(c.false_positives)};
}

Tensor interval_areas(const ConfusionCounts& c, const AUCOptions& options) {
  const std::string& method = options.summation_method;
  if (options.curve == "PR" && method == "interpolation") return interpolated_pr_areas(c);
  const auto [x, y] = curve_of(c, options.curve);
  const Tensor widths = earlier(x) - later(x);
  if (method == "minoring") return widths * minimum(earlier(y), later(y));
  if (method == "majoring") return widths * maximum(earlier(y), later(y));
  return widths * (earlier(y) + later(y)) / 2;
}

std::function<Tensor(const ConfusionCounts&)> area(const AUCOptions& options) {
  return [options](const ConfusionCounts& c) {
    const Tensor areas = sum(interval_areas(c, options), 0);
    if (!options.multi_label || options.label_weights.values().empty()) return mean(areas);
    const Tensor weights = detail::vector_of(options.label_weights.values(), areas.dtype());
    return divide_no_nan(sum(areas * weights), sum(weights));
  };
}

Config auc_arguments(const AUCOptions& options) {
  Config config = detail::without_default(options, "thresholds");
  // Keras wants lists here, even of one number.
  for (const std::string_view key : {"thresholds", "label_weights"}) {
    if (config.get(key).is_number()) config.set(key, Config::list({config[key]}));
  }
  return config;
}

}  // namespace

TruePositives::TruePositives(const Options& options, const MetricOptions& common)
    : ConfusionMetric(given_thresholds({options.thresholds}), &ConfusionCounts::true_positives,
                      named(common, "true_positives"), options_config(options), std::nullopt) {}

FalsePositives::FalsePositives(const Options& options, const MetricOptions& common)
    : ConfusionMetric(given_thresholds({options.thresholds}), &ConfusionCounts::false_positives,
                      named(common, "false_positives"), options_config(options), std::nullopt) {}

TrueNegatives::TrueNegatives(const Options& options, const MetricOptions& common)
    : ConfusionMetric(given_thresholds({options.thresholds}), &ConfusionCounts::true_negatives,
                      named(common, "true_negatives"), options_config(options), std::nullopt) {}

FalseNegatives::FalseNegatives(const Options& options, const MetricOptions& common)
    : ConfusionMetric(given_thresholds({options.thresholds}), &ConfusionCounts::false_negatives,
                      named(common, "false_negatives"), options_config(options), std::nullopt) {}

Precision::Precision(const Options& options, const MetricOptions& common)
    : ConfusionMetric(given_thresholds(options), precision, named(common, "precision"),
                      options_config(options)) {}

Recall::Recall(const Options& options, const MetricOptions& common)
    : ConfusionMetric(given_thresholds(options), recall, named(common, "recall"),
                      options_config(options)) {}

PrecisionAtRecall::PrecisionAtRecall(const Options& options, const MetricOptions& common)
    : ConfusionMetric(even_thresholds(options.num_thresholds, options.class_id),
                      best(precision, recall, "recall", options.recall),
                      named(common, "precision_at_recall"), options_config(options)) {}

RecallAtPrecision::RecallAtPrecision(const Options& options, const MetricOptions& common)
    : ConfusionMetric(even_thresholds(options.num_thresholds, options.class_id),
                      best(recall, precision, "precision", options.precision),
                      named(common, "recall_at_precision"), options_config(options)) {}

SensitivityAtSpecificity::SensitivityAtSpecificity(const Options& options,
                                                   const MetricOptions& common)
    : ConfusionMetric(even_thresholds(options.num_thresholds, options.class_id),
                      best(recall, specificity, "specificity", options.specificity),
                      named(common, "sensitivity_at_specificity"), options_config(options)) {}

SpecificityAtSensitivity::SpecificityAtSensitivity(const Options& options,
                                                   const MetricOptions& common)
    : ConfusionMetric(even_thresholds(options.num_thresholds, options.class_id),
                      best(specificity, recall, "sensitivity", options.sensitivity),
                      named(common, "specificity_at_sensitivity"), options_config(options)) {}

AUC::AUC(const Options& options, const MetricOptions& common)
    : ConfusionMetric(curve_points(checked(options)), area(checked(options)), named(common, "auc"),
                      auc_arguments(checked(options))) {}

}  // namespace cornu

#include "cornu/metrics/internal/registry.h"
#include "cornu/metrics/metrics.h"
#include "object_registry.h"

namespace cornu {
namespace detail {
namespace {

using MetricRegistry = ObjectRegistry<Metric>;

/// Registers a class under its own name, that name in snake case, and Keras 3's `abbreviations`.
void add_metric(MetricRegistry& all, const std::type_info& type, MetricRegistry::Factory factory,
                std::initializer_list<std::string_view> abbreviations) {
  const std::string name = class_name_of(type);
  const MetricRegistry::Entry function = {factory, nullptr, name, true};
  all.add(name, {factory, &type, name, true});
  all.add(snake_case(name), function);
  for (const std::string_view abbreviation : abbreviations) all.add(abbreviation, function);
}

template <typename T>
void add_metric(MetricRegistry& all, std::initializer_list<std::string_view> abbreviations = {}) {
  add_metric(all, typeid(T), make_configured<T, Metric>, abbreviations);
}

template <typename... Classes>
void add_each(MetricRegistry& all) {
  (add_metric<Classes>(all), ...);
}

MetricRegistry& metric_registry() {
  static MetricRegistry all("metric", "keras.metrics");
  static std::once_flag filled;
  std::call_once(filled, [] {
    add_each<Mean, Sum, Accuracy, BinaryAccuracy, CategoricalAccuracy, SparseCategoricalAccuracy,
             TopKCategoricalAccuracy, SparseTopKCategoricalAccuracy, FBetaScore, F1Score>(all);
    add_each<TruePositives, FalsePositives, TrueNegatives, FalseNegatives, Precision, Recall, AUC,
             PrecisionAtRecall, RecallAtPrecision, SensitivityAtSpecificity,
             SpecificityAtSensitivity>(all);
    add_each<IoU, MeanIoU, BinaryIoU, OneHotIoU, OneHotMeanIoU>(all);
    add_each<RootMeanSquaredError, LogCoshError, R2Score, PearsonCorrelation,
             ConcordanceCorrelation, metrics::Poisson, metrics::KLDivergence, metrics::Hinge,
             metrics::SquaredHinge, metrics::CategoricalHinge, metrics::CosineSimilarity,
             metrics::CategoricalCrossentropy, metrics::SparseCategoricalCrossentropy>(all);
    add_metric<metrics::BinaryCrossentropy>(all, {"bce", "BCE"});
    add_metric<metrics::MeanSquaredError>(all, {"mse", "MSE"});
    add_metric<metrics::MeanAbsoluteError>(all, {"mae", "MAE"});
    add_metric<metrics::MeanAbsolutePercentageError>(all, {"mape", "MAPE"});
    add_metric<metrics::MeanSquaredLogarithmicError>(all, {"msle", "MSLE"});
  });
  return all;
}

/// The mean of a function, with all the shared options.
class FunctionMetric : public MeanMetricWrapper {
 public:
  FunctionMetric(SampleFunction fn, const MetricOptions& common,
                 std::optional<bool> higher_is_better = {})
      : MeanMetricWrapper(std::move(fn), common, higher_is_better) {}
};

/// Keras takes any loss as a metric. A function gives the mean over all samples, and an object the
/// mean of its batches' losses.
Ref<Metric> mean_of_loss(Identifier identifier) {
  if (!identifier.options.contains("reduction")) identifier.options.set("reduction", "none");
  const Ref<Loss> loss = make_loss(identifier);
  const auto values = [loss](const Tensor& y_true, const Tensor& y_pred) {
    return loss(y_true, y_pred);
  };
  return make<FunctionMetric>(values, MetricOptions{.name = loss->name()}, false);
}

Ref<Metric> make_metric(const Identifier& identifier) {
  const bool is_loss =
      identifier.options.contains("reduction") || !metric_registry().find(identifier.name);
  if (is_loss && saved_loss_name(identifier.name)) return mean_of_loss(identifier);
  ConfigReader reader(identifier.options);
  MetricOptions common;
  common.name = reader.take<std::optional<std::string>>("name").value_or("");
  common.dtype = take_dtype(reader);
  return metric_registry().make(identifier.name, reader, common);
}

}  // namespace

std::vector<std::string> registered_metrics() { return metric_registry().classes(); }

void register_metric_class(std::string_view class_name, const std::type_info& type,
                           std::function<Ref<Metric>(ConfigReader&, const MetricOptions&)> factory,
                           Config (*options)(const Metric&)) {
  metric_registry().add(class_name,
                        {std::move(factory), &type, std::string(class_name), false, options});
}

}  // namespace detail

void register_metric(std::string_view name, SampleFunction fn) {
  const auto wrap = [fn = std::move(fn)](ConfigReader&, const MetricOptions& common) {
    return make<detail::FunctionMetric>(fn, common);
  };
  detail::metric_registry().add(name, {wrap, nullptr, std::string(name)});
}

MetricSpec::MetricSpec(std::string name, SampleFunction fn)
    : metric_(make<MeanMetricWrapper>(std::move(name), std::move(fn))) {}

void MetricSpec::check() const { resolve({}, {}); }

Ref<Metric> MetricSpec::resolve(const Shape& y_true, const Shape& y_pred) const {
  if (config_.is_null()) return metric_;
  detail::Identifier identifier(config_);
  if (config_.is_string() && detail::is_name_of(identifier.name, "accuracy", "acc")) {
    identifier.name = detail::form_for(y_true, y_pred) + "_accuracy";
  } else if (detail::is_name_of(identifier.name, "crossentropy", "ce")) {
    identifier.name = detail::form_for(y_true, y_pred) + "_crossentropy";
  }
  Ref<Metric> metric = detail::make_metric(identifier);
  // A class that takes no options is logged under the given name too.
  if (const Config& name = identifier.options.get("name"); name.is_string()) {
    metric->options_.name = name.string();
  }
  return metric;
}

Config to_config(const MetricSpec& spec) {
  if (spec.metric_) return detail::metric_registry().serialize(*spec.metric_);
  if (!spec.config_.is_string()) return spec.config_;
  const std::string& name = spec.config_.string();
  // Keras looks up a user's name, or a loss's, only inside a serialized object.
  if (const auto entry = detail::metric_registry().find(name)) {
    if (entry->is_built_in) return name;
    if (entry->type == nullptr) return detail::keras_function(entry->saved_name);
    return detail::metric_registry().serialize(*spec.resolve({}, {}));
  }
  const std::optional<std::string> loss = detail::saved_loss_name(name);
  if (!loss) return name;
  return detail::keras_object(
      "keras.metrics", "MeanMetricWrapper",
      Config::dict({{"name", name}, {"dtype", "float32"}, {"fn", detail::keras_function(*loss)}}));
}

void from_config(const Config& config, MetricSpec& spec) {
  spec.config_ = config;
  spec.metric_ = nullptr;
}

}  // namespace cornu

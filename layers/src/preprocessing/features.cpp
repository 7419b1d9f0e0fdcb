#include <algorithm>
#include <cmath>

#include "call/build.h"
#include "core/checks.h"
#include "core/layer_state.h"
#include "core/trees.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/preprocessing.h"
#include "preprocessing/encoding.h"
#include "serialization/builtin_layers.h"

namespace cornu {

CORNU_FIELDS(NormalizationOptions, axis, mean, variance, invert)
CORNU_FIELDS(CategoryEncodingOptions, num_tokens, output_mode)
CORNU_FIELDS(DiscretizationOptions, bin_boundaries, num_bins, epsilon, output_mode)

struct detail::Boundaries : Adaptable {
  std::optional<std::vector<double>> values;
};

namespace {

/// The mean of `term(data)` over `axes`, in float64. It takes the rows in chunks, to save memory.
Tensor exact_mean(const Tensor& data, const Ints& axes, FunctionRef<Tensor(const Tensor&)> term) {
  constexpr std::int64_t kElementsAtOnce = 1 << 20;
  const std::int64_t rows = data.dim(0);
  const bool sums_rows = !axes.empty() && axes[0] == 0;
  const std::int64_t step = sums_rows ? kElementsAtOnce * rows / data.size() + 1 : rows;
  Tensor total = zeros({}, DType::float64);
  for (std::int64_t row = 0; row < rows; row += step) {
    total += sum(term(cast(slice_axis(data, 0, {row, row + step}), DType::float64)), axes, true);
  }
  return total / (data.size() / total.size());
}

/// A quantile sketch: ascending values, each with the weight of the samples that it represents.
struct Sketch {
  std::vector<double> values;
  std::vector<double> weights;
};

/// The quantiles at the multiples of `step`, unless `sketch` is already that coarse.
Sketch compressed(const Sketch& sketch, double step) {
  if (std::ssize(sketch.values) * step < 1) return sketch;
  std::vector<double> reached;
  double total = 0;
  for (const double weight : sketch.weights) reached.push_back(total += weight);
  Sketch result;
  double previous = 0;
  for (int i = 1; i <= std::ceil(1 / step - 1e-9); ++i) {
    const double wanted = std::clamp(i * step * total, reached.front(), total);
    const std::size_t high = std::ranges::lower_bound(reached, wanted) - reached.begin();
    const std::size_t low = high == 0 ? 0 : high - 1;
    const double share = high == 0 ? 0 : (wanted - reached[low]) / (reached[high] - reached[low]);
    result.values.push_back(std::lerp(sketch.values[low], sketch.values[high], share));
    result.weights.push_back(wanted - std::exchange(previous, wanted));
  }
  return result;
}

/// Approximates the quantiles by Keras's method, so that `adapt` finds the same bins as there.
std::vector<double> quantile_boundaries(const Tensor& data, int bins, double epsilon) {
  std::vector<float> sorted = data.to_vector<float>();
  if (sorted.empty() || !std::ranges::all_of(sorted, [](float x) { return std::isfinite(x); })) {
    throw ValueError("adapt needs at least one number, and only finite ones");
  }
  std::ranges::sort(sorted);
  const auto stride = std::max<std::size_t>(std::ssize(sorted) / (1 / epsilon), 1);
  Sketch sketch;
  for (std::size_t i = stride - 1; i < sorted.size(); i += stride) {
    sketch.values.push_back(sorted[i]);
  }
  sketch.weights.assign(sketch.values.size(), 1);
  std::vector<double> boundaries = compressed(compressed(sketch, epsilon), 1.0 / bins).values;
  boundaries.pop_back();
  for (double& boundary : boundaries) boundary = static_cast<float>(boundary);
  return boundaries;
}

/// Reads a layer that has Keras's option `sparse`. The dense output has the same values.
template <typename T>
Ref<Layer> read_ignoring_sparse(ConfigReader& config, const LayerOptions& common) {
  config.ignore({"sparse"});
  return detail::read_layer<T>(config, common);
}

}  // namespace

Tensor detail::encode_ids(const Tensor& ids, std::string_view mode, std::int64_t depth, DType dtype,
                          const Tensor& count_weights) {
  Tensor x = cast(ids.rank() == 0 ? expand_dims(ids, 0) : ids, DType::int64);
  if (mode == "one_hot") {
    return one_hot(x.rank() > 1 && x.dim(-1) == 1 ? squeeze(x, -1) : x, depth, dtype);
  }
  const Tensor is_known = logical_and(x >= 0, x < depth);
  Tensor amounts = cast(is_known, dtype);
  if (count_weights.defined()) amounts *= cast(count_weights, dtype);
  // Keras pools over axis 1, whatever the rank.
  const int pooled = std::min(x.rank() - 1, 1);
  const Shape result = x.shape().without(pooled) + Shape{depth};
  const Tensor row_starts =
      reshape(arange(result.size() / depth, DType::int64) * depth, x.shape().with(pooled, 1));
  const Tensor cells = reshape(row_starts + where(is_known, x, 0), {x.size()});
  const Tensor counts = reshape(
      index_add(zeros({result.size()}, dtype), cells, reshape(amounts, {x.size()})), result);
  return mode == "count" ? counts : minimum(counts, 1);
}

Normalization::Normalization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.supports_masking = true}) {
  if (options.mean.has_value() != options.variance.has_value()) {
    throw ValueError("Normalization needs both `mean` and `variance`, or neither");
  }
}

void Normalization::build(const Shape& input) {
  kept_axes_ = Axes(options().axis).in(input);
  Ints sizes;
  InputSpec spec;
  for (std::int64_t& axis : kept_axes_) {
    sizes.push_back(detail::known_size(input, axis));
    axis -= input.rank();  // From the end, so that a sample without a batch fits too.
    spec.axes.emplace_back(axis, sizes.back());
  }
  set_input_spec(spec);
  const Shape shape(sizes);
  if (options().mean) {
    for (const Numbers& given : {*options().mean, *options().variance}) {
      const Shape found = given.as(dtype()).shape();
      if (found.size() != 1 && found.size() != shape.size() &&
          broadcast_shapes(found, shape) != shape) {
        throw ShapeError("expected `mean` and `variance` of shape ", shape, ", found ", found);
      }
    }
    return;
  }
  mean_ = add_weight("mean", shape, {.initializer = "zeros", .trainable = false});
  variance_ = add_weight("variance", shape, {.initializer = "ones", .trainable = false});
  // Unused, but Keras's files hold it.
  add_weight("count", {}, {.initializer = "zeros", .dtype = DType::int64, .trainable = false});
}

void Normalization::adapt(const Tensor& data) {
  if (options().mean)
    throw UsageError('"', name(), "\" was given its statistics, so it cannot adapt");
  if (data.rank() == 0 || data.size() == 0) {
    throw ShapeError('"', name(), "\" cannot adapt to data of shape ", data.shape());
  }
  detail::build_layer(*this, detail::placeholder({data.shape(), compute_dtype()}));
  Ints pooled;
  for (int axis = 0; axis < data.rank(); ++axis) {
    if (std::ranges::count(kept_axes_, axis - data.rank()) == 0) pooled.push_back(axis);
  }
  const Tensor centre = exact_mean(data, pooled, [](const Tensor& x) { return x; });
  const Tensor spread =
      exact_mean(data, pooled, [&](const Tensor& x) { return square(x - centre); });
  mean_.assign(cast(reshape(centre, mean_.shape()), dtype()));
  variance_.assign(cast(reshape(spread, variance_.shape()), dtype()));
}

Tensor Normalization::call(const Tensor& input) {
  Shape along(Ints::repeat(1, input.rank()));
  Ints sizes;
  for (const std::int64_t axis : kept_axes_) {
    along = along.with(axis, input.dim(axis));
    sizes.push_back(input.dim(axis));
  }
  const auto statistic = [&](const std::optional<Numbers>& given, const Variable& adapted) {
    const Tensor values = given ? given->as(compute_dtype()) : adapted.value();
    if (values.size() == 1) return reshape(values, {});
    return reshape(values.size() == along.size() ? values : broadcast_to(values, Shape(sizes)),
                   along);
  };
  const Tensor x = cast(input, compute_dtype());
  const Tensor centre = statistic(options().mean, mean_);
  const Tensor deviation = maximum(sqrt(statistic(options().variance, variance_)), 1e-7);
  return options().invert ? x * deviation + centre : (x - centre) / deviation;
}

CategoryEncoding::CategoryEncoding(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false, .argument_names = {"count_weights"}}) {
  detail::require_positive("num_tokens", options.num_tokens);
  detail::require_one_of("output_mode", options.output_mode, {"one_hot", "multi_hot", "count"});
}

Tensor CategoryEncoding::call(const Tensor& input) {
  const Tensor weights = argument("count_weights");
  if (weights.defined() && options().output_mode != "count") {
    throw ValueError("`count_weights` needs the output_mode \"count\"");
  }
  return detail::encode_ids(input, options().output_mode, options().num_tokens, compute_dtype(),
                            weights);
}

Discretization::Discretization(const Options& options, const LayerOptions& common)
    : LayerWith(options, common, {.autocast = false}),
      boundaries_(
          std::make_shared<detail::Boundaries>(detail::Boundaries{{}, options.bin_boundaries})) {
  detail::require_one_of("output_mode", options.output_mode,
                         {"int", "one_hot", "multi_hot", "count"});
  detail::require_positive("epsilon", options.epsilon);
  detail::require_fraction("epsilon", options.epsilon);
  if (options.num_bins) detail::require_positive("num_bins", *options.num_bins);
  if (!options.bin_boundaries && !options.num_bins) {
    throw ValueError("Discretization needs `bin_boundaries`, or `num_bins` and then adapt()");
  }
  if (options.bin_boundaries && !std::ranges::is_sorted(*options.bin_boundaries)) {
    throw ValueError("expected ascending `bin_boundaries`, found ",
                     to_config(options.bin_boundaries));
  }
}

void Discretization::adapt(const Tensor& data) {
  if (!options().num_bins) throw UsageError('"', name(), "\" needs `num_bins` to adapt");
  auto adapted = std::make_shared<detail::Boundaries>();
  adapted->values = quantile_boundaries(data, *options().num_bins, options().epsilon);
  std::exchange(boundaries_, adapted)->is_current.set(false);
}

Config Discretization::get_config() const {
  Config config = Layer::get_config().set("bin_boundaries", to_config(boundaries_->values));
  config.erase("trainable");  // Keras's class does not take it.
  return config;
}

Ref<Layer> Discretization::clone_structure(detail::Cloner& /*cloner*/) const {
  Options adapted = options();
  adapted.bin_boundaries = boundaries_->values;
  return make<Discretization>(adapted, detail::LayerState::of(*this).clone_options());
}

Tensor Discretization::call(const Tensor& input) {
  boundaries_->is_current.get();
  if (!boundaries_->values) throw UsageError("it has no boundaries yet. Call adapt() first.");
  const std::vector<double>& values = *boundaries_->values;
  const DType exact =
      is_floating(input.dtype()) ? promote(input.dtype(), DType::float32) : DType::float64;
  Tensor bins = searchsorted(cast(Tensor::copy_of(values, {std::ssize(values)}), exact),
                             cast(input, exact), "right");
  if (options().output_mode == "int") return bins;
  return detail::encode_ids(bins, options().output_mode, std::ssize(values) + 1, compute_dtype());
}

CORNU_FIELDS(PipelineOptions, layers)

Pipeline::Pipeline(const Options& options, const LayerOptions& common)
    : Layer(common, {.autocast = false}) {
  if (options.layers.empty()) throw ValueError("`layers` is empty: give it at least one layer.");
  const std::vector<std::string> paths = detail::paths_by_class(options.layers, "_pipeline_layers");
  for (const Ref<Layer>& layer : options.layers) {
    options_.layers.push_back(add(paths[options_.layers.size()], layer));
  }
}

Config Pipeline::get_config() const {
  return Config::dict({{"name", name()}}).update(options_config(options_));
}

Tree Pipeline::call(const Tree& inputs) {
  Tree x = inputs;
  for (const Ref<Layer>& layer : options_.layers) x = layer(x);
  return x;
}

void detail::add_feature_layers(BuiltinLayers& layers) {
  layers.add<Pipeline>("Pipeline");
  layers.add<Normalization>("Normalization");
  layers.add<CategoryEncoding>("CategoryEncoding", read_ignoring_sparse<CategoryEncoding>);
  layers.add<Discretization>("Discretization", read_ignoring_sparse<Discretization>);
}

}  // namespace cornu

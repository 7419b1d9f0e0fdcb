#include "cornu/layers/reshaping.h"

#include <algorithm>

#include "core/checks.h"
#include "core/trees.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/ops/image.h"
#include "cornu/framework/ops/indexing.h"
#include "cornu/framework/ops/math.h"
#include "serialization/builtin_layers.h"

namespace cornu {

static Config to_config(const Margins& margins) { return to_config(margins.entries); }

static void from_config(const Config& config, Margins& margins) {
  from_config(config.is_number() ? Config::list({config}) : config, margins.entries);
}

CORNU_FIELDS(ReshapeOptions, target_shape)
CORNU_FIELDS(PermuteOptions, dims)
CORNU_FIELDS(RepeatVectorOptions, n)
CORNU_FIELDS(CroppingOptions, cropping, data_format)
CORNU_FIELDS(ZeroPaddingOptions, padding, data_format)
CORNU_FIELDS(UpSamplingOptions, size, data_format, interpolation)

namespace {

/// Drops the mask. A reshape that changes nothing returns its input, which would keep it.
Tensor unmasked(const Tensor& x) { return detail::with_mask(x, {}); }

/// Upsamples along `axis` with the first pixels aligned: after each pixel come `factor` - 1 that
/// are interpolated toward the next. The last pixel is repeated.
Tensor upsample_asymmetric(const Tensor& images, int axis, std::int64_t factor) {
  const std::int64_t size = images.dim(axis);
  const Tensor x = is_floating(images.dtype()) ? images : cast(images, DType::float32);
  const Tensor next = take(x, minimum(arange(size) + 1, size - 1), axis);
  const Tensor fractions = reshape(cast(arange(factor), x.dtype()) / factor,
                                   Shape{1, 1, 1, 1, 1}.with(axis + 1, factor));
  const Tensor spread = expand_dims(x, axis + 1) + expand_dims(next - x, axis + 1) * fractions;
  return reshape(spread, x.shape().with(axis, size * factor));
}

/// `margins` as a pair (before, after) for each of `rank` axes.
std::vector<Ints> margin_pairs(std::string_view option, const Margins& margins, int rank,
                               int fallback) {
  std::vector<Ints> ends = margins.entries;
  if (ends.empty()) ends.emplace_back(fallback);
  if (rank == 1 && ends.size() == 2 && ends[0].size() == 1 && ends[1].size() == 1) {
    ends = std::vector<Ints>(1, Ints{ends[0][0], ends[1][0]});
  }
  if (ends.size() == 1 && ends[0].size() == 1) ends.resize(rank, Ints(ends[0]));
  bool fits = std::ssize(ends) == rank;
  for (Ints& pair : ends) {
    if (pair.size() == 1) pair = Ints::repeat(pair[0], 2);
    fits = fits && pair.size() == 2 && std::min(pair[0], pair[1]) >= 0 &&
           std::max(pair[0], pair[1]) <= INT32_MAX;
  }
  if (fits) return ends;
  throw ValueError("expected `", option,
                   "` to be a number of 0 or more, or one or two for each of ", rank,
                   " spatial axes, found ", to_config(margins));
}

Config margins_config(const std::vector<Ints>& ends) {
  return ends.size() == 1 ? to_config(ends[0]) : to_config(ends);
}

int first_spatial_axis(std::string_view data_format) {
  return detail::is_channels_first(data_format) ? 2 : 1;
}

/// Checks `data_format` for the layers whose 1D class in Keras does not have that option.
void check_format(std::string_view data_format, int rank) {
  if (detail::is_channels_first(data_format) && rank == 1) {
    throw UnsupportedError("with one spatial axis, `data_format` must be \"channels_last\"");
  }
}

}  // namespace

Reshape::Reshape(const Options& options, const LayerOptions& common) : LayerWith(options, common) {
  const Ints& sizes = options.target_shape;
  if (std::ranges::count(sizes, -1) > 1 ||
      std::ranges::any_of(sizes, [](auto n) { return n < -1; })) {
    throw ValueError("expected `target_shape` to have sizes and at most one -1, found ", sizes);
  }
}

Config Reshape::get_config() const {
  const Ints& sizes = options().target_shape;
  return Layer::get_config().set("target_shape", Config::list({sizes.begin(), sizes.end()}));
}

Shape Reshape::shape_for(const Shape& input) const {
  Ints sizes = options().target_shape;
  const Shape sample = input.slice(1);
  if (sample.is_known()) {
    const auto open = std::ranges::find(sizes, -1);
    if (open != sizes.end()) {
      *open = 1;
      *open = sample.size() / std::max<std::int64_t>(Shape(sizes).size(), 1);
    }
    if (Shape(sizes).size() != sample.size()) {
      throw ShapeError("cannot give the shape ", options().target_shape, " to samples of shape ",
                       sample, ", which have ", sample.size(), " elements");
    }
  }
  return Shape(sizes).inserting(0, input[0]);
}

// Tracing `call` would try made-up values for unknown sizes, which need not fit the target shape.
Tree Reshape::compute_output_spec(const Tree& inputs) {
  return inputs.map(
      [&](const Tensor& x) { return detail::placeholder({shape_for(x.shape()), x.dtype()}); });
}

Tensor Reshape::call(const Tensor& input) {
  return unmasked(reshape(input, shape_for(input.shape())));
}

Permute::Permute(const Options& options, const LayerOptions& common) : LayerWith(options, common) {
  const int rank = std::ssize(options.dims) + 1;
  if (rank == 1 || !std::ranges::is_permutation(options.dims, Ints::range(1, rank))) {
    throw ValueError("expected `dims` to have each axis from 1 on once, found ", options.dims);
  }
  set_input_spec({.ndim = rank});
}

Tensor Permute::call(const Tensor& input) {
  return unmasked(transpose(input, Shape(options().dims).inserting(0, 0).dims()));
}

RepeatVector::RepeatVector(const Options& options, const LayerOptions& common)
    : LayerWith(options, common) {
  detail::require_positive("n", options.n);
  set_input_spec({.ndim = 2});
}

Tensor RepeatVector::call(const Tensor& input) {
  return broadcast_to(expand_dims(input, 1), input.shape().inserting(1, options().n));
}

Cropping::Cropping(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(options, common),
      margins_(margin_pairs("cropping", options.cropping, rank, rank == 2 ? 0 : 1)) {
  check_format(options.data_format, rank);
  set_input_spec({.ndim = rank + 2});
}

Config Cropping::get_config() const {
  Config config = Layer::get_config().set("cropping", margins_config(margins_));
  if (margins_.size() == 1) config.erase("data_format");
  return config;
}

Tensor Cropping::call(const Tensor& input) {
  std::vector<Slice> kept(first_spatial_axis(options().data_format));
  for (const Ints& ends : margins_) {
    const std::int64_t stop = input.dim(std::ssize(kept)) - ends[1];
    if (stop <= ends[0]) {
      throw ShapeError("cropping ", margins_config(margins_),
                       " leaves nothing of an input of shape ", input.shape());
    }
    kept.push_back({ends[0], stop});
  }
  return unmasked(slice(input, kept));
}

ZeroPadding::ZeroPadding(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(options, common), margins_(margin_pairs("padding", options.padding, rank, 1)) {
  detail::is_channels_first(options.data_format);
  set_input_spec({.ndim = rank + 2});
}

Config ZeroPadding::get_config() const {
  return Layer::get_config().set("padding", margins_config(margins_));
}

Tensor ZeroPadding::call(const Tensor& input) {
  PadWidths widths(first_spatial_axis(options().data_format));
  for (const Ints& ends : margins_) widths.emplace_back(ends[0], ends[1]);
  widths.resize(input.rank());
  return unmasked(pad(input, widths));
}

UpSampling::UpSampling(int rank, const Options& options, const LayerOptions& common)
    : LayerWith(options, common), factors_(detail::per_axis("size", options.size, rank)) {
  check_format(options.data_format, rank);
  for (const std::int64_t factor : factors_) {
    if (factor > INT32_MAX) throw ValueError("`size` is too large: ", factors_);
  }
  if (rank != 2) detail::require_one_of("interpolation", options.interpolation, {"nearest"});
  set_input_spec({.ndim = rank + 2});
}

Config UpSampling::get_config() const {
  Config config = Layer::get_config().set("size", to_config(factors_));
  if (factors_.size() != 2) config.erase("interpolation");
  if (factors_.size() == 1) config.set("size", factors_[0]).erase("data_format");
  return config;
}

Tensor UpSampling::call(const Tensor& input) {
  const std::string& format = options().data_format;
  if (options().interpolation != "nearest") {
    const Tensor x = detail::to_channels_last(input, format);
    const Tensor resized =
        options().interpolation == "asymmetric_bilinear"
            ? upsample_asymmetric(upsample_asymmetric(x, 1, factors_[0]), 2, factors_[1])
            : image::resize(x, x.dim(1) * factors_[0], x.dim(2) * factors_[1],
                            {.interpolation = options().interpolation});
    return unmasked(detail::from_channels_last(resized, format));
  }
  // One broadcast repeats along all axes, where `repeat` would make a pass for each.
  Shape spaced = input.shape();
  Shape spread = spaced;
  Shape result = spaced;
  for (int i = std::ssize(factors_) - 1; i >= 0; --i) {
    const int axis = first_spatial_axis(format) + i;
    spaced = spaced.inserting(axis + 1, 1);
    spread = spread.inserting(axis + 1, factors_[i]);
    result = result.with(axis, Shape{result[axis], factors_[i]}.size());
  }
  return unmasked(reshape(broadcast_to(reshape(input, spaced), spread), result));
}

void detail::add_reshaping_layers(BuiltinLayers& layers) {
  layers.add<Reshape>("Reshape");
  layers.add<Permute>("Permute");
  layers.add<RepeatVector>("RepeatVector");
  layers.add_ranks<Cropping>("Cropping");
  layers.add_ranks<ZeroPadding>("ZeroPadding");
  layers.add_ranks<UpSampling>("UpSampling");
}

}  // namespace cornu

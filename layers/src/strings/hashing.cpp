#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/internal/string_inputs.h"
#include "preprocessing/encoding.h"
#include "serialization/builtin_layers.h"
#include "strings/hashes.h"

namespace cornu {

CORNU_FIELDS(HashingOptions, num_bins, mask_value, salt, output_mode)
CORNU_FIELDS(HashedCrossingOptions, num_bins, output_mode)

namespace {

/// A layer that gives the numbers of bins is of an integer dtype, unless it is told otherwise.
LayerOptions with_output_dtype(LayerOptions common, std::string_view output_mode) {
  if (!common.dtype && output_mode == "int") common.dtype = DType::int64;
  return common;
}

void check_bins(std::int64_t bins) {
  if (bins < 1) throw ValueError("expected `num_bins` of at least 1, found ", bins);
}

Tensor encode_bins(const Tensor& bins, std::string_view mode, std::int64_t count, DType dtype) {
  return mode == "int" ? cast(bins, dtype) : detail::encode_ids(bins, mode, count, dtype);
}

/// Whether bin 0 is kept for the mask.
bool reserves_bin(const HashingOptions& options) {
  return !options.mask_value.is_null() && options.num_bins > 1;
}

/// 64 bits as two ids, and back.
std::vector<std::int32_t> halves_of(std::uint64_t bits) {
  return {static_cast<std::int32_t>(bits >> 32), static_cast<std::int32_t>(bits)};
}

Tensor from_halves(const Tensor& ids) {
  constexpr std::int64_t kHalf = std::int64_t{1} << 32;
  const auto half = [&](int index) { return gather(ids, tensor(index), -1); };
  const Tensor high = where(half(0) < kHalf / 2, half(0), half(0) - kHalf);
  return high * kHalf + mod(half(1), kHalf);
}

template <typename T>
Ref<Layer> read_hashing(ConfigReader& config, const LayerOptions& common) {
  config.ignore({"sparse"});
  return detail::read_layer<T>(config, common);
}

}  // namespace

Hashing::Hashing(const Options& options, const LayerOptions& common)
    : LayerWith(options, with_output_dtype(common, options.output_mode), {.autocast = false}),
      StringReader(
          Config::list({options.num_bins, options.mask_value, detail::salt_config(options.salt)})) {
  check_bins(options.num_bins);
  detail::check_salt(options.salt);
  detail::require_one_of("output_mode", options.output_mode,
                         {"int", "one_hot", "multi_hot", "count"});
}

Config Hashing::get_config() const {
  return Layer::get_config().set("salt", detail::salt_config(options().salt));
}

std::vector<std::int32_t> Hashing::read(std::string_view text) const {
  const std::int64_t first = reserves_bin(options()) ? 1 : 0;
  if (first == 1 && text == options().mask_value.string()) return halves_of(0);
  return halves_of(first + detail::hash_bin(text, options().num_bins - first, options().salt));
}

Tensor Hashing::call(const Tensor& input) {
  const Options& given = options();
  const bool takes_strings = detail::holds_strings(input);
  if (reserves_bin(given) && given.mask_value.is_string() != takes_strings) {
    throw TypeError("the `mask_value` ", given.mask_value, " does not suit ",
                    takes_strings ? "strings" : "numbers");
  }
  Tensor bins;
  if (takes_strings) {
    bins = from_halves(ids_in(input));
  } else if (reserves_bin(given)) {
    const Tensor is_masked = is_floating(input.dtype()) ? equal(input, given.mask_value.real())
                                                        : equal(input, given.mask_value.integer());
    bins = where(is_masked, 0, 1 + detail::hash_bins(input, given.num_bins - 1, given.salt));
  } else {
    bins = detail::hash_bins(input, given.num_bins, given.salt);
  }
  return encode_bins(bins, given.output_mode, given.num_bins, compute_dtype());
}

HashedCrossing::HashedCrossing(const Options& options, const LayerOptions& common)
    : LayerWith(options, with_output_dtype(common, options.output_mode), {.autocast = false}),
      StringReader("fingerprint") {
  check_bins(options.num_bins);
  detail::require_one_of("output_mode", options.output_mode, {"int", "one_hot"});
}

std::vector<std::int32_t> HashedCrossing::read(std::string_view text) const {
  return halves_of(detail::hash_of(text));
}

Tree HashedCrossing::call(const Tree& inputs) {
  std::vector<Tensor> features = inputs.flatten();
  if (features.size() < 2)
    throw ValueError("expected at least two inputs, found ", describe(inputs));
  for (Tensor& feature : features) {
    if (is_floating(feature.dtype()))
      throw TypeError("expected integers or strings, found ", feature.spec());
    feature =
        detail::holds_strings(feature) ? from_halves(ids_in(feature)) : cast(feature, DType::int64);
    const bool is_one = feature.rank() < 2 || (feature.rank() == 2 && feature.dim(1) == 1);
    if (!is_one || feature.shape() != features[0].shape()) {
      throw ShapeError("expected inputs that are all (batch) or all (batch, 1), found ",
                       feature.shape());
    }
  }
  return encode_bins(detail::cross_bins(features, options().num_bins), options().output_mode,
                     options().num_bins, compute_dtype());
}

void detail::add_hashing_layers(BuiltinLayers& layers) {
  layers.add<Hashing>("Hashing", read_hashing<Hashing>);
  layers.add<HashedCrossing>("HashedCrossing", read_hashing<HashedCrossing>);
}

}  // namespace cornu

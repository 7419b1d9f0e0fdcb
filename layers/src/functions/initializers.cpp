#include "cornu/layers/initializers.h"

#include <algorithm>
#include <cmath>

#include "audio/stft_initializer.h"
#include "core/checks.h"
#include "cornu/framework/ops.h"
#include "functions/initializers.h"
#include "functions/keras_functions.h"

namespace cornu {
namespace detail {

template <Scaling Author, bool Uniform>
Fields fields_of(NamedScaling<Author, Uniform>& options) {
  return named_fields("seed, input_axes, output_axes",
                      {options.seed, options.input_axes, options.output_axes});
}

}  // namespace detail

namespace initializers {

CORNU_FIELDS(Constant, value)
CORNU_FIELDS(Identity, gain)
CORNU_FIELDS(RandomNormal, mean, stddev, seed)
CORNU_FIELDS(TruncatedNormal, mean, stddev, seed)
CORNU_FIELDS(RandomUniform, minval, maxval, seed)
CORNU_FIELDS(Orthogonal, gain, seed)
CORNU_FIELDS(VarianceScaling, scale, mode, distribution, seed, input_axes, output_axes)

namespace {

/// The fan-in and fan-out of a kernel.
std::pair<double, double> fans(const Shape& shape, const VarianceScaling& options) {
  if (!options.input_axes.empty() && !options.output_axes.empty()) {
    const auto product = [&](const Ints& axes) {
      double size = 1;
      for (const std::int64_t axis : axes) size *= shape[axis];
      return size;
    };
    return {product(options.input_axes), product(options.output_axes)};
  }
  if (shape.rank() < 2) return {shape.size(), shape.size()};
  const double window = shape.slice(0, -2).size();
  return {window * shape[-2], window * shape[-1]};
}

/// Gram-Schmidt, recursively by halves so that the work is in large matrix products.
Tensor orthonormal_rows(const Tensor& rows) {
  if (rows.dim(0) <= 1) return rows * rsqrt(sum(square(rows)));
  const std::vector<Tensor> halves = split_at(rows, rows.dim(0) / 2);
  const Tensor first = orthonormal_rows(halves[0]);
  const Tensor overlaps = matmul(halves[1], first, {.transpose_b = true});
  return concatenate({first, orthonormal_rows(halves[1] - matmul(overlaps, first))});
}

}  // namespace

Tensor Zeros::operator()(const Shape& shape, DType dtype) const { return zeros(shape, dtype); }
Tensor Ones::operator()(const Shape& shape, DType dtype) const { return ones(shape, dtype); }

Tensor Constant::operator()(const Shape& shape, DType dtype) const {
  return broadcast_to(value.as(dtype), shape);
}

Tensor Identity::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() != 2) throw ShapeError("Identity: expected a matrix, found the shape ", shape);
  return cast(one_hot(arange(shape[0]), shape[1], dtype) * gain, dtype);
}

Tensor RandomNormal::operator()(const Shape& shape, DType dtype) const {
  return random::normal(shape, mean, stddev, dtype, seed);
}

Tensor TruncatedNormal::operator()(const Shape& shape, DType dtype) const {
  return random::truncated_normal(shape, mean, stddev, dtype, seed);
}

Tensor RandomUniform::operator()(const Shape& shape, DType dtype) const {
  return random::uniform(shape, minval, maxval, dtype, seed);
}

Tensor Orthogonal::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() < 2) throw ShapeError("Orthogonal: expected two axes or more, found ", shape);
  const std::int64_t rows = shape.without(-1).size();
  const std::int64_t columns = shape[-1];
  const Shape wide = {std::min(rows, columns), std::max(rows, columns)};
  Tensor basis = orthonormal_rows(random::normal(wide, 0, 1, promote(dtype, DType::float32), seed));
  // Rounding grows with the condition number. That is about 6 for a random matrix twice as wide as
  // it is tall, and has no bound for a square one, which takes a second pass.
  if (wide[1] < 2 * wide[0]) basis = orthonormal_rows(basis);
  return cast(reshape(rows > columns ? transpose(basis) : basis, shape) * gain, dtype);
}

Tensor VarianceScaling::operator()(const Shape& shape, DType dtype) const {
  detail::require_positive("scale", scale);
  detail::require_one_of("mode", mode, {"fan_in", "fan_out", "fan_avg"});
  detail::require_one_of("distribution", distribution,
                         {"truncated_normal", "normal", "untruncated_normal", "uniform"});
  const auto [in, out] = fans(shape, *this);
  const double fan = mode == "fan_in" ? in : mode == "fan_out" ? out : (in + out) / 2;
  const double stddev = std::sqrt(scale / std::max(fan, 1.0));
  if (distribution == "untruncated_normal") return random::normal(shape, 0, stddev, dtype, seed);
  if (distribution == "uniform") {
    const double limit = std::sqrt(3.0) * stddev;
    return random::uniform(shape, -limit, limit, dtype, seed);
  }
  // The standard deviation of a standard normal distribution that is truncated to [-2, 2].
  constexpr double kTruncatedStddev = 0.8796256610342398;
  return random::truncated_normal(shape, 0, stddev / kTruncatedStddev, dtype, seed);
}

}  // namespace initializers

namespace detail {

Initializer with_fan_axes(const Initializer& initializer, const Ints& input_axes,
                          const Ints& output_axes) {
  using namespace initializers;
  Initializer result = initializer;
  const auto set_axes = [&]<typename... Kinds>(Kinds... kinds) {
    const auto set_axes_if = [&]<typename Kind>(Kind copy) {
      if (initializer.get_if<Kind>() == nullptr) return;
      copy = *initializer.get_if<Kind>();
      if (!copy.input_axes.empty() && !copy.output_axes.empty()) return;
      copy.input_axes = input_axes;
      copy.output_axes = output_axes;
      result = copy;
    };
    (set_axes_if(kinds), ...);
  };
  set_axes(VarianceScaling(), GlorotNormal(), GlorotUniform(), HeNormal(), HeUniform(),
           LecunNormal(), LecunUniform());
  return result;
}

void add_keras_functions(std::vector<FunctionClass<Initializer>>& classes) {
  using namespace initializers;
  const auto add = [&]<typename T>(std::string_view name, T, std::string_view alias = {}) {
    classes.push_back(function_class<Initializer, T>(name, "keras.initializers"));
    if (!alias.empty()) add_alias(classes, std::string(alias));
  };
  add("Zeros", Zeros(), "zero");
  add("Ones", Ones(), "one");
  add("Constant", Constant());
  add("Identity", initializers::Identity(), "IdentityInitializer");
  add("RandomNormal", RandomNormal(), "normal");
  add("TruncatedNormal", TruncatedNormal());
  add("RandomUniform", RandomUniform(), "uniform");
  add("Orthogonal", Orthogonal(), "OrthogonalInitializer");
  add("STFT", STFT(), "STFTInitializer");
  add("VarianceScaling", VarianceScaling());
  add("GlorotNormal", GlorotNormal());
  add("GlorotUniform", GlorotUniform());
  add("HeNormal", HeNormal());
  add("HeUniform", HeUniform());
  add("LecunNormal", LecunNormal());
  add("LecunUniform", LecunUniform());
}

}  // namespace detail
}  // namespace cornu

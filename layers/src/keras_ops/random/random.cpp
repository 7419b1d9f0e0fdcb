// The draws of `keras.random`. Each takes as "seed" the state that Keras drew.

#include "cornu/framework/random.h"

#include "cornu/framework/ops.h"
#include "keras_ops/table.h"

namespace cornu::detail {
namespace {

Shape drawn_shape(OpArguments& in) { return Shape(in.setting<Ints>("shape")); }
DType drawn_dtype(OpArguments& in) { return in.setting("dtype", in.floatx()); }
Seed seed_of(OpArguments& in) { return Seed(in.tensor("seed")); }

/// Whether both arguments are plain numbers or absent, rather than tensors or lists.
bool are_numbers(OpArguments& in, std::string_view first, std::string_view second) {
  const auto is_number = [](const Tree& t) {
    return t.is_none() || t.kind() == Tree::Kind::scalar;
  };
  return is_number(in[first]) && is_number(in[second]);
}

Tensor parameter_of(OpArguments& in, std::string_view name, double fallback, DType dtype) {
  return (in[name].is_none() ? Operand(fallback) : in.operand(name)).as(dtype);
}

Tree run_uniform(OpArguments& in) {
  const DType dtype = drawn_dtype(in);
  if (are_numbers(in, "minval", "maxval")) {
    return random::uniform(drawn_shape(in), in.setting("minval", 0.0), in.setting("maxval", 1.0),
                           dtype, seed_of(in));
  }
  const Tensor low = parameter_of(in, "minval", 0, dtype);
  const Tensor high = parameter_of(in, "maxval", 1, dtype);
  const Tensor drawn =
      low + random::uniform(drawn_shape(in), 0, 1, dtype, seed_of(in)) * (high - low);
  return where(equal(drawn, high), low, drawn);  // Rounding must not reach the excluded end.
}

template <Tensor (*kDraw)(const Shape&, double, double, DType, const Seed&)>
Tree run_normal(OpArguments& in) {
  const DType dtype = drawn_dtype(in);
  if (are_numbers(in, "mean", "stddev")) {
    return kDraw(drawn_shape(in), in.setting("mean", 0.0), in.setting("stddev", 1.0), dtype,
                 seed_of(in));
  }
  return kDraw(drawn_shape(in), 0, 1, dtype, seed_of(in)) * parameter_of(in, "stddev", 1, dtype) +
         parameter_of(in, "mean", 0, dtype);
}

Tree run_randint(OpArguments& in) {
  const DType dtype = in.setting("dtype", DType::int32);
  const Tensor low = in.operand("minval").as(DType::int64);
  const Tensor high = in.operand("maxval").as(DType::int64);
  if (are_numbers(in, "minval", "maxval")) {
    return random::randint(drawn_shape(in), low.item<std::int64_t>(), high.item<std::int64_t>(),
                           dtype, seed_of(in));
  }
  const Tensor bits =
      random::randint(drawn_shape(in), 0, std::int64_t{1} << 62, DType::int64, seed_of(in));
  return cast(low + mod(bits, maximum(high - low, 1)), dtype);
}

}  // namespace

void add_random_ops(OpTable& table) {
  table.add({
      {kRandom, "", "beta(shape, alpha, beta, dtype, seed)",
       [](OpArguments& in) {
         return random::beta(drawn_shape(in), in.operand("alpha"), in.operand("beta"),
                             drawn_dtype(in), seed_of(in));
       }},
      {kRandom, "", "binomial(shape, counts, probabilities, dtype, seed)",
       [](OpArguments& in) {
         return random::binomial(drawn_shape(in), in.operand("counts"), in.operand("probabilities"),
                                 drawn_dtype(in), seed_of(in));
       }},
      {kRandom, "", "categorical(logits, num_samples, dtype, seed)",
       [](OpArguments& in) {
         return random::categorical(in.tensor("logits"), in.setting<std::int64_t>("num_samples", 1),
                                    in.setting("dtype", DType::int32), seed_of(in));
       }},
      {kRandom, "", "dropout(inputs, rate, noise_shape, seed)",
       [](OpArguments& in) {
         return random::dropout(in.tensor("inputs"), in.setting("rate", 0.0),
                                in.setting<std::optional<Shape>>("noise_shape"), seed_of(in));
       }},
      {kRandom, "", "gamma(shape, alpha, dtype, seed)",
       [](OpArguments& in) {
         return random::gamma(drawn_shape(in), in.operand("alpha"), drawn_dtype(in), seed_of(in));
       }},
      {kRandom, "", "normal(shape, mean, stddev, dtype, seed)", run_normal<random::normal>},
      {kRandom, "", "randint(shape, minval, maxval, dtype, seed)", run_randint},
      {kRandom, "", "shuffle(x, axis, seed)",
       [](OpArguments& in) {
         return random::shuffle(in.tensor(), in.setting("axis", 0), seed_of(in));
       }},
      {kRandom, "", "truncated_normal(shape, mean, stddev, dtype, seed)",
       run_normal<random::truncated_normal>},
      {kRandom, "", "uniform(shape, minval, maxval, dtype, seed)", run_uniform},
  });
}

}  // namespace cornu::detail

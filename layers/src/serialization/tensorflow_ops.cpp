#include "serialization/tensorflow_ops.h"

#include <array>
#include <cmath>

#include "cornu/framework/numbers.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/random.h"
#include "keras_ops/calling.h"

namespace cornu::detail {
namespace {

Shape requested_shape(OpArguments& in, std::string_view name = "shape") {
  const Shape shape(in.setting<Ints>(name));
  if (shape.is_known()) return shape;
  throw ShapeError("expected sizes of at least 0, found ", config_of(in[name]));
}

/// Sizes as a tensor that has values even in a trace, so that later ops can take it as a setting.
Tensor sizes_tensor(OpArguments& in, const Config& sizes) {
  Numbers numbers;
  from_config(sizes, numbers);
  return numbers.as(in.setting("out_type", DType::int32));
}

Tensor constant_like_request(OpArguments& in, int value) {
  return broadcast_to(Operand(value).as(in.setting("dtype", DType::float32)), requested_shape(in));
}

/// Not `arange`, which would allocate whatever a file asks for while only shapes are inferred.
Tree run_tf_range(OpArguments& in) {
  const bool has_start = !in["limit"].is_none();
  const double start = has_start ? in.setting<double>("start") : 0;
  const double limit = in.setting<double>(has_start ? "limit" : "start");
  const double delta = in.setting("delta", 1.0);
  const double count = std::ceil((limit - start) / delta);
  if (std::isnan(count) || count < 0 || count > INT32_MAX) {
    throw ValueError("cannot count from ", start, " to ", limit, " in steps of ", delta);
  }
  DType dtype = DType::int32;
  for (const char* name : {"start", "limit", "delta"}) {
    if (!in[name].is_none()) dtype = promote(dtype, in.tensor(name).dtype());
  }
  const Tensor units =
      broadcast_to(tensor(1.0, DType::float64), {static_cast<std::int64_t>(count)});
  return cast(start + (cumsum(units, 0) - 1) * delta, in.setting("dtype", dtype));
}

/// A draw comes from the global stream, since no seed would give TensorFlow's numbers.
template <Tensor (*kDraw)(const Shape&, double, double, DType, const Seed&)>
Tree run_tf_normal(OpArguments& in) {
  in.ignore({"seed"});
  const DType dtype = in.setting("dtype", DType::float32);
  Tensor drawn = kDraw(requested_shape(in), 0, 1, dtype, {});
  if (!in["stddev"].is_none()) drawn = drawn * in.operand("stddev").as(dtype);
  return in["mean"].is_none() ? drawn : drawn + in.operand("mean").as(dtype);
}

Tree run_tf_uniform(OpArguments& in) {
  in.ignore({"seed"});
  const DType dtype = in.setting("dtype", DType::float32);
  if (is_floating(dtype)) {
    return random::uniform(requested_shape(in), in.setting("minval", 0.0),
                           in.setting("maxval", 1.0), dtype);
  }
  return random::randint(requested_shape(in), in.setting<std::int64_t>("minval"),
                         in.setting<std::int64_t>("maxval"), dtype);
}

/// Python's `x[key]`, where bit i of each mask says what stands at place i of the key.
Tree run_strided_slice(OpArguments& in) {
  in.ignore({"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"});
  const auto begin = in.setting<Ints>("begin");
  const auto end = in.setting<Ints>("end");
  const auto strides = in.setting("strides", Ints::repeat(1, begin.size()));
  if (end.size() != begin.size() || strides.size() != begin.size() || begin.size() > 32) {
    throw ValueError("expected as many ends and strides as beginnings, and at most 32");
  }
  std::vector<Tree> key;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const auto has = [&](const char* mask) {
      return (in.setting<std::int64_t>(mask) >> i & 1) != 0;
    };
    const Tree range = Tree::dict({{"start", has("begin_mask") ? Tree() : begin[i]},
                                   {"stop", has("end_mask") ? Tree() : end[i]},
                                   {"step", strides[i]}});
    key.push_back(has("ellipsis_mask")      ? Tree("...")
                  : has("new_axis_mask")    ? Tree()
                  : has("shrink_axis_mask") ? Tree(begin[i])
                                            : range);
  }
  return call_keras_op("get_item", std::array<Tree, 2>{in.tensor("input_"), key});
}

/// The old `where`, whose condition may choose whole rows.
Tree run_select(OpArguments& in) {
  Tensor condition = in.tensor("condition");
  const Tensor x = in.tensor();
  while (condition.rank() < x.rank()) condition = expand_dims(condition, -1);
  return where(condition, x, in.tensor("y"));
}

/// `Operation` does the work of these, since it needs a layer's call.
Tree run_ancillary(OpArguments& in) {
  in.ignore({"trainable", "dtype", "unconditional", "aggregation", "metric_name"});
  return in.tensor("inputs");
}

}  // namespace

const std::vector<OpClass>& tensorflow_op_classes() {
  static const std::vector<OpClass> kClasses = {
      {kTensorFlow, "Shape", "shape(input)",
       [](OpArguments& in) { return sizes_tensor(in, to_config(in.tensor("input").shape())); }},
      {kTensorFlow, "Size", "size(input)",
       [](OpArguments& in) { return sizes_tensor(in, in.tensor("input").size()); }},
      {kTensorFlow, "Zeros", "zeros(shape)",
       [](OpArguments& in) { return constant_like_request(in, 0); }},
      {kTensorFlow, "Ones", "ones(shape)",
       [](OpArguments& in) { return constant_like_request(in, 1); }},
      {kTensorFlow, "Fill", "fill(dims, value)",
       [](OpArguments& in) {
         return broadcast_to(in.tensor("value"), requested_shape(in, "dims"));
       }},
      {kTensorFlow, "Range", "range(start, limit, delta)", run_tf_range},
      {kTensorFlow, "RandomNormal", "normal(shape)", run_tf_normal<random::normal>},
      {kTensorFlow, "TruncatedNormal", "truncated_normal(shape)",
       run_tf_normal<random::truncated_normal>},
      {kTensorFlow, "RandomUniform", "uniform(shape)", run_tf_uniform},
      {kTensorFlow, "StridedSlice", "strided_slice(input_)", run_strided_slice},
      {kTensorFlow, "Select", "where(condition)", run_select},
      {kTensorFlow, "SquaredDifference", "squared_difference(x, y)",
       [](OpArguments& in) { return square(subtract(in.operand("x"), in.operand("y"))); }},
      {kTensorFlow, "AddLoss", "add_loss(inputs)", run_ancillary},
      {kTensorFlow, "AddMetric", "add_metric(inputs)", run_ancillary}};
  return kClasses;
}

}  // namespace cornu::detail

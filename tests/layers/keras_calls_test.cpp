// Single calls of layers with weights and masks, against Keras's outputs and gradients.

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/activation.h"
#include "cornu/layers/attention.h"
#include "cornu/layers/registry.h"
#include "support/expect.h"
#include "support/keras_numbers.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

std::vector<Tensor> tensors_from(const Config& arrays) {
  std::vector<Tensor> tensors;
  for (const Config& array : arrays.items()) tensors.push_back(tensor_from(array));
  return tensors;
}

/// The outputs of the call that `tested` describes. An attention layer attends from `x` to `x`.
std::vector<Tensor> call(const Ref<Layer>& layer, const Config& tested, const Tensor& x,
                         bool training) {
  const bool attends = tested["class_name"].string().ends_with("Attention");
  CallOptions options{.training = training};
  for (const auto& [name, value] : tested["arguments"].entries()) {
    const Tree argument = value.is_string() ? Tree(keras_array(value)) : Tree(value.boolean());
    if (name == "mask") {
      options.mask = attends ? Tree{Tree(), argument} : argument;
    } else {
      options.arguments.emplace_back(name, argument);
    }
  }
  return layer(attends ? Tree{x, x} : Tree(x), options).flatten();
}

class KerasCalls : public EagerAndCompiled {};
RUN_BOTH_WAYS(KerasCalls);

TEST_P(KerasCalls, GiveTheSameOutputsAndGradients) {
  const Tensor steps = keras_array("steps");
  for (const Config& tested : keras_cases("calls")) {
    SCOPED_TRACE(object_of(tested).to_json() + tested["arguments"].to_json());
    // Through a config of cornu's own, which must keep the options.
    const Ref<Layer> layer =
        deserialize_layer(serialize_layer(*deserialize_layer(object_of(tested))));
    call(layer, tested, steps, false);
    layer->set_weights(tensors_from(tested["weights"]));
    const auto everything = [&](const Tree& in) -> Tree {
      const Tensor x = in;
      GradientTape tape({.persistent = true});
      tape.watch(x);
      const std::vector<Tensor> outputs = call(layer, tested, x, true);
      const Tensor score = sum(sin(3 * outputs[0] + slice_axis(x, -1, {0, 1})));
      std::vector<Tensor> gradients = {tape.gradient(score, x)};
      for (const Gradient& gradient : tape.gradient(score, layer->trainable_variables())) {
        gradients.push_back(gradient.dense());
      }
      return {outputs, call(layer, tested, x, false), gradients};
    };
    const Tree found = run(everything, steps);
    EXPECT_TRUE(near(found[0], tensors_from(tested["outputs"])));
    EXPECT_TRUE(near(found[1], tensors_from(tested["outputs"])));
    EXPECT_TRUE(near(found[2], tensors_from(tested["gradients"]), 1e-4));
  }
}

TEST(TernaryDense, IsRefusedOnceItIsQuantized) {
  const Config packed =
      Config::from_json(R"({"class_name": "TernaryDense", "config": {"units": 2, "dtype":
      {"class_name": "QuantizedDTypePolicy", "config": {"mode": "ternary", "source_name": "float32"}}}})");
  EXPECT_THAT(error_of([&] { deserialize_layer(packed); }), HasSubstr("quantized to \"ternary\""));
}

TEST(MaskMode, DecidesWhatAPaddedQueryGetsFromALayerWithDropout) {
  const auto attend = [](double dropout, const char* mode) {
    set_random_seed(1);
    const auto layer = make<MultiHeadAttention>(
        {.num_heads = 2, .key_dim = 2, .dropout = dropout, .mask_mode = mode});
    const Tensor x = keras_array("steps");
    return layer({x, x}, {.mask = Tree{keras_array("present"), Tree()}}).tensor();
  };
  EXPECT_TRUE(near(attend(0.5, "add"), attend(0, "add")));
  EXPECT_TRUE(near(attend(0.5, "exclude")[3], zeros({5, 3})));
}

TEST(MaskMode, IsCheckedAndIsSavedOnlyIfSet) {
  EXPECT_THAT(error_of([] { make<Softmax>({.mask_mode = "drop"}); }), HasSubstr("mask_mode"));
  EXPECT_FALSE(make<Softmax>()->get_config().contains("mask_mode"));
  EXPECT_FALSE(make<Attention>()->get_config().contains("mask_mode"));
  EXPECT_FALSE(make<GroupedQueryAttention>({2, 2, 1})->get_config().contains("mask_mode"));
}

}  // namespace
}  // namespace cornu::testing

#include "layers/standard_checks.h"

#include <algorithm>
#include <cmath>

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/ops.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "cornu/models/model.h"
#include "support/expect.h"
#include "support/files.h"

namespace cornu::testing {

void PrintTo(const LayerCase& tested, std::ostream* stream) { *stream << tested.config; }

namespace {

LayerCases all_cases() {
  LayerCases all;
  for (const auto cases_of : {
           core_cases,
           spatial_cases,
           sequence_cases,
           preprocessing_cases,
       }) {
    for (LayerCase& tested : cases_of()) all.push_back(std::move(tested));
  }
  return all;
}

/// Makes the layers that a config does not give a dtype, inner ones too, with one policy.
class PolicyScope {
 public:
  explicit PolicyScope(const DTypePolicy& policy) { set_dtype_policy(policy); }
  ~PolicyScope() { set_dtype_policy(DType::float32); }
};

class StandardChecks : public ::testing::TestWithParam<LayerCase> {
 protected:
  /// Makes the inputs and the layer, and moves its weights off their zeros and ones.
  void prepare(const DTypePolicy& policy = DType::float32) {
    set_random_seed(7);
    std::vector<Tensor> tensors;
    for (const CaseInput& in : GetParam().inputs) {
      const Tensor values = random::uniform(in.shape, in.low, in.high);
      tensors.push_back(cast(values, is_floating(in.dtype) ? policy.variable_dtype() : in.dtype));
    }
    x_ = tensors.size() == 1 ? Tree(tensors[0]) : Tree(tensors);
    symbolic_ =
        x_.map([](const Tensor& t) { return input(t.shape().without(0), {t.dim(0), t.dtype()}); });

    std::string json = GetParam().config;
    std::ranges::replace(json, '\'', '"');
    const PolicyScope scope(policy);
    layer_ = deserialize_layer(
        Config::dict({{"class_name", GetParam().class_name}, {"config", Config::from_json(json)}}));
    symbolic_output_ = layer_(symbolic_);
    for (const Variable& weight : layer_->trainable_variables()) {
      weight.assign_add(cast(random::uniform(weight.shape(), -0.3, 0.3), weight.dtype()));
    }
    const std::vector<Variable> variables = layer_->variables();
    first_values_.assign(variables.begin(), variables.end());
  }

  /// Undoes what calls did to moving statistics, states and random counters.
  void rewind() const {
    const std::vector<Variable> variables = layer_->variables();
    for (std::size_t i = 0; i < variables.size(); ++i) variables[i].assign(first_values_[i]);
  }

  /// A scalar to which each element of each real output matters in its own way.
  Tensor score(const Tree& x) const {
    Tensor total = zeros({}, DType::float64);
    layer_(x, {.training = true}).for_each([&](const Tensor& y) {
      if (is_floating(y.dtype()))
        total += sum(y * random::uniform(y.shape(), -1, 1, DType::float32, 3));
    });
    return total;
  }

  /// The real inputs, and then the trainable weights, with the gradient of `score` for each.
  std::vector<Tensor> gradients(const Tree& x) const {
    GradientTape tape({.persistent = true});
    std::vector<Tensor> sources;
    x.for_each([&](const Tensor& t) {
      if (is_floating(t.dtype())) tape.watch(sources.emplace_back(t));
    });
    const Tensor target = score(x);
    std::vector<Tensor> found = tape.gradient(target, sources);
    for (const Gradient& gradient : tape.gradient(target, layer_->trainable_variables())) {
      found.push_back(gradient.dense());
      sources.push_back(gradient.variable());
    }
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (!found[i].defined()) found[i] = zeros_like(sources[i]);
    }
    return found;
  }

  /// `score` after a step in source number `which` of `gradients`.
  double score_after(std::size_t which, const Tensor& step) const {
    rewind();
    std::size_t next = 0;
    const Tree moved = x_.map(
        [&](const Tensor& t) { return is_floating(t.dtype()) && next++ == which ? t + step : t; });
    if (which >= next) layer_->trainable_variables()[which - next].assign_add(step);
    return score(moved).item<double>();
  }

  Ref<Layer> layer_;
  Tree x_;
  Tree symbolic_;
  Tree symbolic_output_;
  std::vector<Tensor> first_values_;
};

TEST_P(StandardChecks, SymbolicCallForetellsTheOutput) {
  prepare();
  const Tree y = layer_(x_);
  EXPECT_TRUE(y.matches(symbolic_output_,
                        [](const Tensor& a, const Tensor& b) { return a.spec() == b.spec(); }))
      << describe(y) << " against " << describe(symbolic_output_);
}

TEST_P(StandardChecks, GradientsMatchFiniteDifferences) {
  prepare(DType::float64);
  const std::vector<Tensor> found = gradients(x_);
  const std::vector<Variable> weights = layer_->trainable_variables();
  const std::size_t input_count = found.size() - weights.size();
  const std::string& estimated = GetParam().estimated;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (!estimated.empty() && i >= input_count &&
        weights[i - input_count].name().ends_with(estimated))
      continue;
    constexpr double kStep = 1e-6;
    const Tensor direction = random::normal(found[i].shape(), 0, 1, DType::float64);
    const double grad =
        (score_after(i, direction * kStep) - score_after(i, direction * -kStep)) / (2 * kStep);
    EXPECT_NEAR(sum(found[i] * direction).item<double>(), grad, 1e-6 * (1 + std::abs(grad)))
        << "source " << i;
  }
}

TEST_P(StandardChecks, CompiledEqualsEager) {
  prepare();
  const auto everything = [&](const Tree& x) -> Tree {
    const Tree inferred = layer_(x);
    const Tree trained = layer_(x, {.training = true});
    const Tree slopes = gradients(x);
    return {inferred, trained, slopes, layer_->get_weights()};
  };
  const Tree eager = everything(x_);
  rewind();
  EXPECT_TRUE(near(function(everything)(x_), eager, 2e-5));
}

TEST_P(StandardChecks, ConfigSurvivesARoundTrip) {
  prepare();
  Config config = serialize_layer(*layer_);
  config.erase("build_config");
  const Ref<Layer> again = deserialize_layer(Config::from_json(config.to_json()));
  again(symbolic_);
  EXPECT_EQ(again->get_config().to_json(), layer_->get_config().to_json());
  again->set_weights(layer_->get_weights());
  EXPECT_TRUE(near(again(x_), layer_(x_), 0));
}

TEST_P(StandardChecks, CloneTrainsAlike) {
  prepare();
  const Ref<Layer> clone = layer_->clone();
  EXPECT_EQ(clone->get_config().to_json(), layer_->get_config().to_json());
  EXPECT_TRUE(near(clone(x_, {.training = true}), layer_(x_, {.training = true}), 0));
}

TEST_P(StandardChecks, SurvivesSavingAndLoading) {
  prepare();
  const Ref<Network> network = make<Network>(symbolic_, symbolic_output_);
  const TemporaryFolder folder;
  for (const std::string name : {"model.keras", "model.h5"}) {
    rewind();
    Model(network).save(folder / name);
    const Model loaded = load_model(folder / name);
    EXPECT_TRUE(near(loaded.layer()(x_), network(x_), 0)) << name;
  }
}

TEST_P(StandardChecks, MixedPrecisionKeepsWideWeightsAndStaysClose) {
  prepare();
  const Tree exact = layer_(x_);
  prepare("mixed_float16");
  const Tree y = layer_(x_);
  EXPECT_TRUE(near(y, exact, 0.02));
  for (const Variable& weight : layer_->trainable_variables()) {
    EXPECT_EQ(weight.dtype(), DType::float32) << weight.name();
  }
  if (!layer_->trainable_variables().empty() && y.is_tensor()) {
    EXPECT_EQ(y.tensor().dtype(), DType::float16);
  }
  for (const Tensor& gradient : gradients(x_)) EXPECT_TRUE(all(isfinite(gradient)).item<bool>());
}

INSTANTIATE_TEST_SUITE_P(Layers, StandardChecks, ::testing::ValuesIn(all_cases()),
                         [](const auto& info) {
                           return info.param.class_name + "_" + std::to_string(info.index);
                         });

// Before any test can register a class of its own.
const std::vector<std::string> kBuiltIn = registered_layers();

TEST(StandardChecksCover, EveryRegisteredLayer) {
  const LayerCases cases = all_cases();
  for (const std::string& name : kBuiltIn) {
    // An input and a Lambda cannot be called as they come from a file; network_test.cpp has them.
    if (name == "InputLayer" || name == "Lambda") continue;
    // These take only what an encoder makes; tests/features/strings_test.cpp has them.
    if (name == "StringLookup" || name == "TextVectorization") continue;
    const auto covers = [&](const LayerCase& tested) {
      // A cell is checked within the layer that runs it.
      return tested.class_name == name || tested.config.find("'" + name + "'") != std::string::npos;
    };
    EXPECT_TRUE(std::ranges::any_of(cases, covers)) << name << " has no case";
  }
}

}  // namespace
}  // namespace cornu::testing

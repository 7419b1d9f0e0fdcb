#include "cornu/metrics/metrics.h"

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "support/expect.h"
#include "support/keras_numbers.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

template <typename Spec>
Spec spec_from(const Config& config) {
  Spec spec;
  from_config(config, spec);
  return spec;
}

/// Checks that `object` is saved under the class and with every option that Keras gave it.
template <typename Spec>
void expect_saved_as(const Spec& object, const Config& tested) {
  const Config saved = to_config(object);
  EXPECT_EQ(saved["class_name"], tested["class_name"]);
  EXPECT_EQ(saved["config"], tested["config"]) << saved.to_json();
}

class Losses : public EagerAndCompiled {};
class Metrics : public EagerAndCompiled {};
RUN_BOTH_WAYS(Losses);
RUN_BOTH_WAYS(Metrics);

TEST_P(Losses, GiveKerasValuesGradientsAndConfigs) {
  for (const Config& tested : keras_cases("losses")) {
    SCOPED_TRACE(object_of(tested).to_json());
    const Ref<Loss> loss = spec_from<LossSpec>(object_of(tested)).resolve({}, {});
    expect_saved_as(LossSpec(loss), tested);
    const Tensor y_true = input_of(tested, 0);
    const Tensor weights = slice(keras_array("weights"), {{0, y_true.dim(0)}});
    const Tree found = run(
        [&](const Tree& in) -> Tree {
          GradientTape tape;
          tape.watch(in[1].tensor());
          const Tensor value = loss(in[0], in[1]);
          return {value, tape.gradient(value, in[1].tensor()), loss(in[0], in[1], weights)};
        },
        {y_true, input_of(tested, 1)});
    EXPECT_TRUE(near(found[0], tensor_from(tested["plain"])));
    EXPECT_TRUE(near(found[1], tensor_from(tested["gradient"])));
    if (tested["weighted"].is_null()) continue;
    EXPECT_TRUE(near(found[2], tensor_from(tested["weighted"])));
  }
}

TEST_P(Losses, UseTheLogitsBehindASoftmaxOrSigmoid) {
  // From the probabilities, which are clipped, each would be about 16.
  const Tree found = run(
      [](const Tree& x) -> Tree {
        return {SparseCategoricalCrossentropy()(tensor({0}), softmax(x)),
                CategoricalCrossentropy()(tensor({{1, 0}}), softmax(x)),
                BinaryCrossentropy()(tensor({{1, 0}}), sigmoid(x))};
      },
      tensor({{-50.0, 50.0}}));
  EXPECT_TRUE(near(found, {tensor(100.0), tensor(100.0), tensor(50.0)}));
}

TEST_P(Losses, SkipMaskedSteps) {
  const Tree found = run(
      [](const Tree& x) -> Tree {
        const Tensor masked = detail::with_mask(x, tensor({{true, true, false}}));
        metrics::MeanAbsoluteError metric;
        return {MeanSquaredError()(zeros_like(x), masked), metric(zeros_like(x), masked)};
      },
      tensor({{{1.0}, {3.0}, {100.0}}}));
  EXPECT_TRUE(near(found, {tensor(5.0), tensor(2.0)}));
}

TEST(LossErrors, NameTheLossAndBothShapes) {
  EXPECT_THAT(
      error_of([] { CategoricalCrossentropy()(zeros({4}), ones({4, 3})); }),
      AllOf(HasSubstr("categorical_crossentropy"), HasSubstr("(4, 3)"), HasSubstr("sparse")));
  EXPECT_THAT(error_of([] { SparseCategoricalCrossentropy()(tensor({7}), ones({1, 3})); }),
              HasSubstr("7"));
  EXPECT_THAT(error_of([] { Huber({.delta = 0}); }), HasSubstr("delta"));
  EXPECT_THAT(error_of([] { Hinge({.reduction = "median"}); }), HasSubstr("median"));
}

TEST(LossErrors, RefuseAClassIdWithAFraction) {
  const auto loss = [](const Tensor& y) {
    return SparseCategoricalCrossentropy()(y, ones({2, 3}));
  };
  const auto compiled = function(loss);
  EXPECT_TRUE(near(compiled(tensor({2.0, 1.0})), loss(tensor({2, 1}))));
  EXPECT_THAT(error_of([&] { compiled(tensor({2.0, 1.5})); }), HasSubstr("hold 1.5"));
  EXPECT_THAT(error_of([&] { loss(tensor({0.25, 1.0})); }), HasSubstr("hold 0.25"));
}

TEST_P(Metrics, GiveKerasValuesAndConfigsOverSeveralBatches) {
  for (const Config& tested : keras_cases("metrics")) {
    SCOPED_TRACE(object_of(tested).to_json());
    const Ref<Metric> metric = spec_from<MetricSpec>(object_of(tested)).resolve({}, {});
    expect_saved_as(MetricSpec(metric), tested);
    for (const std::string key : {"plain", "weighted"}) {
      metric->reset_state();
      const Tree all = {input_of(tested, 0), input_of(tested, 1),
                        key == "plain" ? Tensor() : keras_array("weights")};
      Tree result;
      for (const Slice& rows : {Slice{0, 5}, Slice{5, 8}}) {
        result = run([&](const Tree& in) { return metric(in[0], in[1], in[2]); },
                     all.map([&](const Tensor& x) { return slice(x, {rows}); }));
      }
      EXPECT_TRUE(near(result, tensor_from(tested[key]))) << key;
    }
  }
}

TEST(MetricState, MergesIntoThatOfAllBatches) {
  for (const Config& tested : keras_cases("metrics")) {
    const auto spec = spec_from<MetricSpec>(object_of(tested));
    const Ref<Metric> total = spec.resolve({}, {});
    for (const Slice& rows : {Slice{0, 5}, Slice{5, 8}}) {
      const Ref<Metric> part = spec.resolve({}, {});
      part->update_state(slice(input_of(tested, 0), {rows}), slice(input_of(tested, 1), {rows}));
      total->merge_state(*part);
    }
    EXPECT_TRUE(near(total->result(), tensor_from(tested["plain"]))) << to_string(tested);
  }
  EXPECT_THAT(error_of([] { Precision().merge_state(Precision({.thresholds = 0.2})); }),
              HasSubstr("thresholds"));
}

/// The least prediction in each column.
class Least : public Metric {
 public:
  using Metric::Metric;
  Tensor result() const override { return least_; }
  int builds = 0;

 private:
  void build(const Shape& /*y_true*/, const Shape& y_pred) override {
    ++builds;
    least_ = add_variable("least", {y_pred[-1]}, 9);
  }
  void call(const Tensor& /*y_true*/, const Tensor& y_pred, const Tensor& /*weight*/) override {
    least_.assign(minimum(least_, min(y_pred, 0)));
  }

  Variable least_;
};

TEST_P(Metrics, BuildOnceAndResetToTheirInitialValues) {
  Least metric;
  for (const Tensor& batch : {tensor({{1.0, 5.0}}), tensor({{3.0, 2.0}, {4.0, 4.0}})}) {
    run([&](const Tree& x) { return metric(x, x); }, batch);
  }
  EXPECT_EQ(metric.builds, 1);
  EXPECT_THAT(metric.result().to_vector(), ElementsAre(1, 2));
  metric.reset_state();
  EXPECT_THAT(metric.result().to_vector(), ElementsAre(9, 9));
}

TEST(MetricState, IsUpdatedByEachReplayOfAGraphFunction) {
  Least metric;
  const Function update = function([&](const Tensor& x) { metric.update_state(x, x); });
  const Function result = function([&] { return metric.result(); });
  const Function reset = function([&] { metric.reset_state(); });
  for (const double offset : {0.0, 2.0}) {
    update(tensor({{1.0, 5.0}}) + offset);
    update(tensor({{3.0, 2.0}}) + offset);
    EXPECT_TRUE(near(result(), tensor({1.0, 2.0}) + offset));
    reset();
  }
  EXPECT_EQ(update.trace_count(), 1);
}

TEST_P(Metrics, AverageAndAddPlainValues) {
  Mean average;
  Sum total;
  for (const Tensor& batch : {tensor({1.0, 3.0}), tensor({8.0})}) {
    run([&](const Tree& x) -> Tree { return {average(x), total(x, tensor(0.5))}; }, batch);
  }
  EXPECT_EQ(average.result().item(), 4);
  EXPECT_EQ(total.result().item(), 6);
}

TEST(MetricState, LivesUnderAUniqueValidScope) {
  const Mean first({.name = "has space/and slash"});
  const Mean second({.name = "has space/and slash"});
  EXPECT_EQ(first.name(), "has space/and slash");
  EXPECT_EQ(first.variables()[0].name(), "has_space_and_slash/total");
  EXPECT_EQ(second.variables()[0].name(), "has_space_and_slash_1/total");
}

TEST(MetricState, KeepsCountingPastTheWholeNumbersOfFloat32) {
  TruePositives metric;
  metric.update_state(ones({1}), ones({1}), tensor(double{1 << 24}));
  metric.update_state(ones({4}), ones({4}));
  EXPECT_EQ(metric.result().item(), (1 << 24) + 4);
}

TEST(Names, GoByTheShapes) {
  const MetricSpec accuracy = "acc";
  EXPECT_TRUE(accuracy.resolve({4}, {4, 1}).as<BinaryAccuracy>());
  EXPECT_TRUE(accuracy.resolve({4, 3}, {4, 3}).as<CategoricalAccuracy>());
  EXPECT_TRUE(accuracy.resolve({4, 1}, {4, 3}).as<SparseCategoricalAccuracy>());
  EXPECT_EQ(accuracy.resolve({4}, {4, 3})->name(), "acc");
  EXPECT_TRUE(LossSpec("crossentropy").resolve({4}, {4, 3}).as<SparseCategoricalCrossentropy>());
}

TEST(Names, OfLossesServeAsMetricsAndSurviveSaving) {
  const auto again = spec_from<MetricSpec>(to_config(MetricSpec("huber")));
  const Ref<Metric> metric = again.resolve({}, {});
  EXPECT_EQ(metric->name(), "huber");
  EXPECT_EQ(metric(zeros({2, 1}), tensor({{1.0}, {3.0}})).item(), 1.5);
}

TEST(Names, ThatAreUnknownFailOnlyWhenUsedAndAreSavedUnchanged) {
  const Config config = Config::from_json(R"({"class_name": "Huber", "config": {"tilt": 2}})");
  const auto spec = spec_from<LossSpec>(config);
  EXPECT_EQ(to_config(spec), config);
  EXPECT_THAT(message_of<UnsupportedError>([&] { spec.check(); }), HasSubstr("tilt"));
  EXPECT_THAT(message_of<UnsupportedError>([] { MetricSpec("precison").check(); }),
              AllOf(HasSubstr("\"Precision\""), HasSubstr("register_metric")));
}

TEST(Names, OfKeras2WorkAndAreSavedAsKeras3KnowsThem) {
  EXPECT_TRUE(LossSpec("kullback_leibler_divergence").resolve({}, {}).as<KLDivergence>());
  EXPECT_EQ(to_config(LossSpec("kullback_leibler_divergence")), Config("kl_divergence"));
  EXPECT_EQ(to_config(LossSpec("huber_loss")), Config("huber"));
  EXPECT_EQ(to_config(LossSpec("logcosh")), Config("log_cosh"));
}

struct TiltOptions {
  double tilt = 1;
};
CORNU_FIELDS(TiltOptions, tilt)

class Tilted : public Loss {
 public:
  using Options = TiltOptions;
  explicit Tilted(const Options& options, const LossOptions& common = {})
      : Loss(common), options_(options) {}
  const Options& options() const { return options_; }

 private:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    return (y_pred - y_true) * options_.tilt;
  }

  Options options_;
};

TEST(Names, OfARegisteredClassAreSavedWithItsOptions) {
  register_loss<Tilted>("Tilted");
  const Config saved = to_config(LossSpec(make<Tilted>({.tilt = 3})));
  EXPECT_EQ(spec_from<LossSpec>(saved).resolve({}, {})(zeros({2, 1}), ones({2, 1})).item(), 3);
}

TEST(Names, CanBeRegistered) {
  const auto bias = [](const Tensor& y_true, const Tensor& y_pred) { return y_pred - y_true; };
  EXPECT_THAT(error_of([&] { to_config(LossSpec(bias)); }), HasSubstr("register_loss"));
  register_loss("bias", bias);
  register_metric("bias", bias);
  register_metric<Least>("mine>Least");
  const Tensor y = tensor({{1.0}, {3.0}});
  EXPECT_EQ(spec_from<LossSpec>(to_config(LossSpec("bias"))).resolve({}, {})(y, 2 * y).item(), 2);
  EXPECT_EQ(spec_from<MetricSpec>(to_config(MetricSpec("bias"))).resolve({}, {})(y, -y).item(), -4);
  const Config saved = to_config(MetricSpec(make<Least>({.name = "low"})));
  EXPECT_EQ(spec_from<MetricSpec>(saved).resolve({}, {}).as<Least>()->name(), "low");
}

}  // namespace
}  // namespace cornu::testing

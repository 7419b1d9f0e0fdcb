#include <cmath>
#include <limits>

#include "cornu/framework/function.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/scope.h"
#include "cornu/optimizers/optimizers.h"
#include "cornu/optimizers/schedules.h"
#include "cornu/saving/checkpoint.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/shadow_device.h"

namespace cornu::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using OptimizerTest = EagerAndCompiled;
RUN_BOTH_WAYS(OptimizerTest);

TEST_P(OptimizerTest, SlotsAreMadeLazilyAndNamedUnderTheirVariable) {
  const VariableScope dense("dense");
  const Variable kernel(ones({2}, DType::float16), {.name = "kernel"});
  const Variable bias(ones({3}, DType::float64), {.name = "bias"});
  const auto adam = make<Adam>({.amsgrad = true});
  EXPECT_THROW(adam->get_slot(kernel, "m"), NotFoundError);
  run_steps(1, [&] { adam->apply_gradients({{kernel, ones_like(kernel)}}); });
  EXPECT_THAT(adam->slot_names(), ElementsAre("m", "v", "vhat"));
  EXPECT_EQ(adam->get_slot(kernel, "m").name(), "dense/kernel/Adam/m");
  EXPECT_EQ(adam->get_slot(kernel, "v").spec(), (TensorSpec{{2}, DType::float32}));
  EXPECT_EQ(adam->get_slot(kernel, "v").device(), kernel.device());
  EXPECT_THROW(adam->get_slot(bias, "m"), NotFoundError);

  const Variable power = adam->get_non_slot("beta1_power");
  run_steps(1, [&] { adam->apply_gradients({{bias, ones_like(bias)}}); });
  EXPECT_EQ(adam->get_slot(bias, "m").spec(), bias.spec());
  EXPECT_EQ(adam->get_non_slot("beta1_power"), power);
}

TEST_P(OptimizerTest, SlotsLiveOnTheDeviceOfTheirVariable) {
  const Device shadow = ShadowDevice::get().device();
  const Variable there(ones({2}).to(shadow)), here(ones({2}));
  const auto adam = make<Adam>({.learning_rate = 0.25});
  run_steps(2, [&] { adam->apply_gradients({{there, ones({2})}, {here, ones({2})}}); });
  EXPECT_EQ(adam->get_slot(there, "m").device(), shadow);
  EXPECT_EQ(adam->get_slot(here, "m").device(), Device());
  EXPECT_THAT(numbers(concatenate({there, here})), elements_near({0.5, 0.5, 0.5, 0.5}, 1e-5));

  const DeviceScope elsewhere(shadow);
  const auto sgd = make<SGD>({.momentum = 0.5});
  run_steps(1, [&] { sgd->apply_gradients({{here, ones({2})}}); });
  EXPECT_EQ(sgd->get_slot(here, "momentum").device(), Device());
}

TEST(Optimizer, ApplyGradientsCanBeAGraphFunctionOfDenseOrSparseGradients) {
  const Variable weight(zeros({2}));
  const auto sgd = make<SGD>({.learning_rate = 1.0, .momentum = 0.5});
  const Function apply = function([&](const Tree& gradient) {
    sgd->apply_gradients({gradient.is_tensor() ? Gradient(weight, gradient.tensor())
                                               : Gradient(weight, gradient.slices())});
  });
  apply(tensor({1.0, 2.0}));
  apply(tensor({0.5, 0.0}));
  apply(IndexedSlices{tensor({1.0, 1.0}), tensor({1, 1}), {2}});
  EXPECT_THAT(numbers(weight), ElementsAre(-2.5, -5.5));
  EXPECT_EQ(apply.trace_count(), 2);
}

TEST_P(OptimizerTest, AVariableWithoutAGradientIsNamedAndLeftAlone) {
  const Variable used(tensor(1.0)), idle(tensor(1.0), {.name = GetParam() ? "spare" : "unused"});
  const auto sgd = make<SGD>({.learning_rate = 0.5}, {.weight_decay = 0.5});
  const auto train = [&](const std::vector<Variable>& variables) {
    run_steps(2, [&] {
      GradientTape tape;
      sgd->apply_gradients(tape.gradient(used * 0, variables));
    });
  };
  EXPECT_THAT(message_of<ValueError>([&] { train({idle}); }),
              HasSubstr("no variable has a gradient"));
  std::vector<std::string> warnings;
  set_warning_handler([&](std::string_view text) { warnings.emplace_back(text); });
  train({used, idle});
  set_warning_handler({});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr(idle.name())));
  EXPECT_THAT(numbers(stack({used, idle})), ElementsAre(0.5625, 1));
}

TEST_P(OptimizerTest, AdamFollowsItsFormulaInEachDtype) {
  for (const auto& [dtype, tolerance] :
       {std::pair{DType::float16, 3e-3}, {DType::float32, 1e-6}, {DType::float64, 1e-9}}) {
    const std::vector<Variable> weights = {Variable(tensor({1.0, 2.0}, dtype)),
                                           Variable(tensor({3.0, 4.0}, dtype))};
    const std::vector<double> gradients = {0.1, 0.01};
    const auto adam = make<Adam>({.learning_rate = 0.0078125});
    const auto step = step_of([&, dtype = dtype] {
      adam->apply_gradients({{weights[0], full({2}, gradients[0], dtype)},
                             {weights[1], full({2}, gradients[1], dtype)}});
    });
    std::vector<double> moved(2), m(2), v(2);
    for (int t = 1; t <= 3; ++t) {
      step();
      const double rate = 0.0078125 * std::sqrt(1 - std::pow(0.999, t)) / (1 - std::pow(0.9, t));
      for (int i = 0; i < 2; ++i) {
        m[i] = 0.9 * m[i] + 0.1 * gradients[i];
        v[i] = 0.999 * v[i] + 0.001 * gradients[i] * gradients[i];
        moved[i] += rate * m[i] / (std::sqrt(v[i]) + 1e-7);
        EXPECT_THAT(numbers(weights[i]),
                    elements_near({2 * i + 1 - moved[i], 2 * i + 2 - moved[i]}, tolerance));
      }
      EXPECT_THAT(numbers(adam->get_non_slot("beta1_power")),
                  elements_near({std::pow(0.9, t + 1)}));
      EXPECT_THAT(numbers(adam->get_non_slot("beta2_power")),
                  elements_near({std::pow(0.999, t + 1)}));
    }
  }
}

TEST_P(OptimizerTest, AdamsPowersFollowFromTheIterationsOfAKerasFile) {
  const Variable weight(ones({1}));
  const auto adam = make<Adam>();
  adam->build({weight});
  adam->set_weights({tensor(9), tensor(0.001), zeros({1}), zeros({1})});
  run_steps(1, [&] { adam->apply_gradients({{weight, ones({1})}}); });
  EXPECT_THAT(numbers(adam->get_non_slot("beta1_power")), elements_near({std::pow(0.9, 11)}));
  EXPECT_THROW(adam->set_weights({tensor(1), tensor(0.5), zeros({1}), zeros({2})}), ShapeError);
  EXPECT_EQ(adam->iterations().item<int>(), 10);
}

TEST_P(OptimizerTest, MomentumAndSgdDifferOnlyWhenTheRateChanges) {
  const auto path_of = [](const Ref<Optimizer>& optimizer) {
    const Variable weight(tensor(0.0));
    const auto step = step_of([&] { optimizer->apply_gradients({{weight, tensor(1.0)}}); });
    std::vector<double> path;
    for (const double rate : {1.0, 1.0, 0.5}) {
      optimizer->set_learning_rate(rate);
      step();
      path.push_back(weight.value().item());
    }
    return path;
  };
  EXPECT_THAT(path_of(make<Momentum>({.momentum = 0.5})), elements_near({-1, -2.5, -3.375}));
  EXPECT_THAT(path_of(make<SGD>({.momentum = 0.5})), elements_near({-1, -2.5, -3.75}));
  EXPECT_THAT(path_of(make<Momentum>({.momentum = 0.5, .nesterov = true})),
              elements_near({-1.5, -3.25, -4.1875}));
}

TEST(Momentum, IsSavedAsTheSgdThatGoesOnAlike) {
  const Variable weight(tensor(0.0));
  const auto momentum = make<Momentum>({.learning_rate = 0.25, .momentum = 0.5});
  momentum->apply_gradients({{weight, tensor(2.0)}});
  EXPECT_EQ(to_config(OptimizerSpec(momentum))["class_name"], "SGD");
  const std::vector<Tensor> saved = momentum->get_weights();
  EXPECT_EQ(saved.back().item(), -0.5);
  momentum->get_slot(weight, "momentum").assign(0);
  momentum->set_weights(saved);
  EXPECT_EQ(momentum->get_slot(weight, "momentum").value().item(), 2);
}

TEST_P(OptimizerTest, MinimizeFindsTheVariablesAndAdvancesTheGlobalStep) {
  const Variable a(tensor(1.0));
  const Variable frozen(tensor(3.0), {.trainable = false});
  const Variable global_step(tensor(0), {.trainable = false});
  const auto sgd = make<SGD>({.learning_rate = 0.5});
  run_steps(2, [&] { sgd->minimize([&] { return a * frozen; }, {.global_step = global_step}); });
  EXPECT_EQ(a.value().item(), -2);
  EXPECT_EQ(frozen.value().item(), 3);
  EXPECT_EQ(global_step.value().item<int>(), 2);
}

class Cooling : public Optimizer {
  void create_slots(const Variable& variable) override { add_slot(variable, "total"); }
  void create_non_slots() override { heat_ = add_non_slot("heat", tensor(1.0)); }
  void begin_update(const Tensor& /*step*/) override { heat_.assign(heat_ / 2); }
  Tensor update_step(const Update& update) override {
    const Variable total = get_slot(update.variable, "total");
    total.assign_add(update.gradient);
    return update.weight - heat_ * total;
  }

  Variable heat_;
};

TEST_P(OptimizerTest, AUsersOptimizerIsCompiledCheckpointedAndRestored) {
  const TemporaryFolder folder;
  const auto run_two_steps = [&] {
    const Variable weight(tensor(0.0));
    const auto optimizer = make<Cooling>();
    Checkpoint checkpoint{{"weight", weight}, {"optimizer", optimizer}};
    checkpoint.restore(latest_checkpoint(folder.path())).initialize_or_restore();
    run_steps(2, [&] { optimizer->apply_gradients({{weight, tensor(1.0)}}); });
    checkpoint.save(folder / "ckpt");
    return weight.value().item();
  };
  EXPECT_EQ(run_two_steps(), -(1.0 / 2 + 2.0 / 4));
  EXPECT_EQ(run_two_steps(), -(1.0 / 2 + 2.0 / 4 + 3.0 / 8 + 4.0 / 16));
  EXPECT_THAT(message_of<UnsupportedError>([] { to_config(OptimizerSpec(make<Cooling>())); }),
              HasSubstr("register_optimizer"));
}

TEST_P(OptimizerTest, RowsThatAreGatheredTwiceGetTheSumOfTheirGradients) {
  const Variable table(zeros({3, 1}));
  const auto adagrad = make<Adagrad>({.learning_rate = 1.0, .initial_accumulator_value = 0});
  run_steps(1, [&] {
    GradientTape tape;
    const Gradients gradients = tape.gradient(sum(gather(table, tensor({2, 0, 2}))), {table});
    EXPECT_TRUE(gradients[0].slices().has_value());
    adagrad->apply_gradients(gradients);
  });
  EXPECT_THAT(numbers(adagrad->get_slot(table, "accumulator")), elements_near({1, 0, 4}));
  EXPECT_THAT(numbers(table), elements_near({-1, 0, -1}));
  EXPECT_THROW(to_dense({.values = ones({1, 1}), .indices = tensor({0})}), Error);
}

TEST_P(OptimizerTest, ClipByGlobalNormGivesTheListAndTheNorm) {
  const Variable a(zeros({1})), b(zeros({2})), unused(zeros({})), norm(zeros({}));
  run_steps(1, [&] {
    const IndexedSlices rows = {tensor({1.0, 3.0}), tensor({1, 1}), {2}};
    const auto clipped =
        clip_by_global_norm({{a, tensor({3.0})}, {b, rows}, {unused, Tensor()}}, 1);
    EXPECT_TRUE(clipped.gradients[1].slices().has_value());
    EXPECT_FALSE(clipped.gradients[2].exists());
    a.assign(clipped.gradients[0].dense());
    b.assign(clipped.gradients[1].dense());
    norm.assign(clipped.norm);
  });
  EXPECT_THAT(numbers(concatenate({a, b})), elements_near({0.6, 0, 0.8}));
  EXPECT_EQ(norm.value().item(), 5);
}

TEST_P(OptimizerTest, LossScalingSkipsOverflowsAndGrowsAfterFiniteSteps) {
  const Variable weight(tensor(0.0));
  const Variable slope(tensor(1.0), {.trainable = false});
  const auto scaled = make<LossScaleOptimizer>({make<SGD>({1.0, 0.5}), 8, 2});
  const auto step = step_of([&] { scaled->minimize([&] { return weight * slope; }); });
  std::vector<double> scales, path;
  for (const double next : {1.0, std::numeric_limits<double>::infinity(), 1.0, 1.0}) {
    slope.assign(next);
    step();
    scales.push_back(scaled->get_non_slot("dynamic_scale").value().item());
    path.push_back(weight.value().item());
  }
  EXPECT_THAT(scales, ElementsAre(8, 4, 4, 8));
  EXPECT_THAT(path, ElementsAre(-1, -1, -2.5, -4.25));
  EXPECT_EQ(scaled->iterations().item<int>(), 3);
}

TEST_P(OptimizerTest, DecaySparesWhatIsExcludedAndConstraintsComeLast) {
  const VariableScope scope("bias_layer");
  const Variable kernel(tensor(8.0), {.name = "kernel"}), bias(tensor(8.0), {.name = "bias"});
  const Variable listed(tensor(8.0)), bounded(tensor(8.0));
  detail::VariableBody::of(bounded).constraint = [](const Tensor& w) { return maximum(w, 7); };
  const auto sgd = make<SGD>({.learning_rate = 0.5}, {.weight_decay = 0.5});
  sgd->exclude_from_weight_decay({listed}, {"bias"});
  const Tensor zero = tensor(0.0);
  run_steps(1, [&] {
    sgd->apply_gradients({{kernel, zero}, {bias, zero}, {listed, zero}, {bounded, zero}});
  });
  EXPECT_THAT(numbers(stack({kernel, bias, listed, bounded})), ElementsAre(6, 8, 8, 7));
  EXPECT_THROW(sgd->exclude_from_weight_decay({kernel}), UsageError);
}

TEST_P(OptimizerTest, AScheduleIsReadAtEachStep) {
  const Variable weight(tensor(0.0));
  const auto sgd = make<SGD>({.learning_rate = [](const Tensor& step) { return step + 1; }});
  run_steps(3, [&] { sgd->apply_gradients({{weight, tensor(1.0)}}); });
  EXPECT_EQ(weight.value().item(), -6);
  EXPECT_THROW(sgd->set_learning_rate(0.1), UsageError);
}

TEST(Optimizer, FilesHoldSlotsInTheOrderOfTheTrainableVariables) {
  const Variable early(zeros({1})), late(zeros({2}));
  const auto sgd = make<SGD>({.momentum = 0.5});
  sgd->build({late});
  sgd->build({early, late});
  EXPECT_EQ(sgd->get_weights()[2].shape(), early.shape());
  early.set_trainable(false);
  EXPECT_EQ(sgd->get_weights().size(), 3);
}

TEST(Optimizer, MisuseIsExplained) {
  const Variable used(zeros({2}), {.name = "used"}), idle(zeros({}), {.name = "idle"});
  const auto sgd = make<SGD>();
  EXPECT_THAT(message_of<ValueError>([&] { sgd->apply_gradients({{idle, Tensor()}}); }),
              HasSubstr("no variable has a gradient"));
  EXPECT_THAT(message_of<ShapeError>([&] { sgd->apply_gradients({{used, ones({3})}}); }),
              HasSubstr("used has shape (2,), but its gradient has shape (3,)"));
  std::vector<std::string> warnings;
  set_warning_handler([&](std::string_view text) { warnings.emplace_back(text); });
  for (int i = 0; i < 2; ++i) sgd->apply_gradients({{used, ones({2})}, {idle, Tensor()}});
  set_warning_handler({});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("does not depend on idle")));

  EXPECT_THROW(make<SGD>({}, {.clipnorm = 1.0, .clipvalue = 1.0}), ValueError);
  EXPECT_THROW(make<Adam>({.learning_rate = -1.0}), ValueError);
  EXPECT_THROW(make<CosineDecay>({.initial_learning_rate = 0.1}), ValueError);
  EXPECT_THAT(message_of<UnsupportedError>([] { OptimizerSpec("Adan").resolve(); }),
              HasSubstr("Adam"));
  OptimizerSpec spec;
  from_config(Config::from_json(R"({"class_name": "Adam", "config": {"decay": 0.1}})"), spec);
  EXPECT_THAT(message_of<UnsupportedError>([&] { spec.resolve(); }), HasSubstr("decay"));
}

}  // namespace
}  // namespace cornu::testing

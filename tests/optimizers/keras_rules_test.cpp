// Each rule and schedule against the numbers that Keras 3.15 gives for the same config.

#include "cornu/framework/ops.h"
#include "cornu/optimizers/optimizers.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using AsInKeras = EagerAndCompiled;
RUN_BOTH_WAYS(AsInKeras);

Ref<Optimizer> optimizer_from(const Config& object) {
  OptimizerSpec spec;
  from_config(object, spec);
  return spec.resolve();
}

/// An optimizer that has been written to a config and read again.
Ref<Optimizer> configured(const char* class_name, const Config& config) {
  const OptimizerSpec first =
      optimizer_from(Config::dict({{"class_name", class_name}, {"config", config}}));
  return optimizer_from(Config::from_json(to_config(first).to_json()));
}

struct Rule {
  const char* class_name;
  const char* options;
  std::size_t variables;
  std::vector<double> weights;  ///< After five steps at a rate of 0.1.
};

const Rule kRules[] = {
    {"SGD", R"({})", 2, {0.9176542, -3.345793, 0.5787835, 1.187494, -0.1098958, 1.404403}},
    {"SGD",
     R"({"momentum": 0.8, "nesterov": true})",
     4,
     {0.8038999, -8.722849, 0.7002826, 0.7934809, 0.1557608, 0.7075827}},
    {"Adam", R"({})", 6, {0.6444667, -2.502241, 0.8981346, 1.018597, 0.2509918, 1.509068}},
    {"Adam",
     R"({"beta_2": 0.5, "amsgrad": true})",
     8,
     {0.6689413, -2.478684, 0.8813925, 1.024781, 0.2443976, 1.503825}},
    {"AdamW",
     R"({"weight_decay": 0.3})",
     6,
     {0.5994262, -2.18981, 0.839957, 0.8507247, 0.2571093, 1.26439}},
    {"Adamax", R"({})", 6, {0.706515, -2.459291, 0.8361487, 1.085224, 0.2367307, 1.55706}},
    {"Nadam", R"({})", 7, {0.7636924, -2.420092, 0.7773395, 1.150583, 0.1538735, 1.632607}},
    {"Lamb", R"({})", 6, {0.6193575, -2.894051, 0.925373, 0.691579, 0.3757963, 1.390878}},
    {"RMSprop", R"({})", 4, {0.7740116, -3.235005, 0.7787487, 0.854822, 0.6884838, 1.193739}},
    {"RMSprop",
     R"({"momentum": 0.5, "centered": true})",
     8,
     {0.8046612, -4.423973, 0.7601719, 0.6277679, 0.8964863, 0.732362}},
    {"Adagrad", R"({})", 4, {0.8452048, -2.340929, 0.6647379, 1.224976, 0.008540627, 1.703038}},
    {"Adadelta",
     R"({"epsilon": 0.1})",
     6,
     {0.9180686, -2.654012, 0.5783909, 1.210565, -0.1124106, 1.54314}},
    {"Adafactor", R"({})", 8, {0.7750813, -2.679979, 0.6094822, 1.023197, 0.3739332, 1.458432}},
    {"Ftrl",
     R"({"l1_regularization_strength": 0.2, "l2_regularization_strength": 0.3, "beta": 0.1})",
     6,
     {0.1917754, -1.743232, 0.1983538, 0.7319806, 0.1274427, 1.281361}},
    {"Ftrl",
     R"({"learning_rate_power": -0.3, "l2_shrinkage_regularization_strength": 0.2})",
     6,
     {0.1411469, -1.362083, 0.1778605, 0.5154136, 0.1661834, 0.9179971}},
    {"Lion", R"({})", 4, {0.6999999, -2.5, 0.8000001, 0.9999999, 0.25, 1.5}},
    {"Muon", R"({})", 5, {0.950951, -2.084211, 0.5896282, 1.450856, 0.2510904, 1.505571}},
    {"Muon",
     R"({"exclude_layers": ["^mat"], "adam_lr_ratio": 0.5})",
     6,
     {0.7673297, -2.246676, 0.7393584, 1.250416, 0.0008439422, 1.747976}},
    {"ScheduleFreeAdamW",
     R"({"warmup_steps": 3})",
     6,
     {0.8237616, -2.236053, 0.6936604, 1.290455, -0.01831259, 1.78448}},
    {"SGD",
     R"({"clipnorm": 0.5})",
     2,
     {0.9767509, -2.229402, 0.5208312, 1.406305, -0.2052174, 1.754082}},
    {"SGD", R"({"clipvalue": 0.3})", 2, {0.9176542, -2.15, 0.5787835, 1.35, -0.1098958, 1.85}},
    {"SGD",
     R"({"global_clipnorm": 0.5})",
     2,
     {0.9813281, -2.178622, 0.516651, 1.424407, -0.2236764, 1.84708}},
    {"SGD",
     R"({"loss_scale_factor": 4.0})",
     2,
     {0.9762104, -2.235627, 0.521328, 1.404182, -0.2160009, 1.80713}},
    {"SGD",
     R"({"use_ema": true, "ema_momentum": 0.7, "ema_overwrite_frequency": 2})",
     4,
     {0.9560817, -2.50358, 0.5401657, 1.326338, -0.1838292, 1.65635}},
    {"Adam",
     R"({"gradient_accumulation_steps": 2})",
     8,
     {0.8060802, -2.200133, 0.6973454, 1.300963, -0.04988103, 1.800503}},
};

TEST_P(AsInKeras, Rules) {
  for (const Rule& rule : kRules) {
    SCOPED_TRACE(detail::concat(rule.class_name, ' ', rule.options));
    const Ref<Optimizer> optimizer =
        configured(rule.class_name, Config::from_json(rule.options).set("learning_rate", 0.1));
    const Variable matrix(tensor({{1.0, -2.0}, {0.5, 1.5}}), {.name = "matrix"});
    const Variable vector(tensor({-0.25, 2.0}), {.name = "vector"});
    run_steps(5, [&] {
      optimizer->apply_gradients(
          {{matrix, square(matrix) * 0.5 - 0.3}, {vector, square(vector) * 0.5 - 0.3}});
    });
    optimizer->finalize_variable_values();
    EXPECT_THAT(numbers(concatenate({reshape(matrix, {4}), vector})),
                elements_near(rule.weights, 1e-5));
    EXPECT_EQ(optimizer->get_weights().size(), rule.variables);
  }
}

struct Schedule {
  const char* class_name;
  const char* options;
  std::vector<double> rates;  ///< At steps 0, 3, 4, 7 and 13.
};

const Schedule kSchedules[] = {
    {"ExponentialDecay",
     R"({"initial_learning_rate": 0.1, "decay_steps": 4, "decay_rate": 0.5})",
     {0.1, 0.05946035, 0.05, 0.02973018, 0.01051121}},
    {"ExponentialDecay",
     R"({"initial_learning_rate": 0.1, "decay_steps": 4, "decay_rate": 0.5, "staircase": true})",
     {0.1, 0.1, 0.05, 0.05, 0.0125}},
    {"InverseTimeDecay",
     R"({"initial_learning_rate": 0.1, "decay_steps": 2.5, "decay_rate": 0.5})",
     {0.1, 0.0625, 0.05555556, 0.04166666, 0.02777778}},
    {"PiecewiseConstantDecay",
     R"({"boundaries": [3, 6], "values": [0.3, 0.2, 0.1]})",
     {0.3, 0.3, 0.2, 0.1, 0.1}},
    {"PolynomialDecay",
     R"({"initial_learning_rate": 0.1, "decay_steps": 5, "power": 2.0})",
     {0.1, 0.016084, 0.004096, 0.0001, 0.0001}},
    {"PolynomialDecay",
     R"({"initial_learning_rate": 0.1, "decay_steps": 4, "cycle": true})",
     {0.1, 0.025075, 0.0001, 0.0125875, 0.01883125}},
    {"CosineDecay",
     R"({"initial_learning_rate": 0.1, "decay_steps": 8, "alpha": 0.1})",
     {0.1, 0.07222077, 0.055, 0.01342542, 0.01}},
    {"CosineDecay",
     R"({"initial_learning_rate": 0.01, "decay_steps": 8, "warmup_target": 0.1, "warmup_steps": 4})",
     {0.01, 0.0775, 0.1, 0.06913418, 0}},
    {"CosineDecayRestarts",
     R"({"initial_learning_rate": 0.1, "first_decay_steps": 4, "m_mul": 0.5})",
     {0.1, 0.01464466, 0.05, 0.03456709, 0.02475982}},
    {"CosineDecayRestarts",
     R"({"initial_learning_rate": 0.1, "first_decay_steps": 4, "t_mul": 1.0, "alpha": 0.2})",
     {0.1, 0.03171573, 0.1, 0.03171573, 0.08828428}},
};

TEST_P(AsInKeras, Schedules) {
  for (const Schedule& schedule : kSchedules) {
    SCOPED_TRACE(detail::concat(schedule.class_name, ' ', schedule.options));
    const Config object = Config::dict(
        {{"class_name", schedule.class_name}, {"config", Config::from_json(schedule.options)}});
    const Ref<Optimizer> sgd = configured("sgd", Config::dict({{"learning_rate", object}}));
    const Variable rate(tensor(0.0));
    const auto read_rate = step_of([&] { rate.assign(sgd->learning_rate()); });
    std::vector<double> rates;
    for (const int step : {0, 3, 4, 7, 13}) {
      sgd->set_weights({tensor(step)});
      read_rate();
      rates.push_back(rate.value().item());
    }
    EXPECT_THAT(rates, elements_near(schedule.rates, 1e-7));
  }
}

}  // namespace
}  // namespace cornu::testing

// The options that pick variables by name take Python's regular expressions, as in Keras.

#include <string>
#include <vector>

#include "cornu/framework/ops/array.h"
#include "cornu/optimizers/optimizers.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The names of the variables that a step without gradients leaves as they are.
std::vector<std::string> spared(const Ref<Optimizer>& optimizer, const std::string& pattern) {
  Gradients gradients;
  for (const char* name :
       {"bias", "bias_scale", "w1", "Gamma", "recurrent_kernel", "bias/kernel"}) {
    gradients.emplace_back(Variable(ones({}), {.name = name}), zeros({}));
  }
  optimizer->exclude_from_weight_decay({}, {pattern});
  optimizer->apply_gradients(gradients);
  std::vector<std::string> names;
  for (const Gradient& gradient : gradients) {
    if (gradient.variable().value().item<float>() == 1) names.push_back(gradient.variable().name());
  }
  return names;
}

Ref<Optimizer> decaying() { return make<SGD>({.learning_rate = 1}, {.weight_decay = 0.5}); }

TEST(Patterns, AreSearchedInAVariablesOwnName) {
  EXPECT_THAT(spared(decaying(), "bias"), ElementsAre("bias", "bias_scale"));
  EXPECT_THAT(spared(decaying(), "^bias$"), ElementsAre("bias"));
  EXPECT_THAT(spared(decaying(), R"(scale\Z|w\d)"), ElementsAre("bias_scale", "w1"));
  EXPECT_THAT(spared(decaying(), "(?i)gamma"), ElementsAre("Gamma"));
  EXPECT_THAT(spared(decaying(), "(?<!recurrent_)kernel"), ElementsAre("bias/kernel"));
}

TEST(Patterns, ReachTheOptimizerWithinALossScale) {
  EXPECT_THAT(spared(make<LossScaleOptimizer>({.inner_optimizer = decaying()}), "^bias$"),
              ElementsAre("bias"));
}

TEST(Patterns, ChooseTheMatricesThatMuonLeavesToAdam) {
  const Ref<Optimizer> muon = make<Muon>({.exclude_layers = {R"(^block_\d+/(?:query|key)/)"}});
  const Variable query(ones({2, 2}), {.name = "block_12/query/kernel"});
  const Variable value(ones({2, 2}), {.name = "block_12/value/kernel"});
  const Variable table(ones({2, 2}), {.name = "TokenEmbedding/table"});
  muon->build({query, value, table});
  EXPECT_TRUE(muon->get_slot(query, "velocity").defined());
  EXPECT_TRUE(muon->get_slot(table, "velocity").defined());
  EXPECT_THROW(muon->get_slot(value, "velocity"), NotFoundError);
}

TEST(Patterns, ThatAreBadOrEndlessAreRefused) {
  EXPECT_THAT(error_of([] { spared(decaying(), "(bias"); }),
              AllOf(HasSubstr("exclude_from_weight_decay"), HasSubstr("(bias")));
  EXPECT_THAT(error_of([] { make<Muon>({.exclude_layers = {"a{,2}"}}); }), HasSubstr("{0,"));
  const Ref<Optimizer> muon = make<Muon>({.exclude_layers = {"^(a+)+$"}});
  EXPECT_THROW(muon->build({Variable(ones({2, 2}), {.name = std::string(60, 'a') + 'b'})}),
               ValueError);
}

}  // namespace
}  // namespace cornu::testing

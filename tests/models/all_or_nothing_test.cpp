// A step that throws changes no variable, and that costs a compiled step no copy of the weights.

#include <functional>
#include <stdexcept>
#include <utility>
#include <vector>

#include "cornu/framework/internal/kernel_hook.h"
#include "small_models.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::Lt;

using State = std::vector<std::vector<double>>;

/// The values of all variables that `root` leads to. It keeps no tensor, which would keep a step
/// from updating in place.
State state_of(const Trackable& root) {
  State state;
  for (const TrackedVariable& own : root.tracked_variables())
    state.push_back(numbers(own.variable));
  for (const TrackedChild& child : root.tracked_children()) {
    for (const std::vector<double>& values : state_of(*child.object)) state.push_back(values);
  }
  return state;
}

constexpr std::int64_t kWords = 4096;
constexpr std::int64_t kRefusedByAssertion = 3;
constexpr std::int64_t kRefusedByHost = 4;

/// Has two tables, moving statistics, seeds, recurrent states, slots and metrics.
Model classifier(CompileOptions options) {
  set_random_seed(1);
  const Tensor ids = input({2}, {.batch_size = 4, .dtype = DType::int32});
  const auto embedded = [&] {
    return make<Embedding>({.input_dim = kWords, .output_dim = 8})(ids);
  };
  Tensor x = make<Dropout>({.rate = 0.2})(embedded());
  x = make<BatchNormalization>()(x) + embedded();
  x = make<LSTM>({.units = 32, .stateful = true})(x);
  Model model(make<Network>(ids, make<Dense>({.units = 5, .activation = "softmax"})(x)));
  const auto picky = [](const Tensor& y_true, const Tensor& y_pred) {
    assert_all(not_equal(y_true, kRefusedByAssertion), "a refused label");
    const auto look = [](const std::vector<Tensor>& labels) {
      if (numbers(labels[0])[0] == kRefusedByHost) throw std::runtime_error("not one of cornu's");
      return std::vector<Tensor>();
    };
    host_function(look, {y_true});
    return max(y_pred, -1);
  };
  options.optimizer = "adam";
  options.loss = "sparse_categorical_crossentropy";
  options.metrics = {"accuracy", make<MeanMetricWrapper>("picky", picky)};
  model.compile(options);
  return model;
}

Tensor words(std::int64_t first = 0) { return reshape(arange(8), {4, 2}) + first; }
Tensor labels(std::int64_t label = 1) { return full({4}, label, DType::int32); }

using AllOrNothing = EagerAndCompiled;

TEST_P(AllOrNothing, AStepThatThrowsLeavesNoTrace) {
  Model model = classifier({.run_eagerly = !GetParam()});
  Model undisturbed = classifier({.run_eagerly = !GetParam()});
  model.train_on_batch(words(), labels());
  const State before = state_of(model);
  for (const auto& [x, y] : {std::pair(words(), labels(9)), std::pair(words(kWords - 1), labels()),
                             std::pair(words(), labels(kRefusedByAssertion)),
                             std::pair(words(), labels(kRefusedByHost))}) {
    EXPECT_ANY_THROW(model.train_on_batch(x, y));
    EXPECT_TRUE(state_of(model) == before) << x << y;
    EXPECT_ANY_THROW(model.test_on_batch(x, y));
    EXPECT_TRUE(state_of(model) == before) << x << y;
  }
  model.train_on_batch(words(), labels());
  for (int step = 0; step < 2; ++step) undisturbed.train_on_batch(words(), labels());
  EXPECT_TRUE(state_of(model) == state_of(undisturbed));
}

TEST_P(AllOrNothing, TheStepsOfAnExecutionStayUpToTheOneThatThrows) {
  const auto fit = [](Model& model, std::int64_t steps) {
    const Tensor y = concatenate({labels(0), labels(1), labels(9), labels(2)});
    model.fit(tile(words(), {4, 1}), y,
              {.batch_size = 4, .shuffle = false, .steps_per_epoch = steps});
  };
  Model grouped = classifier({.run_eagerly = !GetParam(), .steps_per_execution = 4});
  EXPECT_THAT(error_of([&] { fit(grouped, 4); }), HasSubstr("epoch 1, batch 3"));
  Model single = classifier({.run_eagerly = !GetParam()});
  fit(single, 2);
  EXPECT_TRUE(state_of(grouped) == state_of(single));
}

TEST_P(AllOrNothing, WeightsThatAFailedFirstStepMadeStay) {
  Model model(make<Dense>({.units = 2, .kernel_initializer = "ones"}));
  model.compile({.optimizer = "adam",
                 .loss = make<SparseCategoricalCrossentropy>({.from_logits = true}),
                 .run_eagerly = !GetParam()});
  model.layer()->when_built([&] { model.layer()->set_weights({full({1, 2}, 7.0), ones({2})}); });
  EXPECT_THROW(model.train_on_batch(ones({4, 1}), labels(9)), ValueError);
  EXPECT_THAT(weights_of(model), near({7, 7, 1, 1}));
  EXPECT_EQ(model.optimizer()->iterations().item<std::int64_t>(), 0);
}

TEST_P(AllOrNothing, AFunctionWritesNothingIfAnyPartOfItThrows) {
  const Variable count(zeros({3}));
  const Variable table(zeros({5}));
  const Variable index(tensor({7}));
  const auto pick = [&] { return gather(table, index); };
  const std::vector<std::function<void()>> endings = {
      [&] { count.assign_add(pick()); },
      [&] { assert_all(count < 1, "a new value is refused"); },
      [&] { table.assign(scatter_update(table, reshape(index, {1, 1}), ones({1}))); },
      [&] { count.assign_add(cond(all(count > 0), pick, [] { return ones({1}); }).tensor()); },
      [&] {
        repeat(3, [&] { count.assign_add(gather(table, cast(count, DType::int32) * 3) + 1); }, {});
      },
  };
  run_functions_eagerly(!GetParam());
  for (const std::function<void()>& ending : endings) {
    const Function step = function([&] {
      count.assign_add(1);
      ending();
    });
    EXPECT_THROW(step(), ValueError);
    EXPECT_THAT(numbers(count), Each(0));
    EXPECT_THAT(numbers(table), Each(0));
  }
  run_functions_eagerly(false);
}

TEST_P(AllOrNothing, AnOptimizerWhoseConstraintThrowsTakesNoStep) {
  const auto refuse = [](const Tensor& kernel) {
    assert_all(kernel > 100, "the kernel is too small");
    return kernel;
  };
  const Ref<Dense> dense = make<Dense>({.units = 2, .kernel_constraint = refuse});
  dense(ones({1, 3}));
  const Ref<Adam> adam = make<Adam>();
  adam->build(dense->trainable_variables());
  const auto before = std::pair(state_of(*dense), state_of(*adam));
  EXPECT_THROW(run_steps(1, [&] { adam->minimize([&] { return sum(dense(ones({1, 3}))); }); }),
               ValueError);
  EXPECT_EQ(std::pair(state_of(*dense), state_of(*adam)), before);
}

RUN_BOTH_WAYS(AllOrNothing);

/// The sizes of what the plans copy only to keep an update out of the way.
class Copies : public detail::KernelHook {
 public:
  Copies() : KernelHook(false) {}

  std::vector<std::int64_t> sizes;

 private:
  void intercept(const detail::KernelInfo& step, detail::Backend&, const detail::Buffers&,
                 FunctionRef<void()> kernel) override {
    if (step.op->name == "copy") sizes.push_back(step.outputs[0].shape.size());
    kernel();
  }
};

TEST(CompiledStep, CopiesNoWeightsAlthoughItsMetricsMayThrow) {
  Model model = classifier({.steps_per_execution = 2});
  const Copies copies;
  model.fit(tile(words(), {2, 1}), tile(labels(), {2}), {.batch_size = 4});
  constexpr std::int64_t kSmallestKernel = 32 * 5;
  EXPECT_THAT(copies.sizes, Each(Lt(kSmallestKernel)));
}

}  // namespace
}  // namespace cornu::testing

#include "cornu/layers/network.h"

#include "cornu/framework/ops.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/merging.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/rev_block.h"
#include "cornu/layers/sequential.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::int64_t kAny = Shape::unknown;

/// Serves as an initializer, a regularizer and a constraint.
struct Level {
  double value = 1;
  Tensor operator()(const Shape& shape, DType dtype) const { return full(shape, value, dtype); }
  Tensor operator()(const Tensor& weights) const { return full_like(weights, value); }
};
CORNU_FIELDS(Level, value)

Ref<Dense> summing(std::int64_t units, const std::string& name = {}) {
  return make<Dense>({.units = units, .use_bias = false, .kernel_initializer = "ones"},
                     {.name = name});
}

std::vector<std::string> layer_names(const Ref<Layer>& network) {
  std::vector<std::string> names;
  for (const Ref<Layer>& layer : network->layers()) names.push_back(layer->name());
  return names;
}

Ref<Layer> through_json(const Ref<Layer>& layer) {
  const Ref<Layer> again = deserialize_layer(Config::from_json(serialize_layer(*layer).to_json()));
  again->set_weights(layer->get_weights());
  return again;
}

Ref<Layer> from_json(std::string json) {
  std::ranges::replace(json, '\'', '"');
  return deserialize_layer(Config::from_json(json));
}

class Networks : public EagerAndCompiled {};
RUN_BOTH_WAYS(Networks);

TEST_P(Networks, ANetworkIsALayerOnSymbolicInputsAndOnValues) {
  const Tensor x = input({kAny, 3});
  const auto inner = make<Network>(x, relu(summing(2)(x)));
  const Tensor other = input({5, 3});
  const Tensor y = inner(other);
  EXPECT_EQ(y.shape(), (Shape{kAny, 5, 2}));
  EXPECT_TRUE(near(run(inner, ones({4, 7, 3})), full({4, 7, 2}, 3)));
  EXPECT_TRUE(near(run(make<Network>(other, y + 1), ones({1, 5, 3})), full({1, 5, 2}, 4)));
}

TEST_P(Networks, ALayerCalledTwiceSharesItsWeights) {
  const Tensor x = input({2});
  const Ref<Dense> shared = summing(2);
  const auto network = make<Network>(x, shared(shared(x)));
  for (const Ref<Layer>& each : {Ref<Layer>(network), network->clone(), through_json(network)}) {
    ASSERT_EQ(each->weights().size(), 1U);
    each->weights()[0].assign(2);
    EXPECT_TRUE(near(run(each, ones({1, 2})), full({1, 2}, 16)));
  }
}

TEST_P(Networks, DictionariesGoInAndOut) {
  class Swap : public Layer {
    Tree call(const Tree& x) override { return Tree::dict({{"z", x["a"] * 2}, {"a", x["z"]}}); }
  };
  register_layer<Swap>("Swap");
  const Tree x = Tree::dict({{"z", input({1})}, {"a", input({2})}});
  const auto network = make<Network>(x, make<Swap>()(x));
  const Tree expected = Tree::dict({{"a", ones({3, 1})}, {"z", full({3, 2}, 2)}});
  for (const Ref<Layer>& each : {Ref<Layer>(network), through_json(network)}) {
    EXPECT_TRUE(near(run(each, Tree::dict({{"z", ones({3, 1})}, {"a", ones({3, 2})}})), expected));
    EXPECT_TRUE(near(run(each, {ones({3, 2}), ones({3, 1})}), expected));
  }
  EXPECT_THAT(network->output_names(), ElementsAre("a", "z"));
}

TEST_P(Networks, InputsAreCastAndChecked) {
  const Tensor x = input({2, 1}, {.name = "pixels"});
  const auto network = make<Network>(x, x / 2);
  EXPECT_TRUE(near(run(network, ones({3, 2}, DType::uint8)), full({3, 2, 1}, 0.5)));
  EXPECT_THAT(error_of([&] { run(network, ones({3, 4, 1})); }),
              HasSubstr("input \"pixels\": expected shape (None, 2, 1), found (3, 4, 1)"));
  EXPECT_THAT(error_of([&] { run(network, {ones({1}), ones({1})}); }),
              HasSubstr("expected 1 input (\"pixels\")"));
}

TEST_P(Networks, ACallsOwnTrainingFlagStaysWithThatCallAlone) {
  const Tensor x = input({1000});
  const Tensor always = make<Dropout>({.rate = 0.5})(x, {.training = true});
  const auto network = make<Network>(x, Tree{always, make<Dropout>({.rate = 0.5})(always)});
  for (const Ref<Layer>& layer : {Ref<Layer>(network), through_json(network), network->clone()}) {
    const Tree y =
        run([&](const Tree& x) { return layer(x, {.training = false}); }, ones({1, 1000}));
    EXPECT_FALSE(all(y[0]).item<bool>());
    EXPECT_TRUE(near(y[1], y[0], 0));
  }
}

TEST_P(Networks, OpsAreWrittenAsKerasOpsAndReadAgain) {
  const auto compute = [](const Tensor& x) -> Tree {
    const std::vector<Tensor> halves = split(x, 2, -1);
    return {2 - tanh(x) * tensor({1.0, 2.0, 3.0, 4.0}),
            gelu(x),
            gelu(x, false),
            elu(x),
            softmax(x, 1),
            clip(x, -1, 0.5),
            mean(x, {1, 2}, true),
            any(x > 1, 1),
            argmax(x, -1),
            cumsum(x, 1),
            sort(x),
            abs(x),
            concatenate({halves[1], halves[0]}, 1),
            stack(halves, -1),
            split_at(x, 1, 1)[1],
            reshape(x, {-1, 12}),
            squeeze(expand_dims(x, 1), 1),
            transpose(x, {0, 2, 1}),
            flip(x, 1),
            slice(x, {{}, {1, 3}}),
            slice_axis(x, -1, {.step = 2}),
            take(x, -1, 1),
            gather(x, tensor({2, 0}), 1),
            pad(x, {{0, 0}, {1, 0}, {0, 2}}, "constant", 3),
            matmul(x, x, {.transpose_b = true}),
            einsum("bij,bik->bjk", {x, x}),
            tile(x, {1, 2, 1}),
            top_k(x, 2).indices,
            zeros_like(x),
            cast(x, DType::int32),
            stop_gradient(x)};
  };
  const Tensor symbolic = input({3, 4});
  const auto network = make<Network>(symbolic, compute(symbolic));
  const Tensor x = random::normal({2, 3, 4});
  EXPECT_TRUE(near(run(network, x), compute(x)));
  EXPECT_TRUE(near(run(through_json(through_json(network)), x), compute(x)));
}

TEST(Network, ADisconnectedGraphNamesTheMissingInput) {
  const Tensor a = input({2});
  const Tensor sum = make<Add>()({a, input({2}, {.name = "forgotten"})});
  EXPECT_THAT(error_of([&] { make<Network>(a, sum); }), HasSubstr("needs the input \"forgotten\""));
}

TEST(Network, LayersAreInKerasOrder) {
  const Tensor x = input({2}, {.name = "x"});
  const Tensor near_end = summing(2, "short")(x);
  const Tensor far = summing(2, "second")(summing(2, "first")(x));
  const auto network = make<Network>(x, make<Add>({}, {.name = "sum"})({near_end, far}));
  EXPECT_THAT(layer_names(network), ElementsAre("x", "first", "short", "second", "sum"));
  EXPECT_EQ(network->tracked_children()[2].name, "layers/dense_1");
}

TEST(Network, APartOfANetworkIsANetwork) {
  const auto whole =
      make<Sequential>({input({2}), summing(3, "a"), summing(4, "b"), summing(1, "c")});
  const auto middle = make<Network>(whole->output_of("a"), whole->output_of("b"));
  EXPECT_TRUE(near(through_json(middle)(ones({1, 3})), full({1, 4}, 3)));
  EXPECT_EQ(middle->weights(), whole->get_layer("b")->weights());
}

TEST(Network, ALayerStaysSharedAcrossNestedModelsAndStaysFrozen) {
  const Ref<Dense> shared = summing(2, "shared");
  const auto base = make<Sequential>({input({2}), shared}, {.name = "base", .trainable = false});
  const Tensor x = input({2});
  const auto network = make<Network>(x, summing(1)(shared(base(x))));
  for (const Ref<Layer>& each : {network->clone(), through_json(network)}) {
    EXPECT_EQ(each->get_layer("shared"), each->get_layer("base")->get_layer("shared"));
    EXPECT_NE(each->get_layer("shared"), Ref<Layer>(shared));
    EXPECT_EQ(each->trainable_variables().size(), 1U);
  }
}

TEST(Network, ADefaultNameGivesWayButAGivenOneMustBeUnique) {
  const Tensor x = input({2});
  const Ref<Dense> unnamed = summing(2);
  const std::string taken = unnamed->name();
  EXPECT_EQ(make<Network>(x, unnamed(summing(2, taken)(x)))->layers()[2]->name(), taken + "_1");
  EXPECT_THAT(error_of([&] { make<Network>(x, summing(2, "a")(summing(2, "a")(x))); }),
              HasSubstr("two layers are named \"a\""));
}

TEST(Network, ADeepOneNeedsNoDeepStack) {
  const Tensor x = input({1});
  Tensor y = x;
  for (int i = 0; i < 20000; ++i) y = y + 1;
  EXPECT_TRUE(near(make<Network>(x, y)(zeros({1, 1})), full({1, 1}, 20000)));
}

TEST(Sequential, GrowsAndBuildsAtItsFirstCall) {
  const auto sequential = make<Sequential>();
  sequential->add(summing(2));
  EXPECT_FALSE(sequential->built());
  EXPECT_TRUE(near(sequential(ones({1, 4, 3})), full({1, 4, 2}, 3)));
  sequential->add(summing(1));
  EXPECT_TRUE(near(sequential(ones({1, 5, 3})), full({1, 5, 1}, 6)));
  EXPECT_THROW(sequential->add(make<Add>()), TypeError);
  EXPECT_EQ(sequential->layers().size(), 2U);
}

TEST(Sequential, AddingALayerCallsNoEarlierOne) {
  struct Counting : Layer {
    int calls = 0;
    Tensor call(const Tensor& x) override {
      ++calls;
      return x + 1;
    }
  };
  const auto first = make<Counting>();
  const auto sequential = make<Sequential>({input({1}), first});
  const int calls = first->calls;
  for (int i = 0; i < 999; ++i) sequential->add(make<Counting>());
  EXPECT_EQ(first->calls, calls);
  EXPECT_TRUE(near(sequential(zeros({1, 1})), full({1, 1}, 1000)));
}

TEST(Sequential, ARepeatedNameIsRefusedAtOnceAndChangesNothing) {
  const auto sequential = make<Sequential>({input({2}), summing(3, "a")});
  EXPECT_THAT(error_of([&] { sequential->add(summing(1, "a")); }), HasSubstr("named \"a\""));
  sequential->add(summing(1, "b"));
  EXPECT_TRUE(near(sequential(ones({1, 2})), full({1, 1}, 6)));
}

TEST(Registry, AllProblemsOfAConfigAreListedAtOnce) {
  const std::string message = error_of([] {
    from_json(R"({'class_name': 'Sequential', 'config': {'layers': [
      {'class_name': 'TextVectorization', 'config': {'name': 'words'}},
      {'class_name': 'Dense', 'config': {'name': 'tuned', 'units': 2, 'sparsity': 4}},
      {'class_name': 'Lambda', 'config': {'name': 'code', 'function': {'class_name': '__lambda__'}}},
      {'class_name': 'Functional', 'config': {'layers': [
        {'class_name': 'TCN', 'config': {'name': 'theirs'}},
        {'module': 'keras.src.ops.math', 'class_name': 'DCT', 'config': {'name': 'dct'}}]}}]}})");
  });
  EXPECT_THAT(message, AllOf(HasSubstr("5 problems"),
                             HasSubstr("TextVectorization \"words\": expected a `vocabulary`"),
                             HasSubstr("Dense \"tuned\""), HasSubstr("sparsity=4"),
                             HasSubstr("register_lambda(\"code\""), HasSubstr("TCN \"theirs\""),
                             HasSubstr("register_layer<"), HasSubstr("ops.math.DCT")));
}

/// The refusal of a model with `count` copies of `layer`, each with its number in place of '#'.
std::string refusal_of_repeated(const std::string& layer, int count, const std::string& last = {}) {
  std::string layers;
  for (int i = 0; i < count; ++i) {
    for (const char c : layer) layers += c == '#' ? std::to_string(i) : std::string(1, c);
    if (i + 1 < count || !last.empty()) layers += ", ";
  }
  return error_of([&] {
    from_json("{'class_name': 'Sequential', 'config': {'layers': [" + layers + last + "]}}");
  });
}

TEST(Registry, ACauseThatManyLayersShareIsStatedOnce) {
  const std::string scale = "{'class_name': 'LayerScale', 'config': {'name': 'scale_#'}}";
  const std::string sentence =
      R"(18 layers (LayerScale "scale_0", LayerScale "scale_1", LayerScale "scale_2" and 15 more): )"
      R"(this class is unknown. Write it in C++ and call register_layer<YourClass>("LayerScale") )"
      "first, or record it with `python -m cornu export IN OUT --import MODULE`.";
  EXPECT_EQ(refusal_of_repeated(scale, 18), sentence);
  EXPECT_THAT(
      refusal_of_repeated(scale, 18, "{'class_name': 'TCN', 'config': {'name': 'other'}}"),
      ::testing::StartsWith("there are 2 problems:\n  - " + sentence + "\n  - TCN \"other\": "));
}

TEST(Registry, CausesThatDifferOnlyInTheLayersNamesAreOne) {
  EXPECT_THAT(refusal_of_repeated("{'class_name': 'Lambda', 'config': {'name': 'code_#'}}", 2),
              AllOf(::testing::StartsWith(R"(2 layers (Lambda "code_0", Lambda "code_1"): )"),
                    HasSubstr(R"(register_lambda("<name>")")));
  EXPECT_THAT(refusal_of_repeated("{'class_name': 'TimeDistributed', 'config': {'name': 'outer_#', "
                                  "'layer': {'class_name': 'TCN', 'config': {'name': 'inner_#'}}}}",
                                  5),
              AllOf(::testing::StartsWith("5 layers ("), HasSubstr("register_layer<")));
}

TEST(Registry, ASharedLayerIsFoundThoughKerasMarksOnlyItsSecondAppearance) {
  const Ref<Layer> network = from_json(R"({'class_name': 'Sequential', 'config': {'layers': [
      {'class_name': 'Sequential', 'config': {'layers': [
        {'class_name': 'Dense', 'config': {'name': 'twice', 'units': 2}}]}},
      {'class_name': 'Dense', 'config': {'name': 'twice', 'units': 2}, 'shared_object_id': 77}]}})");
  EXPECT_EQ(network->layers()[0]->get_layer("twice"), network->get_layer("twice"));
}

TEST(Registry, AFunctionReplacesALambdaWhoseCodeIsWrittenBack) {
  register_lambda("halve", [](const Tensor& x) { return x / 2; });
  const Ref<Layer> layer = from_json(
      "{'class_name': 'Lambda', 'config': {'name': 'halve', 'function': {'config': {'code': "
      "'QUJD'}}}}");
  EXPECT_TRUE(near(layer(ones({1, 2})), full({1, 2}, 0.5)));
  EXPECT_THAT(serialize_layer(*layer).to_json(), HasSubstr("QUJD"));
}

struct ShiftOptions {
  double by = 0;
};
CORNU_FIELDS(ShiftOptions, by)

TEST(Registry, AUsersClassIsRefusedUntilItIsRegistered) {
  class Shift : public LayerWith<ShiftOptions> {
   public:
    explicit Shift(const Options& options) : LayerWith(options) {}

   private:
    Tensor call(const Tensor& x) override { return x + options().by; }
  };
  const auto network = make<Sequential>({input({1}), make<Shift>({.by = 2}, {.name = "up"})});
  EXPECT_THAT(
      error_of([&] { serialize_layer(*network); }),
      AllOf(HasSubstr("Shift \"up\""), HasSubstr("register_layer"), HasSubstr("save_weights")));
  register_layer<Shift>("mine>Shift");
  const Ref<Layer> again = through_json(network);
  EXPECT_THAT(layer_names(again), ElementsAre("up"));
  EXPECT_TRUE(near(again(zeros({1, 1})), full({1, 1}, 2)));
}

TEST(RegisteredLayer, IsNotSavedWithoutItsArguments) {
  class Gain : public Layer {
   public:
    explicit Gain(double gain = 1) : gain_(gain) {}

   private:
    Tensor call(const Tensor& x) override { return x * gain_; }
    double gain_;
  };
  register_layer<Gain>("Gain");
  EXPECT_EQ(serialize_layer(*make<Gain>())["class_name"], "Gain");
  EXPECT_THAT(error_of([] { serialize_layer(*make<Gain>(3.0)); }), HasSubstr("lose the arguments"));
}

TEST(RegisteredLayer, CanBeARevBlock) {
  register_layer<RevBlock>("RevBlock");
  const Ref<Layer> block = make<RevBlock>({.f = {summing(2)}, .g = {summing(2)}});
  const Tree halves = {ones({1, 2}), ones({1, 2})};
  const Tree expected = block(halves);
  EXPECT_TRUE(near(through_json(block)(halves)[1], expected[1]));
}

TEST(RegisteredFunctions, KeepTheirFields) {
  register_initializer<Level>("Level");
  register_regularizer<Level>("Level");
  register_constraint<Level>("Level");
  const Ref<Layer> layer = make<Dense>({.units = 1,
                                        .kernel_initializer = Level{2},
                                        .kernel_regularizer = Level{3},
                                        .kernel_constraint = Level{4}});
  const Ref<Layer> again = deserialize_layer(serialize_layer(*layer));
  EXPECT_TRUE(near(again(ones({1, 1})), full({1, 1}, 2)));
  EXPECT_EQ(again->losses().at(0).item(), 3);
  EXPECT_EQ(again->get_config()["kernel_constraint"]["config"]["value"].real(), 4);
}

}  // namespace
}  // namespace cornu::testing

// Tensors, shapes, trees, variables and configs.

#include <cmath>
#include <thread>

#include "cornu/framework/internal/registry.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/options.h"
#include "cornu/framework/scope.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Tensor, LiteralsGiveShapeAndDtype) {
  EXPECT_EQ(tensor({{1.0, 2.0, 3.0}, {4, 5, 6}}).spec(), (TensorSpec{{2, 3}, DType::float32}));
  EXPECT_EQ(tensor({1, 2}).spec(), (TensorSpec{{2}, DType::int32}));
  EXPECT_EQ(tensor(true).spec(), (TensorSpec{{}, DType::boolean}));
  EXPECT_EQ(tensor(0.1, DType::float64).item<double>(), 0.1);
  EXPECT_EQ(tensor(9007199254740993, DType::int64).item<std::int64_t>(), 9007199254740993);
  EXPECT_THAT(error_of([] { tensor({{1, 2}, {3, 4, 5}}); }), HasSubstr("(2,) and (3,)"));
  EXPECT_THAT(error_of([] { tensor(300, DType::uint8); }), HasSubstr("300 does not fit in uint8"));
}

TEST(Tensor, WrapsACallersMemoryUncopied) {
  const float memory[] = {1, 2, 3, 4};
  const Tensor wrapped = Tensor::wrap(memory, {{2, 2}});
  const Tensor flat = reshape(wrapped, {4});
  EXPECT_EQ(flat.values<float>().data(), memory);
  EXPECT_THAT((wrapped * 2).to_vector(), ElementsAre(2, 4, 6, 8));
}

template <typename T>
concept ExposesValues = requires { std::declval<T>().template values<float>(); };
template <typename T>
concept ExposesBytes = requires { std::declval<T>().bytes(); };

TEST(Tensor, ATemporaryExposesNoSpan) {
  EXPECT_TRUE(ExposesValues<const Tensor&> && ExposesBytes<const Tensor&>);
  EXPECT_FALSE(ExposesValues<Tensor> || ExposesBytes<Tensor>);
  EXPECT_TRUE(ExposesValues<decltype(std::declval<Tree&>()[0].tensor())>);
  EXPECT_FALSE(ExposesValues<decltype(std::declval<Tree>().tensor())>);
  EXPECT_FALSE(ExposesValues<decltype(std::declval<Tree>()[0].tensor())>);
  EXPECT_FALSE(ExposesValues<decltype(std::declval<Tree>()["key"].tensor())>);
}

TEST(Tensor, MisuseIsAnError) {
  EXPECT_THAT(error_of([] { Tensor().shape(); }), HasSubstr("undefined"));
  EXPECT_THAT(error_of([] { ones({2}).item(); }), HasSubstr("one element"));
  const Tensor floats = ones({2});
  EXPECT_THAT(error_of([&] { floats.values<double>(); }), HasSubstr("to_vector"));
  EXPECT_THAT(error_of([] { Tensor::copy_of(std::vector<float>(5), {2, 3}); }),
              HasSubstr("needs 6 values"));
  EXPECT_THAT(error_of([] { ones({2, 3}) + ones({4}); }),
              AllOf(HasSubstr("add"), HasSubstr("(2, 3)"), HasSubstr("(4,)")));
  EXPECT_THAT(error_of([] { zeros({1L << 40, 1L << 40}); }), HasSubstr("too many"));
}

TEST(Tensor, CanBeFreedOnAnotherThread) {
  Tensor made;
  std::thread([&] { made = ones({100}) * 3; }).join();
  std::thread([moved = made] { EXPECT_EQ(sum(moved).item(), 300); }).join();
}

TEST(DType, NumbersTakeTheDtypeOfTheTensorUnlessOfAHigherKind) {
  EXPECT_EQ((ones({1}, DType::float16) * 2.0).dtype(), DType::float16);
  EXPECT_EQ((ones({1}, DType::int64) * 0.5).dtype(), DType::float32);
  EXPECT_EQ((ones({1}, DType::uint8) + 1).dtype(), DType::uint8);
  EXPECT_EQ(promote(DType::float16, DType::bfloat16), DType::float32);
  EXPECT_EQ(promote(DType::int64, DType::float16), DType::float16);
}

TEST(Shape, IsARangeOfItsAxes) {
  EXPECT_EQ(std::ranges::size(Shape({4, 5})), 2U);
  EXPECT_EQ(std::ranges::distance(Shape({-1, 0, 3})), 3);
}

TEST(Shape, BroadcastsAroundUnknownSizes) {
  EXPECT_EQ(broadcast_shapes({-1, 1, 3}, {4, 1}), Shape({-1, 4, 3}));
  EXPECT_EQ(broadcast_shapes({-1}, {5}), Shape({5}));
  EXPECT_EQ(broadcast_shapes({0, 1}, {1, 2}), Shape({0, 2}));
  EXPECT_EQ(to_string(Shape({-1, 28}).inserting(-1, 1).without(1)), "(None, 1)");
  EXPECT_EQ(Shape({2, 3, 4}).slice(1, -1), Shape({3}));
}

TEST(Tree, FlattensAndRebuildsInOrder) {
  const Tree tree = Tree::dict({{"b", Tree{tensor(1), 7, "text"}}, {"a", tensor({2.0})}});
  EXPECT_EQ(describe(tree), R"({b: [int32 (), 7, "text"], a: float32 (1,)})");
  const Tree doubled = tree.map([](const Tensor& leaf) { return leaf * 2; });
  EXPECT_EQ(doubled["a"].tensor().item(), 4);
  EXPECT_TRUE(tree.with_tensors(doubled.flatten()).same_structure(tree));
  EXPECT_THAT(error_of([&] { tree["c"]; }), HasSubstr("no \"c\""));
  EXPECT_TRUE(Tree(NAN).same_structure(Tree(NAN)));
  EXPECT_FALSE(Tree(0.0).same_structure(Tree(-0.0)));
}

TEST(Variable, IsNamedByItsScopes) {
  const VariableScope outer("encoder");
  const VariableScope inner("block1");
  EXPECT_EQ(Variable(ones({8}), {.name = "gain"}).name(), "encoder/block1/gain");
}

TEST(Variable, ATensorReadEarlierKeepsItsValue) {
  const Variable variable(tensor({1.0, 2.0}));
  const Tensor before = variable;
  variable.assign_add(10);
  EXPECT_THAT(before.to_vector(), ElementsAre(1, 2));
  EXPECT_THAT(variable.value().to_vector(), ElementsAre(11, 12));
}

TEST(Variable, DoesNotDependOnWrappedMemory) {
  float memory[] = {1, 2};
  const Variable variable(Tensor::wrap(memory, {{2}}));
  memory[0] = 9;
  EXPECT_THAT(variable.value().to_vector(), ElementsAre(1, 2));
}

TEST(Variable, RefusesAnotherShapeOrDtype) {
  const Variable count(zeros({2}, DType::int32), {.name = "count"});
  EXPECT_THAT(error_of([&] { count.assign(zeros({3}, DType::int32)); }),
              AllOf(HasSubstr("count"), HasSubstr("(3,)")));
  EXPECT_THAT(error_of([&] { count.assign(0.5); }), HasSubstr("int32"));
}

struct GateOptions {
  int reduction = 16;
  std::optional<double> limit = {};
};
CORNU_FIELDS(GateOptions, reduction, limit)

TEST(Config, OptionsRoundTripAndUnknownOnesAreRefusedByName) {
  const Config config = options_config(GateOptions{4, 0.5});
  EXPECT_EQ(config.to_json(), R"({"reduction": 4, "limit": 0.5})");
  ConfigReader reader(Config::from_json(R"({"limit": 0.5, "lora_rank": 2, "unset": null})"));
  EXPECT_EQ(reader.options<GateOptions>().limit, 0.5);
  EXPECT_THAT(error_of([&] { reader.finish(); }), HasSubstr("lora_rank=2."));
}

TEST(Registry, NamesFollowKerasAndMistakesGetSuggestions) {
  EXPECT_EQ(detail::snake_case("Conv2DTranspose"), "conv2d_transpose");
  EXPECT_EQ(detail::snake_case("SimpleRNNCell"), "simple_rnn_cell");
  EXPECT_EQ(detail::suggestion("rellu", {"gelu", "relu"}), " Did you mean \"relu\"?");
  EXPECT_EQ(detail::suggestion("softmax", {"gelu", "relu"}), "");
}

}  // namespace
}  // namespace cornu::testing

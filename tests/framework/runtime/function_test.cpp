#include "cornu/framework/function.h"

#include <thread>

#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/host_function.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/profiler.h"
#include "cornu/framework/random.h"
#include "cornu/framework/scope.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/dropout.h"
#include "cornu/layers/dtype_policy.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using List = std::vector<Tensor>;

std::int64_t runs_of(const Profiler& profiler, std::string_view op) {
  for (const ProfileRow& row : profiler.by_op()) {
    if (row.name == op) return row.calls;
  }
  return 0;
}

TEST(Function, TracesOnceForEachShapeDtypeStructureAndPlainValue) {
  const Function f = function([](const Tree& x, const Tree&) { return x; });
  const std::vector<std::pair<Tree, Tree>> calls = {{ones({1, 23}), 1},
                                                    {ones({12, 3}), 1},
                                                    {ones({1, 23}, DType::int32), 1},
                                                    {ones({1, 23}), 2},
                                                    {ones({1, 23}), 1.0},
                                                    {ones({1, 23}), true},
                                                    {ones({1, 23}), "a"},
                                                    {ones({1, 23}), "b"},
                                                    {Tree{ones({1, 23})}, 1},
                                                    {Tree::dict({{"x", ones({1, 23})}}), 1},
                                                    {Tree::dict({{"y", ones({1, 23})}}), 1}};
  for (int round = 0; round < 2; ++round) {
    for (const auto& [x, plain] : calls) EXPECT_TRUE(near(f(x, plain), x));
    EXPECT_EQ(f.trace_count(), calls.size());
  }
}

TEST(Function, KeysOnMasksAndPassesThemOn) {
  const Function f = function([](const Tensor& x) {
    const Tensor mask = detail::mask_of(x);
    return mask.defined() ? detail::with_mask(where(mask, x, 0), mask) : x;
  });
  const Tensor x = tensor({1.0, 2.0});
  EXPECT_TRUE(near(f(x), x));
  const Tensor masked = f(detail::with_mask(x, tensor({true, false})));
  EXPECT_THAT(masked.to_vector(), ElementsAre(1, 0));
  EXPECT_THAT(detail::mask_of(masked).to_vector(), ElementsAre(1, 0));
  EXPECT_EQ(f.trace_count(), 2);
}

TEST(Function, KeysOnTheTrainingFlag) {
  struct Wrapper : Layer {
    Ref<Dropout> dropout = add<Dropout>("dropout", {.rate = 0.5});
    Function wrapped = function([this](const Tensor& x) { return dropout(x); });
    Tensor call(const Tensor& x) override { return wrapped(x); }
  };
  const auto layer = make<Wrapper>();
  EXPECT_TRUE(near(layer(ones({64})), ones({64})));
  EXPECT_EQ(min(layer(ones({64}), {.training = true})).item(), 0);
  EXPECT_TRUE(near(layer(ones({64})), ones({64})));
  EXPECT_EQ(layer->wrapped.trace_count(), 2);
}

TEST(Function, KeysOnTheDtypePolicy) {
  const Function f = function([] { return ones({1}, dtype_policy().compute_dtype()); });
  f();
  set_dtype_policy("mixed_bfloat16");
  const Tensor narrow = f();
  set_dtype_policy(DType::float32);
  EXPECT_EQ(narrow.dtype(), DType::bfloat16);
  EXPECT_EQ(f().tensor().dtype(), DType::float32);
}

TEST(Function, KeysOnFrozenLayersAlsoWhenNested) {
  const auto dense = make<Dense>({.units = 1});
  const Function inner = function([&](const Tensor& x) {
    GradientTape tape;
    const Tensor y = dense(x);
    return tensor(static_cast<int>(tape.gradient(y, dense->trainable_variables()).size()));
  });
  const Function outer = function([&](const Tensor& x) { return inner(x); });
  inner(ones({1, 2}));
  EXPECT_EQ(outer(ones({1, 2})).tensor().item(), 2);
  dense->set_trainable(false);
  EXPECT_EQ(outer(ones({1, 2})).tensor().item(), 0);
  dense->set_trainable(true);
  EXPECT_EQ(outer(ones({1, 2})).tensor().item(), 2);
  EXPECT_EQ(outer.trace_count(), 2);
}

TEST(Function, WrapsMatmulAndIsDifferentiable) {
  const Function product = function(
      [](const Tensor& a, const Tensor& b) { return matmul(a, b, {.transpose_a = true}); });
  const Tensor t = tensor({{1.0, 2.0}, {3.0, 4.0}});
  GradientTape tape;
  tape.watch(t);
  const Tensor s = product(t, t);
  EXPECT_THAT(s.to_vector(), ElementsAre(10, 14, 14, 20));
  EXPECT_THAT(product(s, t).tensor().to_vector(), ElementsAre(52, 76, 74, 108));
  EXPECT_THAT(tape.gradient(s, t).to_vector(), ElementsAre(6, 6, 14, 14));
  EXPECT_EQ(product.trace_count(), 1);
}

TEST(Function, TakesAndGivesNestedTreesSlicesAndNothing) {
  const Function f = function([](const Tree& in, const IndexedSlices& rows) {
    return Tree::dict({{"sum", Tree{in["a"][0] + in["b"], Tree(), 3}},
                       {"rows", IndexedSlices{rows.values * 2, rows.indices, rows.dense_shape}}});
  });
  const Tree out = f(Tree::dict({{"a", Tree{tensor(1.0)}}, {"b", tensor(2.0)}}),
                     IndexedSlices{tensor({{1.0}}), tensor({2}), {3, 1}});
  EXPECT_TRUE(near(out["sum"], Tree{tensor(3.0), Tree(), 3}));
  EXPECT_THAT(to_dense(out["rows"].slices()).to_vector(), ElementsAre(0, 0, 2));
  EXPECT_TRUE(function([] {})().is_none());
}

TEST(Function, MayReturnItsInputsConstantsAndOneTensorTwice) {
  const Tensor captured = tensor({5.0});
  const Function f = function([&](const Tensor& x) {
    const Tensor y = x + 1;
    return Tree{x, captured, tensor(7), y, reshape(y, {1, 1}), zeros({0, 3})};
  });
  EXPECT_TRUE(near(f(tensor({1.0})), Tree{tensor({1.0}), captured, tensor(7), tensor({2.0}),
                                          tensor({{2.0}}), zeros({0, 3})}));
}

TEST(Function, GradientsReachCapturesThroughNestedFunctionsToSecondOrder) {
  const Variable weight(tensor(3.0));
  const Tensor shift = tensor(1.0);
  const Function inner = function([&](const Tensor& x) { return weight * square(x + shift); });
  const Function outer = function([&](const Tensor& x) { return inner(x) * weight; });
  GradientTape second;
  GradientTape first({.persistent = true});
  first.watch(shift);
  const Tensor y = outer(tensor(1.0));
  EXPECT_EQ(first.gradient(y, shift).item(), 36);
  const Tensor grad = first.gradient(y, weight);
  EXPECT_EQ(grad.item(), 24);
  EXPECT_EQ(second.gradient(grad, weight).item(), 8);
}

TEST(Function, BuildsItsBackwardGraphOnlyWhenNeeded) {
  const Function f = function([](const Tensor& x) {
    return host_function([](const List& in) { return in; }, {x}, {x.spec()})[0];
  });
  const Tensor x = tensor(2.0);
  GradientTape tape;
  tape.watch(x);
  const Tensor y = f(x);  // Its backward graph cannot be built.
  EXPECT_EQ(y.item(), 2);
  EXPECT_THAT(error_of([&] { tape.gradient(y, x); }), HasSubstr("was given none"));
}

TEST(Function, KeepsVariablesAliveAndTheirReadsAndWritesInOrder) {
  auto variable = std::make_unique<Variable>(tensor(1.0));
  const Function f = function([&] {
    const Tensor before = *variable;
    variable->assign(before * 2);
    variable->assign_add(1);
    return Tree{before, *variable};
  });
  EXPECT_TRUE(near(f(), Tree{tensor(1.0), tensor(3.0)}));
  variable.reset();
  EXPECT_TRUE(near(f(), Tree{tensor(3.0), tensor(7.0)}));
}

TEST(Function, UpdatesInPlaceUnlessTheOldValueIsHeld) {
  const Variable a(arange(100, DType::float32));
  const Variable b(ones({100}));
  const Function swap_and_add = function([&] {
    const Tensor old = a;
    a.assign(b + 1);
    b.assign(old);
  });
  const Tensor held = a;
  swap_and_add();
  EXPECT_TRUE(near(held, arange(100, DType::float32)));
  const auto address_of = [](const Tensor& x) -> const void* { return x.bytes().data(); };
  const void* const address = address_of(a);
  swap_and_add();
  EXPECT_EQ(address_of(a), address);
  EXPECT_TRUE(near(Tree{a, b}, Tree{held + 1, full({100}, 2)}));
}

TEST(Function, RedoesWorkOnVariablesAloneOnlyWhenOneChanges) {
  const Variable weight(eye(40));
  const Function f = function([&](const Tensor& x) { return x + matmul(weight, weight); });
  f(tensor(0.0));
  const Profiler profiler;
  const Tensor result = f(tensor(1.0));
  EXPECT_EQ(result.values<float>()[0], 2);
  EXPECT_EQ(profiler.by_kernel().size(), 1);
  function([&] { weight.assign(weight * 3); })();
  EXPECT_EQ(max(f(tensor(1.0))).item(), 10);
}

TEST(Function, DrawsAfreshAtEachCall) {
  const Function draw = function([] { return random::normal({16}); });
  EXPECT_FALSE(near(draw(), draw()));
  EXPECT_EQ(draw.trace_count(), 1);
}

TEST(Function, InitializesAVariableOnceAlsoFromAnArgument) {
  Variable total;
  const Function add = function([&](const Tensor& x) {
    if (!total.defined()) total = Variable(x * 10 + zeros(x.shape()));
    total.assign_add(x);
  });
  add(tensor({1.0, 2.0}));
  add(tensor({1.0, 1.0}));
  EXPECT_THAT(total.value().to_vector(), ElementsAre(12, 23));
}

TEST(Function, RefusesAVariableInALaterTrace) {
  const Function f =
      function([](const Tensor& x) { return Variable(x, {.name = "late"}).value(); });
  f(ones({1}));
  EXPECT_THAT(error_of([&] { f(ones({2})); }),
              AllOf(HasSubstr("\"late\""), HasSubstr("first call only")));
  EXPECT_NO_THROW(Variable(ones({1})));
}

TEST(Function, ChecksEveryCallAgainstItsSignature) {
  const Function f =
      function([](const Tensor& x) { return x; }, {.input_signature = {{{-1, 2}}}, .name = "f"});
  f(ones({1, 2}));
  f(ones({5, 2}));
  EXPECT_THAT(error_of([&] { f(ones({5, 3})); }),
              AllOf(HasSubstr("(None, 2)"), HasSubstr("(5, 3)")));
  EXPECT_THROW(f(ones({5, 2}, DType::int32)), TypeError);
  EXPECT_THROW(f(Tree{ones({1, 2}), ones({1, 2})}), TypeError);
}

TEST(Function, WarnsOnceOfChangingNumbersAndEvictsTheLeastRecentlyUsed) {
  std::vector<std::string> warnings;
  set_warning_handler([&](std::string_view message) { warnings.emplace_back(message); });
  const Function f = function([](const Tensor& x, int n) { return x + n; });
  for (int n = 1; n <= 520; ++n) {
    f(tensor(0), 0);
    f(tensor(0), n);
  }
  set_warning_handler({});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("argument 1")));
  EXPECT_EQ(f.trace_count(), 521);
  f(tensor(0), 1);
  EXPECT_EQ(f.trace_count(), 522);
}

TEST(Function, KeepsManySmallShapesButFewLargeOnesAndWarnsOfNeither) {
  std::vector<std::string> warnings;
  set_warning_handler([&](std::string_view message) { warnings.emplace_back(message); });
  for (const auto& [shortest, traces] : {std::pair(1, 100), std::pair(200'000, 200)}) {
    const Function f = function([](const Tensor& x) { return x + 1; });
    for (int call = 0; call < 200; ++call) f(zeros({shortest + call % 100}));
    EXPECT_EQ(f.trace_count(), traces);
  }
  set_warning_handler({});
  EXPECT_THAT(warnings, ElementsAre());
}

TEST(Function, CanRunEagerly) {
  const Function f = function([](const Tensor& x) { return x.item() > 0 ? x : -x; });
  EXPECT_THAT(error_of([&] { f(tensor(-2.0)); }),
              AllOf(HasSubstr("cond"), HasSubstr("while_loop")));
  run_functions_eagerly(true);
  const Tensor result = f(tensor(-2.0));
  run_functions_eagerly(false);
  EXPECT_EQ(result.item(), 2);
  EXPECT_EQ(f.trace_count(), 0);
}

TEST(Function, ATracedTensorIsUselessAfterItsTrace) {
  Tensor leaked;
  function([&](const Tensor& x) { leaked = x * 2; })(tensor(1.0));
  EXPECT_THAT(error_of([&] { leaked + 1; }),
              AllOf(HasSubstr("has ended"), HasSubstr("cond or while_loop")));
  EXPECT_THAT(error_of([&] { function([&] { return leaked + 1; })(); }), HasSubstr("has ended"));
}

TEST(Function, AnExceptionLeavesEverythingUsable) {
  const Variable count(tensor(0));
  bool fails = true;
  const Function f = function([&](const Tensor& index) {
    const VariableScope scope("inside");
    const GradientTape tape;
    if (fails) throw std::runtime_error("mine");
    const Tensor picked = gather(tensor({5, 6}), index);
    count.assign_add(picked);
  });
  EXPECT_THROW(f(tensor(0)), std::runtime_error);
  EXPECT_EQ(VariableScope::current(), "");
  EXPECT_EQ((tensor(1) + 1).item(), 2);
  fails = false;
  EXPECT_THAT(error_of([&] { f(tensor(2)); }), HasSubstr("inside/gather"));
  f(tensor(1));
  EXPECT_EQ(count.value().item(), 6);
}

TEST(Function, ServesManyThreadsAtOnce) {
  const Variable weight(eye(8) * 2);
  const Function f = function([&](const Tensor& x) { return sum(matmul(x, weight)); });
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int rows = 1; rows <= 4; ++rows) {
    threads.emplace_back([&, rows] {
      for (int i = 0; i < 200; ++i)
        EXPECT_EQ(f(full({1 + rows % 2, 8}, i)).tensor().item(), (1 + rows % 2) * 16 * i);
    });
  }
  threads.clear();
  EXPECT_EQ(f.trace_count(), 2);
}

TEST(Function, EliminatesCommonSubexpressionsAndDeadOps) {
  const Function f = function([](const Tensor& x) {
    matmul(x, x + 1);
    return matmul(x, x) * matmul(x, x);
  });
  const Tensor x = eye(4);
  const Profiler profiler;
  f(x);
  std::int64_t products = 0;
  for (const ProfileRow& row : profiler.by_op())
    products += row.flops >= 2 * 4 * 4 * 4 ? row.calls : 0;
  EXPECT_EQ(products, 1);
  EXPECT_EQ(runs_of(profiler, "add"), 0);
}

using HostFunction = EagerAndCompiled;
RUN_BOTH_WAYS(HostFunction);

TEST_P(HostFunction, RunsInOrderAndIsNeverPruned) {
  const Variable state(tensor(1.0));
  std::vector<float> seen;
  const auto note = [&](const List& in) {
    seen.push_back(in[0].item());
    return List();
  };
  run([&](const Tree&) {
    host_function(note, {state * 100});
    state.assign_add(1);
    host_function(note, {state});
    host_function(note, {state});
    return Tree();
  });
  EXPECT_THAT(seen, ElementsAre(100, 2, 2));
}

TEST_P(HostFunction, HasTheGradientThatItIsGiven) {
  const auto cube = [](const List& in) { return List{tensor(std::pow(in[0].item(), 3))}; };
  const auto grad = [](const List& in, const List& dy) {
    return List{dy[0] * 3 * in[0].item() * in[0].item()};
  };
  const Tree result = run(
      [&](const Tensor& x) {
        GradientTape tape;
        tape.watch(x);
        const Tensor y = 2 * host_function(cube, {x}, {x.spec()}, grad)[0];
        return Tree{y, tape.gradient(y, x)};
      },
      tensor(2.0));
  EXPECT_TRUE(near(result, Tree{tensor(16.0), tensor(24.0)}));
}

TEST_P(HostFunction, MustReturnWhatItPromised) {
  const auto body = [](const Tree&) {
    return Tree(host_function([](const List&) { return List{ones({3})}; }, {}, {{{2}}}));
  };
  EXPECT_THAT(error_of([&] { run(body); }), AllOf(HasSubstr("(2,)"), HasSubstr("(3,)")));
}

}  // namespace
}  // namespace cornu::testing

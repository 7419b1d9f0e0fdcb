#include <cmath>

#include "cornu/framework/function.h"
#include "cornu/framework/gradient_tape.h"
#include "cornu/framework/internal/trace.h"
#include "cornu/framework/ops.h"
#include "cornu/framework/template.h"
#include "cornu/layers/dense.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> names_of(const std::vector<Variable>& variables) {
  std::vector<std::string> names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

Tensor add_w(const Tensor& x) { return x + get_variable("w", {}, {.initializer = ones}); }

class Scopes : public EagerAndCompiled {
 protected:
  /// Runs `body` in this run's way.
  static void within(const std::function<void()>& body) { run_steps(1, body); }

  Container container_;
  ContainerScope entered_{container_};
};
RUN_BOTH_WAYS(Scopes);

TEST_P(Scopes, NestNamesAndReuseVariables) {
  within([] {
    const VariableScope outer("outer");
    Variable made;
    {
      const VariableScope inner("inner");
      made = get_variable("v", {2, 3});
      EXPECT_EQ(made.name(), "outer/inner/v");
      EXPECT_THAT(error_of([] { get_variable("v", {2, 3}); }), HasSubstr("already exists"));
      EXPECT_THAT(error_of([] { get_variable("shapeless"); }), HasSubstr("known shape"));
    }
    const VariableScope reusing("", {.reuse = true});
    const VariableScope inner("inner");
    EXPECT_EQ(get_variable("v"), made);
    EXPECT_THROW(get_variable("w", {2, 3}), NotFoundError);
    EXPECT_THAT(error_of([] { get_variable("v", {3, 2}); }),
                AllOf(HasSubstr("(3, 2)"), HasSubstr("(2, 3)")));
    EXPECT_THROW(get_variable("v", {2, 3}, {.dtype = DType::int32}), TypeError);
  });
  EXPECT_LE(max(abs(find_variable("outer/inner/v"))).item(), std::sqrt(6.0 / 5));
}

TEST_P(Scopes, NumberDefaultNamesAlikeWhenReusing) {
  within([] {
    for (int pass = 0; pass < 2; ++pass) {
      const VariableScope model("model", {.auto_reuse = true});
      for (int block = 0; block < 2; ++block) {
        const VariableScope scope("foo", {.unique = true});
        get_variable("w", {});
      }
    }
  });
  EXPECT_THAT(names_of(container_.variables()), ElementsAre("model/foo/w", "model/foo_1/w"));
}

TEST_P(Scopes, CustomGettersCompose) {
  const auto appending = [](const std::string& suffix) {
    return [suffix](const VariableGetter& next, VariableRequest request) {
      request.name += suffix;
      return next(request);
    };
  };
  within([&] {
    const VariableScope outer("a", {.custom_getter = appending("_outer")});
    const VariableScope inner("b", {.custom_getter = appending("_inner")});
    EXPECT_EQ(get_variable("v", {}).name(), "a/b/v_inner_outer");
  });
}

TEST_P(Scopes, CreatorsComposeAndSeeTheWeightsOfLayers) {
  const Ref<Dense> dense = make<Dense>({.units = 1, .kernel_initializer = "ones"});
  const Tree y = run([&](const Tree&) {
    const VariableCreatorScope outer([](const auto& next, const Tensor& value, auto options) {
      options.trainable = false;
      return next(value * 10, options);
    });
    const VariableCreatorScope inner([](const auto& next, const Tensor& value,
                                        const auto& options) { return next(value + 1, options); });
    EXPECT_FALSE(Variable(ones({})).trainable());
    return dense(ones({1, 1}));
  });
  EXPECT_EQ(y.tensor().item(), 20 + 10);
  EXPECT_EQ(Variable(ones({})).value().item(), 1);
}

TEST_P(Scopes, AnExceptionLeavesEveryKindOfScope) {
  const auto fails = [] {
    const ContainerScope container{Container()};
    const VariableScope scope("lost", {.reuse = true});
    const VariableCreatorScope creator([](const auto& next, const Tensor& value,
                                          const auto& options) { return next(-value, options); });
    get_variable("missing");
  };
  EXPECT_THROW(within(fails), NotFoundError);
  within([] { get_variable("v", {}, {.initializer = ones}); });
  EXPECT_THAT(names_of(container_.variables()), ElementsAre("v"));
  EXPECT_EQ(find_variable("v").value().item(), 1);
}

TEST_P(Scopes, TemplatesMakeTheirVariablesOnce) {
  const Template first = make_template("foo", add_w);
  const Template second = make_template("foo", add_w);
  const Tree y = run([&](const Tree& x) { return second(first(first(x))); }, tensor(0.0));
  EXPECT_EQ(y.tensor().item(), 3);
  EXPECT_THAT(names_of(container_.variables()), ElementsAre("foo/w", "foo_1/w"));
  first.variables()[0].assign(5);
  const VariableScope elsewhere("elsewhere");
  EXPECT_EQ(run([&](const Tree& x) { return first(x); }, tensor(1.0)).tensor().item(), 6);
}

TEST_P(Scopes, TemplatesHonourTheirOptions) {
  int asked = 0;
  const auto counting = [&](const VariableGetter& next, const VariableRequest& request) {
    return ++asked, next(request);
  };
  const Template now = make_template("now", add_w, {.create_scope_now = true});
  const Template later = make_template("later", add_w, {.custom_getter = counting});
  const Template exact = make_template("ignored", add_w, {.unique_name = "exact"});
  const Template clashing = make_template("ignored", add_w, {.unique_name = "exact"});
  within([&] {
    const VariableScope scope("caller");
    later(later(exact(now(ones({})))));
    EXPECT_THROW(clashing(ones({})), ValueError);
  });
  EXPECT_THAT(names_of(container_.variables()),
              ElementsAre("now/w", "caller/exact/w", "caller/later/w"));
  EXPECT_EQ(later.variable_scope(), "caller/later");
  EXPECT_EQ(asked, 2);
}

TEST_P(Scopes, TemplatesRunAsGraphFunctions) {
  int traces = 0;
  const Template compiled = make_template(
      "foo", [&](const Tensor& x) { return ++traces, add_w(x); }, {.create_graph_function = true});
  const Tree grad = run([&](const Tree&) {
    GradientTape tape;
    const Tensor y = sum(compiled(compiled(ones({2})))) + compiled(ones({}));
    return tape.gradient(y, compiled.variables()[0]);
  });
  EXPECT_EQ(grad.tensor().item(), 5);
  EXPECT_EQ(traces, 2);
}

TEST_P(Scopes, TemplatesNestAndOutliveAFailedFirstCall) {
  const Template outer = make_template("outer", [](const Tensor& x, bool fails) {
    const Tree y = make_template("inner", add_w)(make_template("inner", add_w)(x));
    if (fails) throw ValueError("as asked");
    return y;
  });
  within([&] {
    EXPECT_THROW(outer(ones({}), true), ValueError);
    outer(outer(ones({}), false), false);
  });
  EXPECT_THAT(names_of(outer.variables()), ElementsAre("outer/inner/w", "outer/inner_1/w"));
}

TEST_P(Scopes, TemplatesRefuseAVariableThatTheyWouldNotShare) {
  const Template careless = make_template("foo", [] { return Variable(ones({})).value(); });
  within([&] {
    careless();
    EXPECT_THAT(error_of([&] { careless(); }), HasSubstr("Use get_variable"));
  });
}

TEST_P(Scopes, SharedNamesAreFoundInTheirContainerOnly) {
  const Variable mine(tensor(1.0));
  share_variable(mine, "shared");
  EXPECT_EQ(find_variable("shared:0"), mine);
  EXPECT_THROW(find_variable("unknown"), NotFoundError);
  EXPECT_THROW(share_variable(Variable(ones({})), "shared"), ValueError);
  const Function read = function([&] { return mine + 1; });
  read();

  const ContainerScope other{Container()};
  EXPECT_THROW(find_variable("shared"), NotFoundError);
  EXPECT_EQ(run([](const Tree&) { return get_variable("shared", {}, {.initializer = zeros}) + 2; })
                .tensor()
                .item(),
            2);
  EXPECT_THAT(error_of([&] { within([&] { mine.assign(2); }); }),
              HasSubstr("outside its Container"));
  EXPECT_THROW(read(), UsageError);
}

TEST(OpNames, FollowTemplatesAndLayers) {
  const ContainerScope entered{Container()};
  const Template foo = make_template("foo", add_w);
  const Ref<Dense> dense = make<Dense>({.units = 2, .activation = "relu"}, {.name = "dense1"});
  const std::vector<TensorSpec> specs = {{{1, 2}}};
  const detail::Trace traced =
      detail::trace(specs, [&](detail::Inputs in) { return dense(foo(foo(in[0]))).flatten(); });
  std::vector<std::string> names;
  for (const detail::Node& node : traced.graph.nodes) names.push_back(detail::name_of(node));
  EXPECT_EQ(names[0], "foo/add");
  EXPECT_EQ(names[1], "foo_1/add");
  EXPECT_EQ(names.back(), "dense1/Relu");
}

TEST(UniqueNames, CountAfreshAfterAReset) {
  EXPECT_EQ(unique_name("twice"), "twice");
  EXPECT_EQ(unique_name("twice"), "twice_1");
  reset_unique_names();
  EXPECT_EQ(unique_name("twice"), "twice");
}

}  // namespace
}  // namespace cornu::testing

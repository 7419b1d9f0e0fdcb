#include <random>

#include "cornu/framework/ops.h"
#include "cornu/io/zip.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "cornu/models/model.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// By Python and by name, as fixtures/make_lambdas.py writes them.
const Config& compiled_functions() {
  static const Config kFunctions = Config::from_json(read_file("fixtures/lambdas.json"));
  return kFunctions;
}

Tensor lambda_input() { return reshape(tensor({1.F, -2.5F, 3.F, 40.F, 5.F, -6.F}), {2, 3}); }

Ref<Layer> lambda_of(Config options) {
  return deserialize_layer(
      Config::dict({{"class_name", "Lambda"}, {"config", options.set("name", "f")}}));
}

Ref<Layer> lambda_of(const Config& function, const Config& arguments) {
  return lambda_of(Config::dict({{"function", function}, {"arguments", arguments}}));
}

Tensor evaluated(const std::string& expression, const Tree& x = lambda_input()) {
  return lambda_of(Config::dict({{"expression", expression}}))(x);
}

// A model of Keras 2 whose only layer is a Lambda named "f".
Model lambda_model(const Config& function, const LoadOptions& options = {}) {
  const std::string json = R"({"class_name": "Sequential", "config": [{"class_name": "Lambda",
    "config": {"name": "f", "batch_input_shape": [null, 3], "function": )" +
                           function.to_json() + "}}]}";
  const Warnings no_weights;
  return load_model(std::as_bytes(std::span(json)), options);
}

TEST(StoredLambda, ArithmeticIsReadFromEveryPython) {
  const Tensor x = lambda_input();
  const Tensor quarter = x / 4;
  ASSERT_EQ(compiled_functions().entries().size(), 11);
  for (const auto& [python, functions] : compiled_functions().entries()) {
    const std::pair<const char*, Tensor> cases[] = {
        {"pixels", x / 127.5 - 1},
        {"operators", -square(x) + mod(x, 3) - floor(x / 2) * -0.5},
        {"captures", (x - 0.5) / 4 * 3},
        {"statements", (quarter - 1) * quarter},
        {"channels", x - tensor({1.F, 2.F, 3.5F})},
        {"half", x * (python == "2.7" ? 0 : 0.5)}};
    for (const auto& [name, expected] : cases) {
      SCOPED_TRACE(python + " " + name);
      expect_as_in_keras(lambda_of(functions[name], {})(x), expected);
    }
    expect_as_in_keras(lambda_of(functions["pair"], {})({x, quarter}), x / 2);
    expect_as_in_keras(lambda_of(functions["captures"], Config::dict({{"gain", -8}}))(x),
                       1 - 2 * x);
  }
}

TEST(StoredLambda, AllElseIsRefusedWithWhatToDo) {
  for (const auto& [python, functions] : compiled_functions().entries()) {
    for (const char* name : {"global", "call", "branch", "training", "comparison"}) {
      SCOPED_TRACE(python + " " + name);
      const Config& function = functions[name];
      EXPECT_THAT(
          message_of<UnsupportedError>([&] { lambda_model(function); }),
          AllOf(HasSubstr("--lambda \"f\"="), HasSubstr("register_lambda"), HasSubstr("export")));
    }
  }
}

TEST(StoredLambda, Keras1And3StoreItInTheirOwnWays) {
  const Config keras1 = Config::from_json(
      R"(["\u00e3\u0001\u0000\u0000\u0000\u0000\u0000\u0000\u0000\u0001\u0000\u0000\u0000\u0002\u0000)"
      R"(\u0000\u0000S\u0000\u0000\u0000s\b\u0000\u0000\u0000|\u0000\u0000d\u0001\u0000\u001bS)\u0002N)"
      R"(\u00e7\u0000\u0000\u0000\u0000\u0000\u00e0_@\u00a9\u0000)\u0001\u00da\u0001xr\u0002\u0000\u0000)"
      R"(\u0000r\u0002\u0000\u0000\u0000\u00fa\u0001m\u00da\u0001f\u0001\u0000\u0000\u0000s\u0000\u0000)"
      R"(\u0000\u0000", null, null])");
  const Tensor x = lambda_input();
  expect_as_in_keras(lambda_model(keras1).predict(x), x / 127.5);

  Config keras3 = Config::from_json(R"({"class_name": "__lambda__", "config": {
    "defaults": {"class_name": "__tuple__", "config": {"value": [2]}},
    "closure": {"class_name": "__tuple__", "config": {"value": [
      {"class_name": "__numpy__", "config": {"value": [1.0, 2.0, 4.0], "dtype": "float64"}}, 1]}}}})");
  keras3.find("config")->set("code", compiled_functions()["3.12"]["captures"][0]);
  expect_as_in_keras(lambda_of(keras3, {})(x), (x - 1) / tensor({1.F, 2.F, 4.F}) * 2);
}

TEST(StoredLambda, GarbledCodeLoadsOrThrows) {
  std::mt19937 random(1);
  int refused = 0;
  for (const auto& [python, functions] : compiled_functions().entries()) {
    for (int trial = 0; trial < 100; ++trial) {
      Config function = functions[trial % 2 == 0 ? "captures" : "statements"];
      std::string code = function[0].string();
      code[random() % code.size()] = code[random() % code.size()];
      function.items()[0] = trial % 10 == 0 ? code.substr(0, random() % code.size()) : code;
      try {
        lambda_of(function, {})(lambda_input());
      } catch (const Error&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 200);
}

TEST(StoredLambda, ARegisteredFunctionComesFirst) {
  register_lambda("registered_first", [](const Tree& x) { return x; });
  const Config options = Config::dict(
      {{"name", "registered_first"}, {"function", compiled_functions()["3.11"]["pixels"]}});
  const Ref<Layer> layer =
      deserialize_layer(Config::dict({{"class_name", "Lambda"}, {"config", options}}));
  expect_as_in_keras(layer(lambda_input()), lambda_input());
}

TEST(LambdaExpression, FollowsPython) {
  const Tensor x = lambda_input();
  expect_as_in_keras(evaluated("-x ** 2 / 2 ** -1 - 1e-1 - .5"), -2 * square(x) - 0.6);
  expect_as_in_keras(evaluated("x * (-7 // 2) + -7 % 4"), x * -4 + 1);
  expect_as_in_keras(evaluated("x - mean(x, axis=-1, keepdims=True)"),
                     x - expand_dims(mean(x, -1), -1));
  expect_as_in_keras(evaluated("concatenate([x[:, ::-2], x[..., 1, None]], axis=1)"),
                     tensor({3.F, 1.F, -2.5F, -6.F, 40.F, 5.F}));
  expect_as_in_keras(evaluated("div(cast(x, 'int32'), 2)"),
                     tensor({0.F, -1.F, 1.F, 20.F, 2.F, -3.F}));
}

TEST(LambdaExpression, SaysWhatIsWrong) {
  const std::pair<std::string, const char*> cases[] = {{"x +", "found the end"},
                                                       {"x x", "expected an operator"},
                                                       {"K.mean(x)", "no prefix"},
                                                       {"maen(x)", "mean"},
                                                       {"2", "give a tensor"},
                                                       {"x * (1 / 0)", "undefined"},
                                                       {"x + [1, 2, 3] * 2", "cannot apply *"},
                                                       {"x[0, 0, 0]", "too many indices"},
                                                       {"mean(x, axes=1)", "axes"},
                                                       {std::string(1000, '(') + "x", "nested"}};
  for (const auto& test : cases) {
    EXPECT_THAT(message_of<Error>([&] { evaluated(test.first); }), HasSubstr(test.second));
  }
  EXPECT_THROW(evaluated("x * 2", {lambda_input(), lambda_input()}), TypeError);
}

TEST(LambdaExpression, TwoInOneModelShareNothingInItsFile) {
  const auto scaling = [](const char* name) {
    const Config options = Config::dict({{"name", name}, {"expression", "x * 2"}});
    return deserialize_layer(Config::dict({{"class_name", "Lambda"}, {"config", options}}));
  };
  const Tensor x = input({3});
  const Config saved = serialize_layer(*make<Network>(x, scaling("b")(scaling("a")(x))));
  EXPECT_THAT(saved.to_json(), Not(HasSubstr("shared_object_id")));
}

TEST(LambdaExpression, ReplacesCodeAndIsSavedAsOps) {
  const Config& code = compiled_functions()["3.8"]["global"];
  const Model model = lambda_model(code, {.lambdas = {{"f", "maximum(x * 2, 0) ** 2"}}});
  const Tensor expected = square(relu(2 * lambda_input()));
  const TemporaryFolder folder;
  for (const auto& [name, version] : {std::pair("a.keras", 3), {"b.h5", 3}, {"c.h5", 2}}) {
    model.save(folder / name, {.keras_version = version});
    expect_as_in_keras(load_model(folder / name).predict(lambda_input()), expected);
  }
  const io::ZipReader archive(io::Bytes::from_file(folder / "a.keras"));
  EXPECT_THAT(std::string(archive.read("config.json").text()),
              AllOf(HasSubstr("\"Maximum\""), Not(HasSubstr(code[0].string()))));
  expect_as_in_keras(load_model("fixtures/version2/lambda.keras").predict(lambda_input()),
                     expected);

  EXPECT_THAT(message_of<NotFoundError>([&] { lambda_model(code, {.lambdas = {{"g", "x"}}}); }),
              HasSubstr("no Lambda named \"g\". It has \"f\"."));
}

}  // namespace
}  // namespace cornu::testing

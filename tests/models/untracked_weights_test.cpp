// Weights that would be neither trained nor saved are refused, and similar valid uses are not.

#include <functional>
#include <utility>
#include <vector>

#include "cornu/framework/template.h"
#include "small_models.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

using Body = std::function<Tensor(const Tensor&)>;

enum class Moment : std::uint8_t { constructor, build, call };

/// Computes with whatever `prepare` makes at the given moment.
class Maker : public Layer {
 public:
  Maker(Moment moment, std::function<Body()> prepare)
      : moment_(moment), prepare_(std::move(prepare)) {
    reach(Moment::constructor);
  }

 private:
  void reach(Moment now) {
    if (now == moment_) body_ = prepare_();
  }
  void build(const Shape&) override { reach(Moment::build); }
  Tensor call(const Tensor& x) override {
    reach(Moment::call);
    return body_(x);
  }

  Moment moment_;
  std::function<Body()> prepare_;
  Body body_;
};

Body calling(const Ref<Layer>& layer) {
  return [layer](const Tensor& x) -> Tensor { return layer(x); };
}

Body times(const Variable& variable) {
  return [variable](const Tensor& x) { return x * variable; };
}

Ref<Layer> lambda(const Body& body) {
  return make<Lambda>({.function = [body](const Tree& x) -> Tree { return body(x); }});
}

void train(const Ref<Layer>& layer) {
  Model model(layer);
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.train_on_batch(ones({3, 2}), zeros({3, 2}));
}

/// The refusal must come at each kind of first call, and again at a second one.
void expect_refused(const std::function<Body()>& prepare, const std::string& fix) {
  const std::vector<std::function<void(const Ref<Layer>&)>> uses = {
      [](const Ref<Layer>& layer) { layer(ones({3, 2})); },
      [](const Ref<Layer>& layer) { layer(input({2})); },
      [](const Ref<Layer>& layer) { train(make<Sequential>({layer})); }};
  for (const Moment moment : {Moment::constructor, Moment::build, Moment::call}) {
    for (const auto& use : uses) {
      const Ref<Layer> layer = make<Maker>(moment, prepare);
      for (int attempt = 0; attempt < 2; ++attempt) {
        EXPECT_THAT(error_of([&] { use(layer); }),
                    AllOf(HasSubstr("neither trained nor saved"), HasSubstr(fix)));
      }
    }
  }
}

TEST(UntrackedWeights, ALayerFromMakeIsRefused) {
  expect_refused([] { return calling(make<Dense>({.units = 2})); }, "add<Dense>");
  expect_refused([] { return calling(make<Dense>({.units = 2}, {.trainable = false})); },
                 "add<Dense>");
  expect_refused([] { return calling(make<Sequential>({make<Dense>({.units = 2})})); },
                 "add<Sequential>");
}

TEST(UntrackedWeights, APlainVariableIsRefused) {
  expect_refused([] { return times(Variable(ones({2}))); }, "add_weight()");
  expect_refused([] { return times(Variable(ones({2}), {.trainable = false})); }, "add_state()");
}

TEST(UntrackedWeights, OneThatOnlyALaterCallUsesIsRefusedThen) {
  class Experts : public Layer {
    Tensor call(const Tensor& x) override { return experts_[training() ? 1 : 0](x); }
    std::vector<Ref<Dense>> experts_ = {add<Dense>("first", {.units = 2}),
                                        make<Dense>({.units = 2}, {.name = "second"})};
  };
  const Ref<Layer> experts = make<Experts>();
  experts(ones({3, 2}));
  EXPECT_THAT(error_of([&] { experts(ones({3, 2}), {.training = true}); }), HasSubstr("second"));
}

TEST(UntrackedWeights, WhatComesFromOutsideMustBeHeldOrFrozen) {
  class Block : public Layer {
    Tensor call(const Tensor& x) override { return dense_(x); }
    Ref<Dense> dense_ = add<Dense>("dense", {.units = 2});
  };
  const Ref<Layer> dense = make<Block>();
  const Variable gain(ones({2}));
  EXPECT_THAT(error_of([&] { lambda(calling(dense))(ones({3, 2})); }), HasSubstr("add(\"name\""));
  EXPECT_THAT(error_of([&] { lambda(times(gain))(ones({3, 2})); }), HasSubstr("add_weight()"));
  dense->set_trainable(false);
  gain.set_trainable(false);
  const auto frozen = make<Sequential>(
      {input({2}), lambda(calling(dense)), lambda(times(gain)), make<Dense>({.units = 2})});
  train(frozen);
  const Ref<Layer> unseen = make<Block>(NoOptions(), LayerOptions{.trainable = false});
  train(make<Sequential>({make<Dense>({.units = 2}), lambda(calling(unseen))}));
  dense->set_trainable(true);
  EXPECT_THAT(error_of([&] { train(frozen); }), HasSubstr(dense->weights()[0].name()));
}

TEST(UntrackedWeights, WhatHasNoWeightsNeedsNoHolder) {
  const auto prepare = []() -> Body {
    return [dropout = make<Dropout>({.rate = 0.5}), seen = make<Sum>(),
            seeds = SeedGenerator(1)](const Tensor& x) {
      seen->update_state(x);
      return make<ReLU>()(dropout(x)) + random::normal(x.shape(), 0, 0, x.dtype(), seeds);
    };
  };
  const Ref<Layer> layer = make<Maker>(Moment::constructor, prepare);
  EXPECT_TRUE(near(layer(ones({3, 2})), ones({3, 2})));
  train(make<Sequential>({make<Dense>({.units = 2}), layer}));
}

TEST(UntrackedWeights, ALayerMayUseWhatAnotherOfItsModelHolds) {
  const Ref<Dense> encoder = make<Dense>({.units = 2});
  const Tensor x = input({2});
  const Tensor code = lambda(calling(encoder))(encoder(x));
  const Ref<Layer> tied = lambda(
      [&](const Tensor& h) { return matmul(h, encoder->weights()[0], {.transpose_b = true}); });
  const auto network = make<Network>(x, tied(code));
  const std::vector<double> before = numbers(encoder->weights()[0]);
  train(network);
  EXPECT_THAT(numbers(encoder->weights()[0]), Not(before));
  EXPECT_EQ(tied(ones({3, 2})).tensor().shape(), Shape({3, 2}));
}

TEST(UntrackedWeights, ATemplateWorksInALayerButFitCannotTrainIt) {
  const ContainerScope own{Container()};
  const Template scaled = make_template(
      "scaled", [](const Tensor& x) { return x * get_variable("w", {}, {.initializer = ones}); });
  const Ref<Layer> layer = lambda([&](const Tensor& x) -> Tensor { return scaled(x); });
  EXPECT_TRUE(near(layer(ones({3, 2})), ones({3, 2})));
  EXPECT_THAT(error_of([&] { train(layer); }), HasSubstr("scaled/w"));
}

TEST(UntrackedWeights, ANetworkTakesNoVariableForAConstant) {
  const Variable w(full({2}, 3.0));
  const Tensor x = input({2});
  const Tensor positions = make<Embedding>({.input_dim = 1, .output_dim = 2})(arange(1));
  for (const Tensor& y : {x * w, x + exp(w * 2), matmul(x, reshape(w, {2, 1})), x + positions,
                          make<Add>()({x, reshape(w, {1, 2})}).tensor()}) {
    EXPECT_THAT(error_of([&] { make<Network>(x, y); }), HasSubstr("stop_gradient()"));
  }
  const auto meant = make<Network>(x, x * stop_gradient(w) + random::normal({2}, 1, 0));
  EXPECT_TRUE(near(meant(ones({1, 2})), full({1, 2}, 4.0)));
}

}  // namespace
}  // namespace cornu::testing

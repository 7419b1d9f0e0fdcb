// The files of fixtures/make_numbering.py and fixtures/make_mask_order.py.

#include "cornu/layers/dense.h"
#include "cornu/layers/sequential.h"
#include "cornu/models/model.h"
#include "support/edited_file.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

class Stack : public Layer {
  Ref<Dense> top_ = add<Dense>("top", {.units = 2, .activation = "tanh"});
  Ref<Dense> middle_ = add<Dense>("middle", {.units = 2, .activation = "tanh"});
  Ref<Dense> bottom_ = add<Dense>("bottom", {.units = 2, .activation = "tanh"});

  Tensor call(const Tensor& x) override { return bottom_(middle_(top_(x))); }
};

class Keras2Numbering : public ::testing::TestWithParam<const char*> {
 protected:
  const std::string stem_ = std::string("fixtures/numbering/") + GetParam();
  const Tree arrays_ = load_npz(stem_ + ".npz");
};
INSTANTIATE_TEST_SUITE_P(Releases, Keras2Numbering, ::testing::Values("keras2_13", "keras2_22"));

TEST_P(Keras2Numbering, NestedWrappedAndSharedLayersGetTheirWeightsAndSlots) {
  Model model = load_model(stem_ + ".keras");
  expect_as_in_keras(model.predict(arrays_["x"]), arrays_["predicted"]);
  model.train_on_batch(arrays_["x"], arrays_["y"]);
  expect_as_in_keras(model.predict(arrays_["x"]), arrays_["trained"]);
}

TEST_P(Keras2Numbering, NestedLookupsGetTheirVocabularies) {
  expect_as_in_keras(load_model(stem_ + "_vocabularies.keras").predict(arrays_["ids"]),
                     arrays_["embedded"]);
}

TEST_P(Keras2Numbering, ASubclassFindsItsLayersUnderBothKindsOfPath) {
  Model model(make<Stack>());
  model.load_weights(stem_ + ".weights.h5");
  expect_as_in_keras(model.predict(arrays_["x"]), arrays_["subclassed"]);
}

TEST(Keras2Numbers, AreComparedAsNumbersAndNoneMayBeLeftOver) {
  const auto stack_of = [](int count) {
    const auto network = make<Sequential>({input({2})});
    for (int i = 0; i < count; ++i) network->add(make<Dense>({.units = 2, .use_bias = false}));
    return Model(network);
  };
  const TemporaryFolder folder;
  const Model model = stack_of(7);
  model.save_weights(folder / "m.weights.h5");
  EditedFile file(folder / "m.weights.h5");
  file.arrays.clear();
  for (int i = 0; i < 7; ++i) {
    const std::string group = i == 0 ? "dense" : "dense_" + std::to_string(2 * i);
    file.arrays["_layer_checkpoint_dependencies/" + group + "/vars/0"] =
        model.layer()->weights()[i];
  }
  const std::string path = file.write(folder / "old.weights.h5");
  Model copy = stack_of(7);
  copy.load_weights(path);
  EXPECT_EQ(elements_of(copy.layer()->get_weights()), elements_of(model.layer()->get_weights()));
  EXPECT_THROW(stack_of(6).load_weights(path), FileError);
  EXPECT_THROW(stack_of(8).load_weights(path), FileError);
}

TEST(MaskOrder, EachReleasesWeightsAndSlotsFindTheirLayers) {
  const TemporaryFolder folder;
  const Warnings warnings;
  for (const std::string stem :
       {"fixtures/mask_order/keras3_15", "fixtures/mask_order/keras3_16"}) {
    SCOPED_TRACE(stem);
    const Tree arrays = load_npz(stem + ".npz");
    load_model(stem + ".keras").save_weights(folder / "ours.weights.h5");
    for (const std::string& weights :
         {std::string(), stem + ".weights.h5", folder / "ours.weights.h5"}) {
      Model model = load_model(stem + ".keras", {.weights = weights});
      model.train_on_batch(arrays["x"], arrays["y"]);
      expect_as_in_keras(model.predict(arrays["x"]), arrays["trained"]);
    }
  }
  EXPECT_EQ(warnings.text(), "");
}

TEST(MaskOrder, IsThatOfKeras3_15InFormatVersion1) {
  const std::string stem = "fixtures/mask_order/keras3_15";
  const TemporaryFolder folder;
  EditedFile file(stem + ".weights.h5");
  file.texts["cornu_format_version"] = "1";
  const Model model =
      load_model(stem + ".keras", {.weights = file.write(folder / "v1.weights.h5")});
  EXPECT_EQ(elements_of(model.layer()->get_weights()),
            elements_of(load_model(stem + ".keras").layer()->get_weights()));
}

}  // namespace
}  // namespace cornu::testing

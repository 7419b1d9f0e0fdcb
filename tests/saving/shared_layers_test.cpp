// Layers that the models in a legacy file share without saying so, and layers that only look it.

#include "cornu/framework/ops.h"
#include "cornu/io/zip.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/network.h"
#include "cornu/layers/registry.h"
#include "cornu/layers/wrappers.h"
#include "cornu/models/model.h"
#include "support/edited_file.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

Ref<Layer> dense(const std::string& name = "", const Initializer& kernel = "glorot_uniform") {
  return make<Dense>({.units = 3, .activation = "tanh", .kernel_initializer = kernel},
                     {.name = name});
}

Ref<Layer> chain(const std::vector<Ref<Layer>>& layers) {
  const Tensor x = input({3});
  Tensor y = x;
  for (const Ref<Layer>& layer : layers) y = layer(y);
  return make<Network>(x, y);
}

Model compiled(const Ref<Layer>& layer, const OptimizerSpec& optimizer = "sgd") {
  Model model(layer);
  model.compile({.optimizer = optimizer, .loss = "mse"});
  return model;
}

Tensor samples() { return recorded("subclass", "x"); }
void take_a_step(Model& model) { model.train_on_batch(samples(), ones({5, 3})); }

class SharedLayers : public ::testing::Test {
 protected:
  EditedFile unmarked(const Model& model, const SaveOptions& options = {}) const {
    model.save(path_, options);
    EditedFile file(path_);
    std::string& config = file.texts["model_config"];
    const std::string_view key = "shared_object_id";
    for (std::size_t at = 0; (at = config.find(key)) != std::string::npos;) {
      config.replace(at, key.size(), "unused");
    }
    return file;
  }

  void expect_to_train_alike(Model& model, const EditedFile& file) const {
    Model loaded = load_model(file.write(path_));
    EXPECT_EQ(loaded.layer()->weights().size(), model.layer()->weights().size());
    take_a_step(model);
    take_a_step(loaded);
    expect_as_in_keras(loaded.predict(samples()), model.predict(samples()));
  }

  void expect_to_train_alike(Model model) const { expect_to_train_alike(model, unmarked(model)); }

  const TemporaryFolder folder_;
  const std::string path_ = folder_ / "m.h5";
};

TEST_F(SharedLayers, AreJoinedAcrossAnyBorder) {
  const Ref<Layer> a = dense("a");
  const Ref<Layer> inner = chain({a, dense()});
  for (const Ref<Layer>& root :
       {chain({inner, a, dense()}), chain({a, inner}), chain({chain({a}), chain({a}), a}),
        chain({chain({inner, chain({dense(), a})}), a}), chain({chain({inner, dense()}), inner})}) {
    expect_to_train_alike(compiled(root));
    Model resumed = compiled(root, "adam");
    take_a_step(resumed);
    expect_to_train_alike(std::move(resumed));
  }
}

TEST_F(SharedLayers, StayJoinedInEveryFormat) {
  const Ref<Layer> a = dense();
  const Model model = load_model(unmarked(compiled(chain({chain({a}), a}))).write(path_));
  for (const auto& [name, version] : {std::pair{"a.keras", 3}, {"a.h5", 3}, {"b.h5", 2}}) {
    model.save(folder_ / name, {.keras_version = version});
    EXPECT_EQ(load_model(folder_ / name).layer()->weights().size(), 2) << name;
  }
  const std::string weights = folder_ / "a.weights.h5";
  model.save_weights(weights);
  const std::string json = folder_.write("a.json", EditedFile(path_).texts["model_config"]);
  for (const std::string& architecture : {path_, json}) {
    EXPECT_EQ(load_model(architecture, {.weights = weights}).layer()->weights().size(), 2);
  }
}

TEST_F(SharedLayers, AreWrittenSoThatKeras3FindsEachModelsCall) {
  const Ref<Layer> a = dense("a");
  const Model model(chain({chain({a, dense()}), a}));
  model.save(folder_ / "m.keras");
  const io::ZipReader archive(io::Bytes::from_file(folder_ / "m.keras"));
  const Config config = Config::from_json(archive.read("config.json").text());
  EXPECT_EQ(config["config"]["output_layers"], Config::list({"a", -1, 0}));
  expect_as_in_keras(load_model(folder_ / "m.keras").predict(samples()), model.predict(samples()));
}

TEST_F(SharedLayers, InKeras2_2HaveSlotsForEachUse) {
  const Ref<Layer> a = dense();
  Model model = compiled(chain({chain({a}), a}), "rmsprop");
  take_a_step(model);
  EditedFile file = unmarked(model, {.keras_version = 2});
  file.texts["keras_version"] = "2.2.4";
  file.texts["training_config"] =
      R"({"loss": "mse", "optimizer_config": {"class_name": "RMSprop", "config": {"lr": 0.001}}})";
  const std::vector<Tensor> state = model.optimizer()->get_weights();
  file.set_optimizer_arrays({state[2], state[3], state[2], state[3]});
  expect_to_train_alike(model, file);
}

TEST_F(SharedLayers, AreJoinedInAWrapperWhereNoKerasRecordsThem) {
  const Ref<Layer> a = dense();
  const Tensor steps = input({4, 3});
  const Model model(make<Network>(steps, make<TimeDistributed>({.layer = a})(a(steps))));
  for (const int version : {2, 3}) {
    const EditedFile file = unmarked(model, {.keras_version = version});
    EXPECT_EQ(load_model(file.write(path_)).layer()->weights().size(), 2);
  }
}

TEST_F(SharedLayers, LayersThatOnlyShareANameStayApart) {
  // Their weights differ, or would be equal anyway.
  const Config seeded =
      Config::from_json(R"({"class_name": "GlorotUniform", "config": {"seed": 1}})");
  Initializer same_draws;
  from_config(seeded, same_draws);
  for (const Initializer& kernel : {Initializer("glorot_uniform"), {"ones"}, same_draws}) {
    expect_to_train_alike(compiled(chain({chain({dense("a", kernel)}), dense("a", kernel)})));
  }
}

TEST_F(SharedLayers, CopiesOfAWholeModelStayApart) {
  const Ref<Layer> first = chain({dense(), dense()});
  Config config = serialize_layer(*first);
  config.find("config")->set("name", "clone");
  const Ref<Layer> clone = deserialize_layer(config);
  clone->set_weights(first->get_weights());
  expect_to_train_alike(compiled(chain({first, clone})));

  const Ref<Layer> left = chain({dense("a"), dense("b")});
  const Ref<Layer> right = chain({dense("a"), dense("b")});
  right->set_weights(left->get_weights());
  expect_to_train_alike(compiled(chain({left, right})));
}

TEST_F(SharedLayers, TheOptimizersSlotsOverruleAGuess) {
  const Ref<Layer> first = dense("a");
  const Ref<Layer> second = dense("a");
  Model apart = compiled(chain({chain({first, dense()}), second}), "adam");
  take_a_step(apart);
  second->set_weights(first->get_weights());
  expect_to_train_alike(std::move(apart));

  const Ref<Layer> constant = dense("a", "ones");
  Model shared = compiled(chain({chain({constant}), constant}), "adam");
  shared.optimizer()->build(shared.layer()->trainable_variables());
  expect_to_train_alike(std::move(shared));
}

TEST_F(SharedLayers, AFileThatRecordsSharingIsTrusted) {
  const Ref<Layer> first = dense("a");
  const Ref<Layer> second = dense("a");
  const Model model(chain({chain({first}), second}));
  second->set_weights(first->get_weights());
  model.save(path_);
  EXPECT_EQ(load_model(path_).layer()->weights().size(), 4);
  EditedFile file = unmarked(model, {.keras_version = 2});
  EXPECT_EQ(load_model(file.write(path_)).layer()->weights().size(), 4);
  file.texts["keras_version"] = "2.2.4-tf";
  EXPECT_EQ(load_model(file.write(path_)).layer()->weights().size(), 2);
}

}  // namespace
}  // namespace cornu::testing

// Python layers as recorded programs, without Python. fixtures/make_programs.py wrote the files.

#include "cornu/layers/internal/programs.h"

#include <gmock/gmock.h>

#include "cornu/cornu.h"
#include "cornu/io/zip.h"
#include "support/files.h"
#include "support/keras_fixtures.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

constexpr const char* kTransformer = "fixtures/programs_v1/transformer.keras";
constexpr const char* kFlowing = "fixtures/programs_v1/flowing.keras";

Tensor exported_array(const std::string& name) {
  static const Tree all = load_npz("fixtures/programs_v1/expected.npz");
  return all[name];
}

Tensor predictions_after_training(Model model) {
  model.fit(exported_array("ids"), exported_array("classes"),
            {.batch_size = 4, .epochs = 2, .verbose = 0, .shuffle = false});
  return model.predict(exported_array("ids"));
}

/// Loads a copy of the archive at `path`, in which `edit` has changed the JSON of one member.
Model load_edited(const std::string& path, const std::string& member,
                  FunctionRef<void(Config&)> edit) {
  const io::ZipReader archive(io::Bytes::from_file(path));
  std::vector<std::string> contents;
  for (const std::string& name : archive.names()) {
    contents.emplace_back(archive.read(name).text());
    if (name != member) continue;
    Config json = Config::from_json(contents.back());
    edit(json);
    contents.back() = json.to_json();
  }
  std::vector<io::ZipMember> members;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    members.push_back({archive.names()[i], {std::as_bytes(std::span(contents[i]))}});
  }
  const TemporaryFolder folder;
  io::write_zip(folder / "edited.keras", members);
  return load_model(folder / "edited.keras");
}

/// A record of one program, with one parameter and no variables.
std::string record_with(const std::string& steps, const std::string& constants = "") {
  return R"({"version": 1, "floatx": "float32", "variables": [], "calls": [], "constants": [)" +
         constants + R"(], "programs": [{"parameters": 1, "returns": null, "steps": [)" + steps +
         "]}]}";
}

std::string refusal_of_record(const std::string& json) {
  return message_of<Error>([&] { detail::Recording(json).replay(0, std::array{Tree(ones({2}))}); });
}

TEST(Programs, PredictAsKerasDoes) {
  expect_as_in_keras(load_model(kTransformer).predict(exported_array("ids")),
                     exported_array("predicted"));
  const Model flowing = load_model(kFlowing);
  expect_as_in_keras(flowing.predict(exported_array("steps")), exported_array("flowed"));
  expect_as_in_keras(flowing.layer()(exported_array("steps")), exported_array("flowed"));
}

TEST(Programs, TrainAsKerasDoesAlsoAfterSaving) {
  const TemporaryFolder folder;
  load_model(kTransformer).save(folder / "again.keras");
  expect_as_in_keras(predictions_after_training(load_model(folder / "again.keras")),
                     exported_array("trained"));
}

TEST(Programs, AFrozenLayerKeepsItsStatistics) {
  const TemporaryFolder folder;
  Model model = load_model(kTransformer);
  model.layer()->get_layer("normalized")->set_trainable(false);
  model.save(folder / "frozen.keras");
  const Tensor expected = exported_array("trained_frozen");
  expect_as_in_keras(predictions_after_training(std::move(model)), expected);
  expect_as_in_keras(predictions_after_training(load_model(folder / "frozen.keras")), expected);
}

TEST(Programs, ARecordedLayerClonesAndJoinsNewNetworks) {
  const Ref<Layer> layer = load_model(kFlowing).layer()->get_layer("flowing")->clone();
  EXPECT_EQ(layer->class_name(), "Flowing");
  const Tensor x = input({5, 2});
  const Tensor y = layer(x);
  EXPECT_EQ(y.shape(), Shape({Shape::unknown, 5, 2}));
  expect_as_in_keras(Model(make<Network>(x, y)).predict(exported_array("steps")),
                     exported_array("flowed"));
  EXPECT_THAT(message_of<ShapeError>([&] { layer(ones({3, 5, 4})); }),
              HasSubstr("not recorded for"));
  EXPECT_THAT(message_of<ShapeError>([&] { layer(ones({1, 100, 2})); }),
              HasSubstr("custom_objects.py"));
}

TEST(Programs, ARegisteredClassWins) {
  class Twin : public Layer {
    Tensor call(const Tensor& x) override { return x; }
  };
  register_layer<Twin>("TwinOfRecorded");
  Config config = serialize_layer(*load_model(kFlowing).layer()->get_layer("flowing"));
  Config record = Config::from_json(config["config"]["record"].string());
  record.set("definition", Config::from_json(R"({"class_name": "TwinOfRecorded", "config": {}})"));
  config.find("config")->set("record", record.to_json());
  EXPECT_TRUE(deserialize_layer(config).as<Twin>());
}

TEST(Programs, NeedAnArchive) {
  const TemporaryFolder folder;
  EXPECT_THAT(message_of<UnsupportedError>([&] { load_model(kFlowing).save(folder / "a.h5"); }),
              HasSubstr("Save the model as .keras"));
}

TEST(Programs, AreRefusedOnceTheConfigHasChanged) {
  const auto widen = [](Config& model) {
    model.find("config")->find("layers")->items()[2].find("config")->set("width", 16);
  };
  EXPECT_THAT(message_of<FileError>([&] { load_edited(kTransformer, "config.json", widen); }),
              HasSubstr("Block \"block\" has changed"));
}

TEST(Programs, OfALaterVersionAreRefused) {
  const auto update = [](Config& json) { json.find("records")->items()[0].set("version", 2); };
  EXPECT_THAT(message_of<Error>([&] { load_edited(kFlowing, "cornu_programs.json", update); }),
              HasSubstr("Update cornu"));
}

TEST(Programs, AreCheckedWhenTheyAreRead) {
  const std::pair<std::string, std::string> cases[] = {
      {R"({"op": "numpy.abs", "args": [{"value": 1}], "results": 1})", "no value 1"},
      {R"({"op": "numpy.abs", "args": [{"constant": 0}], "results": 1})", "no constant 0"},
      {R"({"op": "os.system", "args": [], "results": 1})", "this cornu lacks"},
      {R"({"op": "cond", "args": [true], "results": 1})", "0 blocks"},
      {R"({"op": "numpy.abs", "args": [1], "results": 1e9})", "more values"},
      {R"({"op": "read", "args": [0], "results": 1})", "variable 0 of 0"},
      {R"({"op": "core.unstack", "args": [{"value": 0}], "results": 3})", "does not hold"},
      {R"({"op": "numpy.hamming", "args": [1e9], "results": 1})", "the limit is"},
      {R"({"op": "numpy.zeros", "args": [[1e8, 0]], "results": 1},
          {"op": "core.unstack", "args": [{"value": 1}], "results": 1})",
       "at most"},
      {R"({"op": "size.pow", "args": [9, 99], "results": 1})", "too large"},
      {R"({"op": "size.mod", "args": [9, 0], "results": 1})", "undefined"},
  };
  for (const auto& [step, reason] : cases) {
    EXPECT_THAT(refusal_of_record(record_with(step)), HasSubstr(reason));
  }
  EXPECT_THAT(refusal_of_record(
                  record_with("", R"({"dtype": "float32", "shape": [99999999999], "data": "00"})")),
              HasSubstr("has 2 digits"));

  std::string nested;
  for (int depth = 0; depth < 9; ++depth) {
    nested = R"({"op": "vectorized_map", "args": [[]], "results": 0, "blocks": [
                 {"parameters": 0, "returns": [], "steps": [)" +
             nested + "]}]}";
  }
  EXPECT_THAT(refusal_of_record(record_with(nested)), HasSubstr("nested more than 8"));
}

TEST(Programs, AnEndlessLoopEnds) {
  const detail::Recording endless(record_with(
      R"({"op": "while_loop", "args": [[{"value": 0}]], "results": 1, "blocks": [
            {"parameters": 1, "steps": [], "returns": {"constant": 0}},
            {"parameters": 1, "steps": [], "returns": [{"value": 1}]}]})",
      R"({"dtype": "bool", "shape": [], "data": "01"})"));
  const auto run = function([&](const Tensor& x) { endless.replay(0, std::array{Tree(x)}); });
  EXPECT_THAT(message_of<ValueError>([&] { run(ones({2})); }), HasSubstr("has not ended"));
}

TEST(Programs, SizesFollowPythonsArithmetic) {
  EXPECT_EQ(detail::size_arithmetic("floordiv", -7, 2), Scalar(-4));
  EXPECT_EQ(detail::size_arithmetic("mod", -7, 4), Scalar(1));
  EXPECT_EQ(detail::size_arithmetic("truediv", 6, 3), Scalar(2.0));
  EXPECT_EQ(detail::size_arithmetic("pow", 2, -1), Scalar(0.5));
  EXPECT_EQ(detail::size_arithmetic("floor", -0.5, 0), Scalar(-1));
}

}  // namespace
}  // namespace cornu::testing

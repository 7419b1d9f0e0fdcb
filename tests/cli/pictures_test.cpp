// Each model gets its pictures by the recipe that it was trained with.

#include <hdf5.h>

#include "cli/program.h"
#include "cornu/data/images.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops/array.h"
#include "cornu/framework/random.h"
#include "cornu/layers/basic.h"
#include "cornu/layers/dense.h"
#include "cornu/layers/sequential.h"
#include "cornu/models/model.h"
#include "cornu/optimizers/optimizers.h"

namespace cornu::testing {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* kPicture = "fixtures/noise/rgba.png";

class PictureRecipes : public ::testing::Test {
 protected:
  PictureRecipes() {
    set_random_seed(1);
    Model model(make<Sequential>({input({6, 12, 3}), make<Flatten>(), make<Dense>({.units = 2})}));
    model.compile({.optimizer = make<SGD>({.learning_rate = 1e-9}), .loss = "mse"});
    model.save(ours_);
    // Without cornu's attributes it is a file of Keras's.
    fs::copy(ours_, theirs_);
    const hid_t file = H5Fopen(theirs_.c_str(), H5F_ACC_RDWR, H5P_DEFAULT);
    H5Adelete(file, "cornu_format_version");
    H5Fclose(file);
    for (const char* name : {"photos/a", "photos/b"}) {
      fs::create_directories(folder_ / name);
      fs::copy(kPicture, folder_ / name);
    }
  }

  static void run(Words words, const Words& flags = {}) {
    words.insert(words.end(), flags.begin(), flags.end());
    const Outcome outcome = run_cornu(words);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  void fit(const std::string& model, const Words& flags = {}) const {
    run({"fit", model, "--data", folder_ / "photos", "--epochs", "1", "--out", out_}, flags);
  }

  void expect_recipe(const std::string& model, ImageRecipe recipe, const Words& flags = {}) const {
    run({"predict", model, "--data", kPicture, "--out", folder_ / "y.npz"}, flags);
    const Tensor x = expand_dims(load_image(kPicture, {6, 12, 3, recipe}), 0);
    const Tensor expected = load_model(model).predict(x);
    const Tensor predicted = load_npz(folder_ / "y.npz")["y0"];
    EXPECT_THAT(predicted.to_vector(),
                ::testing::Pointwise(::testing::FloatNear(1e-3F), expected.to_vector()));
  }

  const TemporaryFolder folder_;
  const std::string ours_ = folder_ / "ours.h5";
  const std::string theirs_ = folder_ / "theirs.h5";
  const std::string out_ = folder_ / "out.keras";
};

TEST_F(PictureRecipes, AKerasModelKeepsKerassWhenConvertedOrTrained) {
  expect_recipe(theirs_, ImageRecipe::keras);
  run({"convert", theirs_, out_});
  expect_recipe(out_, ImageRecipe::keras);
  load_model(out_).save(folder_ / "again.h5");
  expect_recipe(folder_ / "again.h5", ImageRecipe::keras);
  fit(theirs_);
  expect_recipe(out_, ImageRecipe::keras);
}

TEST_F(PictureRecipes, OurModelsKeepTheViewersEvenIfTheyStoreNone) {
  expect_recipe(ours_, ImageRecipe::viewer);
  Model model = load_model(theirs_);
  model.set_metadata(
      Config::from_json(R"({"data": {"kind": "images", "size": "6x12", "version": 1}})"));
  model.save(out_);
  expect_recipe(out_, ImageRecipe::viewer);
}

TEST_F(PictureRecipes, TheFlagChoosesOneAndTrainingStoresIt) {
  expect_recipe(theirs_, ImageRecipe::load_img, {"--image-recipe", "load_img"});
  fit(theirs_, {"--image-recipe", "load_img"});
  expect_recipe(out_, ImageRecipe::load_img);
  fit(out_, {"--image-recipe", "viewer"});
  expect_recipe(out_, ImageRecipe::viewer);
  expect_refusal(run_cornu({"predict", ours_, "--data", kPicture, "--image-recipe", "cubic"}),
                 {"keras, load_img or viewer"});
}

}  // namespace
}  // namespace cornu::testing

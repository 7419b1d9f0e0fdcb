#include <gmock/gmock.h>

#include <filesystem>

#include "cornu/data/folders.h"
#include "cornu/data/numpy.h"

namespace cornu::testing {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

// Compares with what fixtures/make_pictures.py recorded, and counts the comparisons.
int compare_with_keras(const std::string& loader, ImageRecipe recipe, float tolerance) {
  const Tree recorded = load_npz("fixtures/noise/read.npz");
  int count = 0;
  for (const std::filesystem::path path : list_images("fixtures/noise").paths) {
    for (const char* mode : {" rgb ", " grayscale "}) {
      const std::string key = loader + mode + path.filename().string();
      if (!recorded.contains(key)) continue;
      const Tensor expected = recorded[key];
      const auto size = [&](int axis) { return static_cast<int>(expected.dim(axis)); };
      const Tensor pixels = load_image(path, {size(0), size(1), size(2), recipe});
      EXPECT_EQ(pixels.spec(), expected.spec()) << key;
      EXPECT_THAT(pixels.to_vector(), Pointwise(FloatNear(tolerance), expected.to_vector())) << key;
      ++count;
    }
  }
  return count;
}

TEST(ImageRecipes, KerasGivesThePixelsOfImageDatasetFromDirectory) {
  EXPECT_EQ(compare_with_keras("keras", ImageRecipe::keras, 1e-4F), 25);
}

TEST(ImageRecipes, LoadImgGivesThePixelsOfLoadImg) {
  EXPECT_EQ(compare_with_keras("load_img", ImageRecipe::load_img, 0), 26);
}

}  // namespace
}  // namespace cornu::testing

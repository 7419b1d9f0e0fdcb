#include <cstdlib>

#include "cornu/layers/registry.h"
#include "cornu/models/model.h"
#include "support/expect.h"

namespace cornu::testing {
namespace {

using ::testing::HasSubstr;

Ref<Layer> read_depth(const Config& module, const std::string& option) {
  Config serialized =
      Config::dict({{"class_name", "StochasticDepth"}, {"config", Config::dict({{option, 0.1}})}});
  if (module != Config("")) serialized.set("module", module);
  return deserialize_layer(serialized);
}

TEST(Applications, ConvNeXtOpensWithoutRegistration) {
  const Model model = load_model("fixtures/convnext/model.keras");
  EXPECT_EQ(model.layer()->get_layer("convnext_stage_0_block_0_layer_scale")->count_params(), 4);
}

TEST(Applications, AUsersClassOfTheSameNameIsNotMistakenForKerass) {
  EXPECT_TRUE(read_depth("keras.src.applications.convnext", "drop_path_rate"));
  EXPECT_TRUE(read_depth("", "drop_path_rate"));
  EXPECT_THAT(error_of([] { read_depth(Config(), "drop_path_rate"); }), HasSubstr("unknown"));
  EXPECT_THAT(error_of([] { read_depth("", "drop_prob"); }), HasSubstr("unknown"));
}

class OwnScale : public Layer {};

TEST(ApplicationsDeathTest, AUsersRegistrationWins) {
  // In a child process, since a registration cannot be undone.
  const auto is_read_as_own = [](const char* name) {
    register_layer<OwnScale>(name);
    std::_Exit(deserialize_layer(Config::from_json(R"({"class_name": "LayerScale", "config": {},
        "module": "keras.src.applications.convnext"})"))
                       .as<OwnScale>()
                   ? 0
                   : 1);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(is_read_as_own("LayerScale"), ::testing::ExitedWithCode(0), "");
  EXPECT_EXIT(is_read_as_own("mine>LayerScale"), ::testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cornu::testing

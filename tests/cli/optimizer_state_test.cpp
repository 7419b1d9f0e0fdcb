#include "cli/small_runs.h"
#include "cornu/data/numpy.h"
#include "cornu/framework/ops/array.h"
#include "support/edited_file.h"

namespace cornu::testing {
namespace {

TEST(OptimizerState, ThatDoesNotFitNeedsANewOptimizerToTrainOrConvert) {
  const TemporaryFolder folder;
  EditedFile file("fixtures/keras/keras2_old_adam.h5");
  file.weight_names("optimizer_weights").pop_back();
  const std::string model = file.write(folder / "m.h5");
  const Tree arrays = load_npz("fixtures/keras/expected.npz");
  const std::string data = folder / "xy.npz";
  save_npz(data,
           Tree::dict({{"x", arrays["keras2_old_adam/x0"]}, {"y", arrays["keras2_old_adam/y0"]}}));

  for (const char* command : {"predict", "evaluate"}) output_of({command, model, "--data", data});
  output_of({"bench", model, "--seconds", "0"});
  const Words fit = {"fit", model, "--data", data, "--out", folder / "out.keras"};
  const Words convert = {"convert", model, folder / "out.keras"};
  for (const Words& refused : {fit, fit + Words{"--metrics", "mae"}, convert}) {
    const Outcome outcome = run_cornu(refused);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("--optimizer"));
  }
  for (const Words& command : {fit, convert}) output_of(command + Words{"--optimizer", "adam"});
}

}  // namespace
}  // namespace cornu::testing

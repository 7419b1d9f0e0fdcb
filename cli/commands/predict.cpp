#include "commands/arguments/data_arguments.h"
#include "commands/arguments/shared_arguments.h"
#include "commands/arguments/threshold.h"
#include "commands/commands.h"
#include "commands/predictions.h"
#include "console.h"
#include "cornu/data/text.h"

namespace cornu::cli {
namespace {

class Predict : public Command {
  Description describe() const override {
    return {"predict", "Writes a model's outputs for data",
            "  cornu predict wine.keras --data new.csv\n"
            "  cornu predict model.keras --data inputs.npz --out outputs.npz\n"
            "  cornu predict model.json --weights weights.h5 --data inputs.npz --out outputs.npz"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    data_.declare(arguments, Purpose::predict);
    arguments.optional("--out", &out_, "A .csv or .npz file; by default CSV on standard output");
    arguments.flag("--overwrite", &overwrite_, "Lets --out replace a file of anything else");
    threshold_.declare(arguments);
    run_.declare(arguments);
  }

  void run() override {
    const bool as_arrays = out_.ends_with(".npz");
    if (!out_.empty() && !as_arrays && !out_.ends_with(".csv")) {
      throw ValueError("--out must end in .csv or .npz, but is \"", out_, '"');
    }
    if (is_same_file(out_, data_.path))
      throw ValueError("--out \"", out_, "\" would replace the data.");
    if (!out_.empty()) check_writable(out_);
    const DeviceScope device = run_.apply();
    Model model = model_.load(/*compile=*/false);
    const Samples samples = data_.read_for(model, Purpose::predict);
    if (!threshold_.probability && !threshold_.positive.empty())
      throw ValueError("--positive needs --threshold.");
    if (as_arrays && threshold_.probability) throw ValueError("--threshold applies only to CSV.");
    threshold_.apply(model);
    if (as_arrays) return write_predictions_npz(model, samples, run_.batch(), out_, overwrite_);
    write_predictions_csv(model, samples, run_.batch(), out_, overwrite_);
  }

  ModelArguments model_;
  DataArguments data_;
  ThresholdArguments threshold_;
  RunArguments run_;
  std::string out_;
  bool overwrite_ = false;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<Predict>(); }

}  // namespace cornu::cli

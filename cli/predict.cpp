#include "commands.h"
#include "cornu/data/numpy.h"
#include "data_arguments.h"
#include "shared_arguments.h"

namespace cornu::cli {
namespace {

class Predict : public Command {
  Description describe() const override {
    return {"predict", "Writes a model's outputs for data",
            "  cornu predict model.keras --data inputs.npz --out outputs.npz\n"
            "  cornu predict model.json --weights weights.h5 --data inputs.npz --out outputs.npz"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    data_.declare(arguments, Purpose::predict);
    arguments.required("--out", &out_, "An .npz file for the outputs y0, y1, ...");
    run_.declare(arguments);
  }

  void run() override {
    if (!out_.ends_with(".npz")) throw ValueError("--out must end in .npz, but is \"", out_, '"');
    run_.apply();
    Model model = model_.load(/*compile=*/false);
    const Batch samples = data_.read_for(model, Purpose::predict).first(INT64_MAX);
    std::vector<std::pair<std::string, Tree>> outputs;
    model.predict(samples.x, {.batch_size = run_.batch_size}).for_each([&](const Tensor& output) {
      outputs.emplace_back("y" + std::to_string(outputs.size()), output);
    });
    save_npz(out_, Tree::dict(outputs));
  }

  ModelArguments model_;
  DataArguments data_;
  RunArguments run_;
  std::string out_;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<Predict>(); }

}  // namespace cornu::cli

#include <cstdio>

#include "commands.h"
#include "data_arguments.h"
#include "shared_arguments.h"

namespace cornu::cli {
namespace {

class Evaluate : public Command {
  Description describe() const override {
    return {"evaluate", "Prints a model's loss and metrics on data",
            "  cornu evaluate model.keras --data test.npz\n"
            "  cornu evaluate model.keras --data fashion-mnist/ --json"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    data_.declare(arguments, Purpose::evaluate);
    run_.declare(arguments);
    arguments.flag("--json", &json_, "Prints them as JSON");
  }

  void run() override {
    run_.apply();
    Model model = model_.load(/*compile=*/true);
    const Batch samples = data_.read_for(model, Purpose::evaluate).first(INT64_MAX);
    const Logs logs =
        model.evaluate(samples.x, samples.y,
                       {.batch_size = run_.batch_size, .sample_weight = samples.sample_weight});
    std::puts((json_ ? to_config(logs).to_json() : to_string(logs)).c_str());
  }

  ModelArguments model_;
  DataArguments data_;
  RunArguments run_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> evaluate_command() { return std::make_unique<Evaluate>(); }

}  // namespace cornu::cli

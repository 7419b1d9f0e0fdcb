#include <cstdio>

#include "commands/arguments/compile_arguments.h"
#include "commands/arguments/data_arguments.h"
#include "commands/arguments/distribution.h"
#include "commands/arguments/shared_arguments.h"
#include "commands/commands.h"
#include "report/error_analysis.h"

namespace cornu::cli {
namespace {

/// The model gets each sample wrong whose class it does not have.
void count_as_mistakes(const Samples& samples, Logs& logs) {
  const auto known = static_cast<double>(samples.count());
  const double share = known / (known + static_cast<double>(samples.of_unknown_classes));
  for (const auto& [name, value] : Logs(logs)) {
    if (name == "acc" || name.ends_with("accuracy") || name == "accuracy_at_threshold")
      logs.set(name, logs[name] * share);
  }
}

class Evaluate : public Command {
  Description describe() const override {
    return {"evaluate", "Prints a model's loss and metrics on data",
            "  cornu evaluate wine.keras --data test.csv\n"
            "  cornu evaluate model.keras --data test.npz --metrics mae,mse\n"
            "  cornu evaluate model.keras --data fashion-mnist/ --json"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    data_.declare(arguments, Purpose::evaluate);
    compile_.declare_scoring(arguments);
    run_.declare(arguments);
    distribution_.declare(arguments);
    arguments.flag("--json", &json_, "Prints them as JSON");
  }

  void run() override {
    const DeviceScope device = run_.apply();
    Model model = model_.load(/*compile=*/true);
    compile_.apply(model);
    data_.encoding.stays_on_disk = distribution_.is_on();
    const Samples samples = data_.read_for(model, Purpose::evaluate);
    require_loss(model);
    compile_.threshold.apply(model);
    const auto data_parallel = distribution_.apply();
    Logs logs = model.evaluate(samples.batches(run_.batch()));
    add_figures_at_threshold(model, samples, run_.batch(), "", logs);
    if (samples.of_unknown_classes > 0) count_as_mistakes(samples, logs);
    if (distribution_.is_chief())
      std::puts((json_ ? to_config(logs).to_json() : to_string(logs)).c_str());
  }

  ModelArguments model_;
  DataArguments data_;
  CompileArguments compile_;
  RunArguments run_;
  Distribution distribution_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> evaluate_command() { return std::make_unique<Evaluate>(); }

}  // namespace cornu::cli

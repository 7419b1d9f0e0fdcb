#include <cstdio>

#include "commands.h"
#include "data_arguments.h"
#include "shared_arguments.h"

namespace cornu::cli {
namespace {

class Fit : public Command {
  Description describe() const override {
    return {"fit", "Trains a model with the optimizer, losses and metrics that it was saved with",
            "  cornu fit model.keras --data train.npz --epochs 5 --out trained.keras\n"
            "  cornu fit old.h5 --data fashion-mnist/ --validation-split 0.1 --out new.keras"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    data_.declare(arguments, Purpose::fit);
    arguments.optional("--out", &out_, "Where to save the model: .keras, .h5 or .weights.h5");
    declare_save_options(arguments, save_options_);
    arguments.optional("--epochs", &epochs_, "Passes over the data");
    arguments.optional("--validation-split", &validation_split_,
                       "The share of the samples, from the end, to validate on");
    arguments.flag("--no-shuffle", &no_shuffle_, "Keeps the samples in their order");
    run_.declare(arguments);
    arguments.flag("--json", &json_, "Prints the loss and metrics of every epoch as JSON");
    arguments.flag("--quiet", &quiet_, "Shows no progress");
  }

  void run() override {
    run_.apply();
    Model model = model_.load(/*compile=*/true);
    if (!out_.empty()) model.check_save(out_, save_options_);
    const Batch samples = data_.read_for(model, Purpose::fit).first(INT64_MAX);
    const History history = model.fit(samples.x, samples.y,
                                      {.batch_size = run_.batch_size,
                                       .epochs = epochs_,
                                       .verbose = quiet_ ? 0 : 1,
                                       .validation_split = validation_split_,
                                       .shuffle = !no_shuffle_,
                                       .sample_weight = samples.sample_weight});
    if (!out_.empty()) model.save(out_, save_options_);
    if (json_) {
      std::puts(to_config(history).to_json().c_str());
    } else if (!history.logs.empty()) {
      std::puts(to_string(history.logs.back()).c_str());
    }
  }

  ModelArguments model_;
  DataArguments data_;
  RunArguments run_;
  std::string out_;
  SaveOptions save_options_;
  std::int64_t epochs_ = 1;
  double validation_split_ = 0;
  bool no_shuffle_ = false;
  bool json_ = false;
  bool quiet_ = false;
};

}  // namespace

std::unique_ptr<Command> fit_command() { return std::make_unique<Fit>(); }

}  // namespace cornu::cli

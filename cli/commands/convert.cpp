#include "commands/arguments/shared_arguments.h"
#include "commands/commands.h"

namespace cornu::cli {
namespace {

class Convert : public Command {
  Description describe() const override {
    return {"convert", "Saves a model in another format, or for another Keras",
            "  cornu convert old.h5 new.keras\n"
            "  cornu convert model.json new.keras --weights weights.h5\n"
            "  cornu convert new.keras old.h5 --keras-version 2"};
  }

  void declare(Arguments& arguments) override {
    model_.declare(arguments);
    arguments.required("OUT", &out_, "Its ending picks the format: .keras, .h5 or .weights.h5");
    arguments.optional("--optimizer", &optimizer_, "Starts afresh with one such as adam or sgd");
    declare_save_options(arguments, save_options_);
  }

  void run() override {
    Model model = model_.load(/*compile=*/true);
    if (!optimizer_.empty()) {
      const OptimizerSpec optimizer(optimizer_);
      optimizer.resolve();  // A misspelt name is an error, where a file's unknown loss is not.
      Config config = model.compiled() ? model.get_compile_config() : Config::dict();
      model.compile_from_config(config.set("optimizer", to_config(optimizer)));
    }
    model.save(out_, save_options_);
  }

  ModelArguments model_;
  std::string out_;
  std::string optimizer_;
  SaveOptions save_options_;
};

}  // namespace

std::unique_ptr<Command> convert_command() { return std::make_unique<Convert>(); }

}  // namespace cornu::cli

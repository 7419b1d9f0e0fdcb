#include <cstdio>

#include "commands/arguments/data_arguments.h"
#include "commands/arguments/shared_arguments.h"
#include "commands/commands.h"
#include "commands/training/architectures.h"
#include "console.h"
#include "cornu/data/text.h"
#include "cornu/models/plot.h"

// The commands that show a model without running it.

namespace cornu::cli {
namespace {

/// A model file, or a built-in architecture as `fit` would make it.
struct ShownModel {
  void declare(Arguments& arguments) {
    model.declare(arguments);
    arguments.optional("--data", &data.path, "For a built-in model, the samples that size it");
    arguments.optional("--target", &data.target, "The column to predict, if those are a table");
  }

  Model get() const {
    const Architecture* const architecture = find_architecture(model.path);
    if (architecture == nullptr) return model.load(/*compile=*/false);
    if (data.path.empty()) throw ValueError(model.path, " is sized to its data, so give --data.");
    const TrainingData read = Encoder().fit(data.source(), data.options());
    return architecture->design(read.description, read.training.count()).model;
  }

  ModelArguments model;
  DataArguments data;
};

class Summary : public Command {
  Description describe() const override {
    return {"summary", "Prints a model's layers with their shapes and numbers of weights",
            "  cornu summary model.keras\n"
            "  cornu summary resnet --data photos/"};
  }

  void declare(Arguments& arguments) override { shown_.declare(arguments); }

  void run() override { std::fputs(shown_.get().summary().c_str(), stdout); }

  ShownModel shown_;
};

class Plot : public Command {
  Description describe() const override {
    return {"plot", "Draws a model's layers and their connections as SVG",
            "  cornu plot model.keras --out model.svg\n"
            "  cornu plot resnet --data photos/ > resnet.svg"};
  }

  void declare(Arguments& arguments) override {
    shown_.declare(arguments);
    arguments.optional("--out", &out_, "An .svg file; by default standard output");
  }

  void run() override {
    if (!out_.empty() && !out_.ends_with(".svg")) {
      throw ValueError("--out must end in .svg, but is \"", out_, '"');
    }
    const std::string picture = to_svg(*shown_.get().layer());
    if (out_.empty()) {
      std::fputs(picture.c_str(), stdout);
    } else {
      save_text(out_, picture);
    }
  }

  ShownModel shown_;
  std::string out_;
};

class Examples : public Command {
  Description describe() const override {
    return {"examples", "Lists the built-in architectures", "  cornu examples"};
  }

  void declare(Arguments& /*arguments*/) override {}

  void run() override {
    for (const Architecture& one : architectures()) {
      std::puts(concat(one.name, "\n  ", one.summary, "\n  $ ", one.example, '\n').c_str());
    }
  }
};

}  // namespace

std::unique_ptr<Command> summary_command() { return std::make_unique<Summary>(); }
std::unique_ptr<Command> plot_command() { return std::make_unique<Plot>(); }
std::unique_ptr<Command> examples_command() { return std::make_unique<Examples>(); }

}  // namespace cornu::cli

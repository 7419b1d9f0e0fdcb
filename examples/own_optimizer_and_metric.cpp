// An optimizer and a metric written in plain ops. They are compiled into the training step, and
// once registered they are saved and loaded as the built-in ones are.

#include <cornu/cornu.h>

#include <iostream>

#include "command_line.h"

using namespace cornu;

namespace {

std::string out = "curve.keras";
int epochs = 20;

struct SignMomentumOptions {
  LearningRate learning_rate = 0.01;
  double momentum = 0.9;
  double cooling = 0.995;
};
CORNU_FIELDS(SignMomentumOptions, learning_rate, momentum, cooling)

/// Moves each weight by the sign of its momentum, in steps that shrink as a temperature falls.
class SignMomentum : public OptimizerWith<SignMomentumOptions> {
 public:
  using OptimizerWith::OptimizerWith;

 private:
  void create_slots(const Variable& variable) override { add_slot(variable, "momentum"); }
  void create_non_slots() override { temperature_ = add_non_slot("temperature", tensor(1.0)); }

  void begin_update(const Tensor& /*step*/) override {
    temperature_.assign(temperature_ * options().cooling);
  }

  Tensor update_step(const Update& update) override {
    const Variable momentum = get_slot(update.variable, "momentum");
    momentum.assign(options().momentum * momentum + update.gradient);
    return update.weight - update.learning_rate * temperature_ * sign(momentum);
  }

  Variable temperature_;
};

/// The largest error of any sample.
class LargestError : public Metric {
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& /*weight*/) override {
    largest_.assign(maximum(largest_, max(abs(y_true - y_pred))));
  }
  Tensor result() const override { return largest_; }
  std::optional<bool> higher_is_better() const override { return false; }

  Variable largest_ = add_variable("largest");
};

void train() {
  register_optimizer<SignMomentum>("SignMomentum");
  register_metric<LargestError>("LargestError");
  set_random_seed(0);
  const Tensor x = random::uniform({1024, 1}, -3, 3);
  const Tensor y = sin(2 * x);

  Model model(make<Sequential>({input({1}), make<Dense>({.units = 32, .activation = "tanh"}),
                                make<Dense>({.units = 32, .activation = "tanh"}),
                                make<Dense>({.units = 1})}));
  model.compile(
      {.optimizer = make<SignMomentum>(), .loss = "mse", .metrics = {make<LargestError>()}});
  model.fit(x, y, {.epochs = epochs, .verbose = 1});
  model.save(out);

  Model loaded = load_model(out);
  std::cout << "Loaded " << out << " at temperature "
            << loaded.optimizer()->get_non_slot("temperature").value() << ": "
            << to_string(loaded.evaluate(x, y)) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(
      argc, argv,
      {{"--out", &out, "Where to save the model"}, {"--epochs", &epochs, "Passes over the data"}},
      train);
}

// Trains, saves and loads, and then opens each Keras file that it is given. It also multiplies in
// float64, which loads a module, and leaves such a model in wide.keras.

#include <cornu/cornu.h>

#include <iostream>

using namespace cornu;

int main(int argc, char** argv) {
  set_random_seed(1);
  const Tensor x = random::normal({256, 3});
  const Tensor y = matmul(x, tensor({{1.0}, {-2.0}, {0.5}}));
  const Tensor features = input({3});
  Model model(make<Network>(features, make<Dense>({.units = 1})(features)));
  model.compile({.optimizer = make<SGD>({.learning_rate = 0.1}), .loss = "mse"});
  model.fit(x, y, {.epochs = 10});
  model.save("outside.keras");

  const float error = max(abs(load_model("outside.keras").predict(x) - y)).item();
  std::cout << "largest error " << error << '\n';

  const Tensor row = input({64}, {.dtype = DType::float64});
  Model wide(make<Network>(row, make<Dense>({.units = 64}, {.dtype = "float64"})(row)));
  const Tensor rows = ones({64, 64}, DType::float64);
  wide.predict(rows);
  wide.save("wide.keras");
  save_npz("rows.npz", Tree::dict({{"x", rows}}));

  for (int i = 1; i < argc; ++i) load_model(argv[i]);
  return error < 1e-3 ? 0 : 1;
}

// Opens a Keras file that holds classes of its own: one of keras.applications' ConvNeXt models.
// Each Python class gets a C++ counterpart, registered under its name.
//
//     custom_layers convnext.keras images.npy scores.npz

#include <cornu/cornu.h>

#include <iostream>

using namespace cornu;

// The fields are the entries that the Python class adds to its config.
struct LayerScaleOptions {
  double init_values = 1e-6;
  std::int64_t projection_dim = 0;
};
CORNU_FIELDS(LayerScaleOptions, init_values, projection_dim)

/// Multiplies each channel by a weight.
class LayerScale : public LayerWith<LayerScaleOptions> {
  using LayerWith::LayerWith;

  void build(const Shape& /*input*/) override {
    gamma_ = add_weight("gamma", {options().projection_dim},
                        {.initializer = initializers::Constant{options().init_values}});
  }
  Tensor call(const Tensor& x) override { return x * gamma_; }

  Variable gamma_;
};

struct StochasticDepthOptions {
  double drop_path_rate = 0;
};
CORNU_FIELDS(StochasticDepthOptions, drop_path_rate)

/// In training, drops a residual branch for whole samples.
class StochasticDepth : public LayerWith<StochasticDepthOptions> {
  using LayerWith::LayerWith;

  Tensor call(const Tensor& x) override {
    if (!training()) return x;
    const Shape once_per_sample = Shape(Ints::repeat(1, x.rank())).with(0, x.dim(0));
    return random::dropout(x, options().drop_path_rate, once_per_sample, seeds_);
  }

  SeedGenerator seeds_ = add_seed_generator();
};

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: custom_layers MODEL IMAGES.npy SCORES.npz\n";
    return 2;
  }
  register_layer<LayerScale>("LayerScale");
  register_layer<StochasticDepth>("StochasticDepth");

  const Model model = load_model(argv[1]);
  const Tensor scores = model.predict(load_npy(argv[2]));
  save_npz(argv[3], Tree::dict({{"scores", scores}}));
  std::cout << "The likeliest class of each image: " << argmax(scores, -1) << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

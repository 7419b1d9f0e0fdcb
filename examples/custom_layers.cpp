// Opens a Keras file that holds classes of its own: a ConvNeXt V2, which Keras lacks.
// Each Python class gets a C++ counterpart, registered under its name.
//
//     custom_layers convnext_v2.keras images.npy scores.npz

#include <cornu/cornu.h>

#include <iostream>

using namespace cornu;

// The fields are the entries that the Python class adds to its config.
struct GlobalResponseNormOptions {
  double epsilon = 1e-6;
};
CORNU_FIELDS(GlobalResponseNormOptions, epsilon)

/// Scales each channel by how strong it is among the others.
class GlobalResponseNorm : public LayerWith<GlobalResponseNormOptions> {
  using LayerWith::LayerWith;

  // The weights come in the same order as in Python.
  void build(const Shape& input) override {
    gamma_ = add_weight("gamma", {input[-1]}, {.initializer = "zeros"});
    beta_ = add_weight("beta", {input[-1]}, {.initializer = "zeros"});
  }

  Tensor call(const Tensor& x) override {
    const Tensor norms = sqrt(sum(square(x), {1, 2}, true));
    return x + gamma_ * x * norms / (mean(norms, -1, true) + options().epsilon) + beta_;
  }

  Variable gamma_;
  Variable beta_;
};

struct DropPathOptions {
  double rate = 0;
};
CORNU_FIELDS(DropPathOptions, rate)

/// In training, drops a residual branch for whole samples.
class DropPath : public LayerWith<DropPathOptions> {
  using LayerWith::LayerWith;

  Tensor call(const Tensor& x) override {
    if (!training()) return x;
    const Shape once_per_sample = Shape(Ints::repeat(1, x.rank())).with(0, x.dim(0));
    return random::dropout(x, options().rate, once_per_sample, seeds_);
  }

  SeedGenerator seeds_ = add_seed_generator();
};

int main(int argc, char** argv) try {
  if (argc != 4) {
    std::cerr << "usage: custom_layers MODEL IMAGES.npy SCORES.npz\n";
    return 2;
  }
  register_layer<GlobalResponseNorm>("GlobalResponseNorm");
  register_layer<DropPath>("DropPath");

  const Model model = load_model(argv[1]);
  const Tensor scores = model.predict(load_npy(argv[2]));
  save_npz(argv[3], Tree::dict({{"scores", scores}}));
  std::cout << "The likeliest class of each image: " << argmax(scores, -1) << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

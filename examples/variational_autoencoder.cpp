// A variational autoencoder on Fashion-MNIST. The layer adds its own loss, so plain `fit` trains
// it.
//
//     variational_autoencoder [FOLDER_OF_IDX_FILES]

#include <cornu/cornu.h>

#include <cmath>
#include <iostream>

using namespace cornu;

constexpr int kSide = 28;
constexpr int kPixels = kSide * kSide;
constexpr int kCodeSize = 16;

class VariationalAutoencoder : public Layer {
 public:
  /// The logits of the pixels that a code stands for.
  Tensor decode(const Tensor& code) const { return decoder_(code); }

 private:
  Tensor call(const Tensor& pixels) override {
    const Tensor hidden = encoder_(pixels);
    const Tensor centre = centre_(hidden);
    const Tensor log_variance = log_variance_(hidden);

    // The divergence from a standard normal code: for each pixel, like the compiled loss.
    const Tensor divergence = sum(square(centre) + exp(log_variance) - log_variance - 1, -1) / 2;
    add_loss(mean(divergence) / kPixels);

    if (!training()) return decode(centre);
    const Tensor noise = random::normal(centre.shape(), 0, 1, centre.dtype(), seeds_);
    return decode(centre + exp(log_variance / 2) * noise);
  }

  Ref<Dense> encoder_ = add<Dense>("encoder", {.units = 256, .activation = "relu"});
  Ref<Dense> centre_ = add<Dense>("centre", {.units = kCodeSize});
  Ref<Dense> log_variance_ = add<Dense>("log_variance", {.units = kCodeSize});
  Ref<Sequential> decoder_ = add<Sequential>(
      "decoder",
      {make<Dense>({.units = 256, .activation = "relu"}), make<Dense>({.units = kPixels})});
  SeedGenerator seeds_ = add_seed_generator();
};

/// Prints images side by side, with every second row so that they look square.
void draw(const Tensor& images) {
  constexpr std::string_view kShades = " .:-=+*#%@";
  const Tensor rows = transpose(reshape(images, {-1, kSide, kSide}), {1, 0, 2});
  for (int row = 0; row < kSide; row += 2) {
    for (const float pixel : rows[row].to_vector()) {
      std::cout << kShades[std::lround(pixel * (kShades.size() - 1))];
    }
    std::cout << '\n';
  }
}

int main(int argc, char** argv) try {
  const std::string folder = argc > 1 ? argv[1] : "/usr/share/datasets/fashion-mnist";
  const Tensor pixels =
      reshape(load_idx_folder(folder, IdxPart::train).images, {-1, kPixels}) / 255;

  set_random_seed(1);
  const Ref<VariationalAutoencoder> autoencoder = make<VariationalAutoencoder>();
  Model model(autoencoder);
  model.compile({.optimizer = "adam", .loss = make<BinaryCrossentropy>({.from_logits = true})});
  model.fit(pixels, pixels,
            {.batch_size = 128, .epochs = 5, .verbose = 1, .validation_split = 0.1});

  std::cout << "Three garments that do not exist:\n";
  draw(sigmoid(autoencoder->decode(random::normal({3, kCodeSize}))));
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

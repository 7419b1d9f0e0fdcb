// Trains a small transformer to predict the next byte of any text file, then lets it write.

#include <cornu/cornu.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <set>

#include "command_line.h"

using namespace cornu;

namespace {

std::string path = "/usr/share/common-licenses/GPL-3";
int steps = 1000;
int length = 400;
double temperature = 0.6;

constexpr std::int64_t kContext = 64;  // How many bytes the model looks back.
constexpr std::int64_t kWidth = 64;
constexpr std::int64_t kBatch = 16;
constexpr int kEpochs = 5;

/// Attention, then a small network for each position. Each adds to what came in.
class Block : public Layer {
  Ref<Layer> before_attention_ = add<LayerNormalization>("before_attention");
  Ref<MultiHeadAttention> attention_ =
      add<MultiHeadAttention>("attention", {.num_heads = 4, .key_dim = kWidth / 4});
  Ref<Layer> before_hidden_ = add<LayerNormalization>("before_hidden");
  Ref<Layer> hidden_ = add<Dense>("hidden", {.units = 4 * kWidth, .activation = "gelu"});
  Ref<Layer> back_ = add<Dense>("back", {.units = kWidth});

  Tensor call(const Tensor& input) override {
    const Tensor normal = before_attention_(input);
    const Tensor x = input + attention_({normal, normal}, {.use_causal_mask = true});
    return x + back_(hidden_(before_hidden_(x)));
  }
};

/// From (batch, positions) of ids to the logits of the id that follows each.
class LanguageModel : public Layer {
 public:
  explicit LanguageModel(std::int64_t alphabet)
      : letters_(add<Embedding>("letters", {.input_dim = alphabet, .output_dim = kWidth})),
        logits_(add<Dense>("logits", {.units = alphabet})) {}

 private:
  Tensor call(const Tensor& ids) override {
    const Tensor x = letters_(ids) + places_(arange(ids.dim(1)));
    return logits_(normalize_(second_(first_(x))));
  }

  Ref<Layer> letters_;
  Ref<Layer> places_ = add<Embedding>("places", {.input_dim = kContext, .output_dim = kWidth});
  Ref<Layer> first_ = add<Block>("first");
  Ref<Layer> second_ = add<Block>("second");
  Ref<Layer> normalize_ = add<LayerNormalization>("normalize");
  Ref<Layer> logits_;
};

void train_and_write() {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and fails only now.
  if (!file) throw NotFoundError("cannot read ", path, ". Name a text file with --text.");
  const std::string text(std::istreambuf_iterator<char>(file), {});
  const std::int64_t size = std::ssize(text);
  if (size <= kContext) throw ValueError(path, " must hold more than ", kContext, " bytes.");

  const std::set<char> distinct(text.begin(), text.end());
  const std::string alphabet(distinct.begin(), distinct.end());
  std::vector<std::int32_t> ids;
  for (const char letter : text) ids.push_back(static_cast<std::int32_t>(alphabet.find(letter)));

  // Each sample is a window from anywhere in the text, and its targets are one byte further on.
  set_random_seed(0);
  Model model(make<LanguageModel>(std::ssize(alphabet)));
  model.compile({.optimizer = make<Adam>({.learning_rate = 3e-3}),
                 .loss = make<SparseCategoricalCrossentropy>({.from_logits = true})});
  const Tensor all = Tensor::copy_of(ids, {size});
  const std::int64_t samples = std::max(steps / kEpochs, 1) * kBatch;
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    const Tensor places = random::randint({samples, 1}, 0, size - kContext) + arange(kContext);
    const History history =
        model.fit(gather(all, places), gather(all, places + 1), {.batch_size = kBatch});
    std::cout << "Epoch " << epoch << ": " << history["loss"][0] << " nats for each byte\n";
  }

  // The largest logit after adding Gumbel noise is a draw from the softmax.
  const Function extend = function([&](const Tensor& window) {
    const Tensor logits = take(model.layer()(window), -1, 1);
    const Tensor noise = -log(-log(random::uniform(logits.shape())));
    const Tensor next = argmax(logits + temperature * noise, -1, true);
    return concatenate({slice_axis(window, 1, {1}), next}, 1);
  });
  const std::int64_t start = (size - kContext) / 2;
  Tensor window = gather(all, expand_dims(arange(kContext) + start, 0));
  std::cout << '\n' << text.substr(start, kContext);
  for (int i = 0; i < length; ++i) {
    window = extend(window);
    std::cout << alphabet[window.values<std::int32_t>().back()];
  }
  std::cout << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return example::run(argc, argv,
                      {{"--text", &path, "The file to learn from"},
                       {"--steps", &steps, "How many batches to train on"},
                       {"--length", &length, "How many bytes to write"},
                       {"--temperature", &temperature, "0 always takes the likeliest byte"}},
                      train_and_write);
}

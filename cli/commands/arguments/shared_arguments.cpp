#include "commands/arguments/shared_arguments.h"

#include <unistd.h>

#include "commands/training/architectures.h"
#include "cornu/framework/function.h"
#include "cornu/framework/messages.h"
#include "cornu/framework/random.h"
#include "cornu/framework/threads.h"

namespace cornu::cli {
namespace {

/// A MODEL that looks like no path, and is none, was meant as an architecture's name.
void refuse_bare_word(const std::string& model) {
  if (find_architecture(model) != nullptr) {
    throw ValueError(model,
                     " is an architecture, and has no weights yet. Train it with `cornu fit ",
                     model, " --data ... --out model.keras`, and give that file.");
  }
  if (model.find_first_of("./") != std::string::npos || ::access(model.c_str(), F_OK) == 0) return;
  std::vector<std::string> names;
  for (const Architecture& architecture : architectures()) names.emplace_back(architecture.name);
  throw NotFoundError("there is no file and no architecture named \"", model, "\".",
                      messages::suggestion(model, names), " `cornu examples` lists them.");
}

}  // namespace

void ModelArguments::declare(Arguments& arguments) {
  arguments.required("MODEL", &path,
                     "A .keras, .h5 or JSON file of any Keras, or a name from `cornu examples`");
  arguments.optional("--weights", &weights, "A file whose weights replace the model's own");
  arguments.optional("--lambda", &lambdas, "What a Lambda layer computes: NAME='x / 127.5 - 1'");
}

Model ModelArguments::load(bool compile) const {
  refuse_bare_word(path);
  LoadOptions options = {.compile = compile, .weights = weights};
  for (const std::string& lambda : lambdas) {
    const std::size_t sign = lambda.find('=');
    if (sign == std::string::npos) {
      throw ValueError("--lambda takes the layer's name and an expression, as in ",
                       "--lambda scale='x / 255', but got \"", lambda, '"');
    }
    options.lambdas[lambda.substr(0, sign)] = lambda.substr(sign + 1);
  }
  return load_model(path, options);
}

void ModelArguments::load_weights_into(Model& model) const {
  const Config metadata = model.metadata();  // It describes the data at hand.
  model.load_weights(weights);
  model.set_metadata(metadata);
}

void RunArguments::declare(Arguments& arguments) {
  arguments.optional("--batch-size", &batch_size, "Samples in one step; 32 for a model file");
  arguments.optional("--seed", &seed, "Makes shuffling, dropout and new weights repeatable");
  arguments.optional("--device", &device, "Where to compute: cpu, cuda or cuda:1");
  arguments.optional("--threads", &threads, "Threads to compute on; 0 is one for each core");
  arguments.flag("--eager", &eager, "Runs op by op instead of compiling, for debugging");
}

DeviceScope RunArguments::apply() const {
  if (batch() < 1) throw ValueError("--batch-size must be at least 1, but is ", batch());
  set_thread_count(threads);
  set_random_seed(seed);
  run_functions_eagerly(eager);
  return DeviceScope(device);
}

void declare_save_options(Arguments& arguments, SaveOptions& options) {
  arguments.optional("--keras-version", &options.keras_version,
                     "2 writes an .h5 file that tf_keras opens");
}

}  // namespace cornu::cli

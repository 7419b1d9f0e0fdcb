#include "shared_arguments.h"

#include "cornu/framework/function.h"
#include "cornu/framework/random.h"
#include "cornu/framework/threads.h"
#include "crash_guard.h"

namespace cornu::cli {

void ModelArguments::declare(Arguments& arguments) {
  arguments.required("MODEL", &path, "A .keras or .h5 file of any Keras, or its JSON architecture");
  arguments.optional("--weights", &weights, "A file whose weights replace the model's own");
}

Model ModelArguments::load(bool compile) const {
  const std::string files = '"' + path + (weights.empty() ? "" : "\" or \"" + weights) + '"';
  const CrashGuard guard("cornu: " + files +
                         ": the file is damaged in a way that crashed its reader. Download or "
                         "copy it again.\n");
  return load_model(path, {.compile = compile, .weights = weights});
}

void RunArguments::declare(Arguments& arguments) {
  arguments.optional("--batch-size", &batch_size, "Samples in one step");
  arguments.optional("--seed", &seed, "Makes shuffling, dropout and new weights repeatable");
  arguments.optional("--threads", &threads, "Threads to compute on; 0 is one for each core");
  arguments.flag("--eager", &eager, "Runs op by op instead of compiling, for debugging");
}

void RunArguments::apply() const {
  if (batch_size < 1) throw ValueError("--batch-size must be at least 1, but is ", batch_size);
  set_thread_count(threads);
  set_random_seed(seed);
  run_functions_eagerly(eager);
}

void declare_save_options(Arguments& arguments, SaveOptions& options) {
  arguments.optional("--keras-version", &options.keras_version,
                     "2 writes an .h5 file that tf_keras opens");
}

}  // namespace cornu::cli

#include "cornu/base/fork_guard.h"
#include "cornu/framework/internal/causes.h"
#include "cornu/layers/internal/loading.h"
#include "cornu/layers/registry.h"
#include "cornu/saving/internal/programs.h"
#include "files/recorded_objects.h"
#include "files/restore.h"
#include "files/shared_layers.h"

namespace cornu {
namespace {

using detail::concat;
using namespace detail::saving;

SavedWeights& weights_in(ModelFile& file) {
  if (file.weights) return *file.weights;
  throw FileError('"', file.name, "\": expected weights, but it holds only an architecture.");
}

UnsupportedError refusal(const ModelFile& file, UnsupportedError error) {
  for (const std::string& cause : detail::distinct_causes(file.problems))
    error.add_note("- " + cause);
  error.add_context(concat('"', file.name, '"'));
  return error;
}

// `weights` are those that the layers are about to get, if any.
Ref<Layer> make_layers(const ModelFile& file, const std::optional<SavedWeights>& weights) {
  if (file.configs.architecture.is_null()) {
    throw FileError('"', file.name, "\": it holds weights, but no model to put them in. Give the ",
                    "model's file or JSON, and this file as its weights (--weights); or write the ",
                    "model in C++ and call load_weights.");
  }
  // A margin, so that a slightly larger model is still made, and gets the message that lists the
  // weights which do not fit.
  constexpr std::int64_t kSpareElements = 1 << 24;
  try {
    const Ref<Layer> layer =
        weights ? detail::deserialize_uninitialized(file.configs.architecture,
                                                    weights->weight_count() + kSpareElements)
                : deserialize_layer(file.configs.architecture);
    if (file.problems.empty()) return layer;
  } catch (const UnsupportedError& error) {
    throw refusal(file, error);
  } catch (Error& error) {
    if (file.problems.empty()) {  // Otherwise it may only be a consequence of those.
      error.add_context(concat('"', file.name, '"'));
      throw;
    }
  }
  throw refusal(file, UnsupportedError("it has layers that cornu cannot compute as Keras did:"));
}

void compile_as_saved(Model& model, ModelFile& file) {
  try {
    if (has_programs(file.configs.compile)) detail::register_recorded_objects();
    if (!file.configs.compile.is_null()) model.compile_from_config(file.configs.compile);
  } catch (const Error& error) {
    file.compile_problem = concat('"', file.name, "\": ", error.what());
  }
  if (file.compile_problem.empty()) return;
  model.compile({});
  block_training(*model.optimizer(),
                 concat("cannot read how the model was compiled (", file.compile_problem, ")."));
}

Model assemble(ModelFile file, const LoadOptions& options) {
  for (const auto& [name, expression] : options.lambdas) define_lambda(file, name, expression);
  std::optional<ModelFile> other_file;
  if (!options.weights.empty()) other_file = read_model_file(options.weights);
  ModelFile& weights_file = other_file ? *other_file : file;

  // The weights in the architecture's own file are the better evidence of which layers are shared.
  const std::optional<SavedWeights>& evidence = file.weights ? file.weights : weights_file.weights;
  const auto make = [&] { return make_layers(file, weights_file.weights); };
  Model model(evidence ? make_with_shared_layers(file, *evidence, make) : make());
  file.configs.architecture = {};
  model.set_metadata(file.configs.metadata);
  if (options.compile) compile_as_saved(model, file);
  if (!other_file && !file.weights) {
    warn(concat('"', file.name, "\" holds no weights, so the model starts from random ones."));
    return model;
  }
  SavedWeights& saved = weights_in(weights_file);
  if (!file.compile_problem.empty()) saved.optimizer.clear();  // Nothing tells whose state it is.
  restore(weights_file, model, LayerMatching::by_name,
          other_file ? OptimizerOrigin::elsewhere : OptimizerOrigin::same_file);
  return model;
}

}  // namespace

void Model::load_weights(const std::string& path) {
  const base::ForkGuard no_fork;
  ModelFile file = read_model_file(path);
  weights_in(file).read_all();
  restore(file, *this, LayerMatching::by_position, OptimizerOrigin::elsewhere);
  if (!file.configs.metadata.is_null()) set_metadata(file.configs.metadata);
}

Model load_model(const std::string& path, const LoadOptions& options) {
  const base::ForkGuard no_fork;
  return assemble(read_model_file(path), options);
}

Model load_model(std::span<const std::byte> content, const LoadOptions& options) {
  const base::ForkGuard no_fork;
  return assemble(read_model_file("<memory>", content), options);
}

}  // namespace cornu

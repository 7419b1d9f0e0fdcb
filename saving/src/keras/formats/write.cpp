#include "cornu/framework/internal/causes.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/error.h"
#include "cornu/io/zip.h"
#include "cornu/saving/internal/programs.h"
#include "keras/dialects/dialects.h"
#include "keras/formats/assets.h"
#include "keras/formats/names.h"
#include "keras/weights/layouts.h"

namespace cornu::detail::saving {
namespace {

// Keras's tools expect a date. A fixed one lets equal models give equal files.
constexpr const char* kDateSaved = "1980-01-01@00:00:00";

bool is_legacy(ModelFormat format) {
  return format == ModelFormat::legacy || format == ModelFormat::legacy_keras2;
}

const Release& reader_of(ModelFormat format) {
  return format == ModelFormat::legacy_keras2 ? kNewestKeras2 : kNewestKeras3;
}

ModelConfigs in_dialect(const std::string& path, ModelFormat format, ModelConfigs configs) {
  const bool for_keras2 = format == ModelFormat::legacy_keras2;
  if (is_legacy(format) && (has_programs(configs.architecture) || has_programs(configs.compile))) {
    throw UnsupportedError('"', path,
                           "\": an .h5 file cannot hold the programs that were recorded ",
                           "from Python. Save the model as .keras.");
  }
  Problems problems;
  lower_for_reader(configs, reader_of(format), problems);
  if (for_keras2) {
    downgrade(configs.architecture, problems);
  } else {
    keep_mask_ops_out(configs.architecture);
  }
  if (format == ModelFormat::archive) refer_to_latest_shared_calls(configs.architecture);
  if (format == ModelFormat::legacy) adapt_to_legacy_keras3(configs.architecture);
  if (is_legacy(format) && !configs.compile.is_null()) {
    configs.compile = training_config(configs, for_keras2, problems);
  }
  if (problems.empty()) return configs;

  std::string lines;
  for (const std::string& cause : distinct_causes(problems)) lines += "\n  " + cause;
  throw UnsupportedError(
      '"', path, "\": Keras ", for_keras2 ? 2 : 3, " has no way to say what is listed below. ",
      for_keras2
          ? "Save the model for Keras 3."
          : "Save the model as .h5 for Keras 2, with --keras-version 2 or {.keras_version = 2}.",
      lines);
}

io::Bytes hdf5_image(const std::string& path, const Config& metadata,
                     FunctionRef<void(io::Hdf5Writer&)> fill) {
  io::Hdf5Writer file(path);
  file.set_text("", kVersionKey, concat(kFormatVersion));
  if (!metadata.is_null()) file.set_text("", kUserMetadataKey, metadata.to_json());
  fill(file);
  return std::move(file).finish();
}

io::Bytes weights_image(const std::string& path, const Config& metadata, Config& architecture,
                        const ModelVariables& state) {
  return hdf5_image(path, metadata, [&](io::Hdf5Writer& file) {
    write_by_path(file, state);
    write_idf_weights(architecture, file);
    if (state.from_keras) file.set_text("", kOriginKey, "keras");
  });
}

io::Bytes legacy_image(const std::string& path, const ModelConfigs& configs,
                       const ModelVariables& state, const Release& reader) {
  return hdf5_image(path, configs.metadata, [&](io::Hdf5Writer& file) {
    Config model = configs.architecture;
    for (const char* key : {"module", "registered_name", "build_config"}) model.erase(key);
    file.set_text("", "model_config", model.to_json());
    write_by_layer(file, "model_weights", state);
    if (state.from_keras) file.set_text("", kOriginKey, "keras");
    for (const char* group : {"", "model_weights"}) {
      file.set_text(group, "keras_version", to_string(reader.version));
      file.set_text(group, "backend", "tensorflow");
    }
    if (configs.compile.is_null()) return;
    file.set_text("", "training_config", configs.compile.to_json());
    if (state.optimizer == nullptr) return;
    write_weight_list(file, "optimizer_weights",
                      reader.is_keras3() ? keras3_optimizer_state(*state.optimizer, state)
                                         : keras2_optimizer_state(state));
  });
}

void write_archive(const std::string& path, ModelConfigs configs, const ModelVariables& state) {
  Config metadata = Config::dict({{"keras_version", to_string(kNewestKeras3.version)},
                                  {"date_saved", kDateSaved},
                                  {kVersionKey, kFormatVersion}});
  if (!configs.metadata.is_null()) metadata.set(kUserMetadataKey, configs.metadata);
  if (!configs.compile.is_null()) configs.architecture.set("compile_config", configs.compile);
  const std::string metadata_json = metadata.to_json();
  const Config programs = detach_programs(configs.architecture);
  const std::string programs_json = programs.to_json();
  const std::string config_json = configs.architecture.to_json();
  const io::Bytes weights = weights_image(path, {}, configs.architecture, state);
  std::vector<io::ZipMember> members = {
      {kMetadataMember, {std::as_bytes(std::span(metadata_json))}},
      {kConfigMember, {std::as_bytes(std::span(config_json))}},
      {kWeightsMember, {weights.span()}, &weights}};
  if (!programs.is_null()) {
    members.push_back({kProgramsMember, {std::as_bytes(std::span(programs_json))}});
  }
  io::write_zip(path, members);
}

}  // namespace

ModelFormat format_for(const std::string& path, int keras_version) {
  if (keras_version != 2 && keras_version != 3) {
    throw ValueError("the Keras version to write for must be 2 or 3, but is ", keras_version);
  }
  const bool weights_only = path.ends_with(".weights.h5");
  if (!weights_only && (path.ends_with(".h5") || path.ends_with(".hdf5"))) {
    return keras_version == 2 ? ModelFormat::legacy_keras2 : ModelFormat::legacy;
  }
  if (keras_version == 2) {
    throw ValueError('"', path, "\": a file for Keras 2 must end in .h5, but not in .weights.h5.");
  }
  if (weights_only) return ModelFormat::weights;
  if (path.ends_with(".keras")) return ModelFormat::archive;
  throw ValueError('"', path,
                   "\": the ending picks the format, and must be .keras, .h5 or .weights.h5.");
}

void check_model_file(const std::string& path, ModelFormat format, const ModelConfigs& configs) {
  in_dialect(path, format, configs);
  io::rethrow_as<FileError>([&] { io::check_writable(path); });
}

void write_model_file(const std::string& path, ModelFormat format, const ModelConfigs& configs,
                      const ModelVariables& state) {
  ModelConfigs written = in_dialect(path, format, configs);
  warn_of_incompatibilities(path, configs, reader_of(format));
  io::rethrow_as<FileError>([&] {
    if (format == ModelFormat::archive) return write_archive(path, std::move(written), state);
    const io::Bytes image =
        is_legacy(format) ? legacy_image(path, written, state, reader_of(format))
                          : weights_image(path, written.metadata, written.architecture, state);
    io::replace_file(path, image);
  });
}

}  // namespace cornu::detail::saving

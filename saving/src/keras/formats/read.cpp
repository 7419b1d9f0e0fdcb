#include <algorithm>
#include <set>

#include "cornu/io/error.h"
#include "cornu/io/sniff.h"
#include "cornu/io/zip.h"
#include "cornu/saving/internal/programs.h"
#include "keras/dialects/dialects.h"
#include "keras/dialects/release.h"
#include "keras/formats/assets.h"
#include "keras/formats/hdf5_arrays.h"
#include "keras/formats/names.h"
#include "keras/formats/other_frameworks.h"

namespace cornu::detail::saving {
namespace {

// The config of a network with a thousand layers has about a megabyte.
constexpr std::size_t kMaxJsonSize = std::size_t{64} << 20;

// A file's content before its configs are upgraded.
struct RawFile {
  ModelFile content;
  std::string keras_version = {};
};

Config parse_json(const std::string& name, std::string_view text) {
  if (text.size() > kMaxJsonSize) {
    throw io::Error(name, concat("its JSON is longer than the limit of ", kMaxJsonSize, " bytes."));
  }
  try {
    Config parsed = Config::from_json(text);
    if (!parsed.is_dict()) throw ValueError("expected a JSON object, but found ", parsed);
    return parsed;
  } catch (const ValueError& error) {
    throw io::Error(name, concat(error.what(), ". The file is damaged or cut off."));
  }
}

Config json_attribute(const Hdf5File& file, const std::string& attribute) {
  const std::optional<std::string> text = file->text("", attribute);
  return text ? parse_json(file->name() + ":" + attribute, *text) : Config();
}

std::string version_in(const Config& holder) {
  const Config& version = holder.get("keras_version");
  return version.is_string() ? version.string() : "";
}

Hdf5File open_hdf5(io::Bytes bytes) {
  const auto file = std::make_shared<const io::Hdf5Reader>(std::move(bytes));
  const std::optional<std::string> version = file->text("", kVersionKey);
  if (version && *version != "1" && *version != concat(kFormatVersion)) {
    throw io::Error(file->name(),
                    concat("a newer cornu wrote it, in format version ", *version,
                           "; this one reads up to version ", kFormatVersion, ". Update cornu."));
  }
  return file;
}

// Keras 3 keeps the compile config within the architecture.
void take_architecture(Config config, ModelFile& file) {
  if (!config.get("class_name").is_string() || !config.contains("config")) {
    throw io::Error(file.name,
                    "its JSON does not describe a Keras model: expected the keys "
                    "\"class_name\" and \"config\".");
  }
  file.configs.compile = config.erase("compile_config");
  config.erase("keras_version");
  config.erase("backend");
  file.configs.architecture = std::move(config);
}

SlotOrder legacy_slot_order(const Config& training, const std::string& version) {
  const Config& options = training.get("optimizer_config").get("config");
  const bool has_new_optimizer = options.contains("use_ema") ||
                                 options.get("inner_optimizer").get("config").contains("use_ema");
  if (has_new_optimizer || version.starts_with("3.")) return SlotOrder::interleaved;
  const bool is_early = version.size() == 5 && version < "2.0.7";
  return is_early ? SlotOrder::grouped_by_name : SlotOrder::grouped;
}

Sharing legacy_sharing(const Hdf5File& file, const std::string& version) {
  if (file->text("", kVersionKey)) return Sharing::recorded;
  if (version.empty()) return Sharing::unrecorded;
  const Release writer = identify_writer(version, {}).assumed;
  if (writer.is_keras3() || writer.lineage == Lineage::tf_keras) return Sharing::unrecorded;
  if (writer.version < Version{2, 3, 0}) return Sharing::named;
  return writer.version < Version{2, 5, 0} ? Sharing::unrecorded : Sharing::recorded_in_models;
}

std::optional<bool> counts_mask_ops(const Hdf5File& file, const std::string& version) {
  const std::optional<std::string> format = file->text("", kVersionKey);
  if (format) return format == "1" && !version.starts_with("2.");
  if (version.empty()) return std::nullopt;
  const Release writer = identify_writer(version, {}).assumed;
  return writer.is_keras3() && writer.version < Version{3, 16, 0};
}

RawFile read_hdf5(const io::Bytes& bytes) {
  const Hdf5File file = open_hdf5(bytes);
  RawFile raw = {{.name = bytes.name()}};
  // Not within those braces: if this throws there, g++ 12 destroys the name twice.
  raw.keras_version = file->text("", "keras_version").value_or("");
  ModelFile& content = raw.content;
  content.configs.metadata = json_attribute(file, kUserMetadataKey);
  if (Config config = json_attribute(file, "model_config"); !config.is_null()) {
    take_architecture(std::move(config), content);
    try {
      content.configs.compile = json_attribute(file, "training_config");
    } catch (const io::Error& error) {
      content.compile_problem = error.what();
    }
  }
  for (const char* group : {"model_weights", ""}) {
    if (!lists_layers(file, group)) continue;
    content.weights = list_by_layer(file, group);
    drop_idf_weights(content.configs.architecture, *content.weights);
    content.weights->before_keras3 = raw.keras_version < "3";
    content.weights->slot_order = legacy_slot_order(content.configs.compile, raw.keras_version);
    content.weights->counts_mask_ops = counts_mask_ops(file, raw.keras_version).value_or(false);
    content.weights->sharing = legacy_sharing(file, raw.keras_version);
    return raw;
  }
  if (!content.configs.architecture.is_null()) {
    throw io::Error(bytes.name(), "it describes a model, but lists no weights. It is damaged.");
  }
  SavedWeights& saved = content.weights.emplace(SavedWeights{.file = bytes.name()});
  list_by_path(file, saved);
  const auto is_variable = [](const auto& entry) {
    return entry.first.find("vars/") != std::string::npos;
  };
  if (!file->has_group("vars") && std::ranges::none_of(saved.by_path, is_variable)) {
    throw io::Error(bytes.name(), "this HDF5 file holds neither a Keras model nor its weights.");
  }
  // Such a file has no version, but only Keras 3 names what it saves.
  saved.before_keras3 =
      !file->text("", kVersionKey) && !(file->has_group("vars") && file->text("vars", "name"));
  saved.counts_mask_ops = counts_mask_ops(file, "");
  separate_optimizer(saved);
  return raw;
}

RawFile read_members(const std::string& name, MemberReader member) {
  const std::optional<io::Bytes> config = member(kConfigMember, kMaxJsonSize);
  const std::optional<io::Bytes> weights = member(kWeightsMember, io::kMaxUnpackedSize);
  if (!config || !weights) {
    throw io::Error(name, concat("expected a .keras model, but it has no ",
                                 config ? kWeightsMember : kConfigMember, '.'));
  }
  RawFile raw = {{.name = name}};
  Config json = parse_json(config->name(), config->text());
  if (const std::optional<io::Bytes> bytes = member(kProgramsMember, kMaxJsonSize)) {
    Config programs = parse_json(bytes->name(), bytes->text());
    if (const Config& problem = programs.get("compile_problem"); !problem.is_null()) {
      raw.content.compile_problem = problem.string();
    }
    attach_programs(json, std::move(programs));
  }
  take_architecture(std::move(json), raw.content);
  const Hdf5File file = open_hdf5(*weights);
  inline_vocabularies(raw.content.configs.architecture, member, file);
  SavedWeights& saved = raw.content.weights.emplace(SavedWeights{.file = name});
  list_by_path(file, saved);
  separate_optimizer(saved);

  if (const std::optional<io::Bytes> bytes = member(kMetadataMember, kMaxJsonSize)) {
    Config metadata = parse_json(bytes->name(), bytes->text());
    raw.keras_version = version_in(metadata);
    saved.before_keras3 = raw.keras_version.starts_with("2.");
    raw.content.configs.metadata = metadata.erase(kUserMetadataKey);
  } else if (file->text("", kVersionKey)) {
    throw io::Error(name, concat("the archive is damaged: it has lost its ", kMetadataMember, '.'));
  }
  saved.counts_mask_ops = counts_mask_ops(file, raw.keras_version);
  return raw;
}

RawFile read_archive(const io::Bytes& bytes) {
  const io::ZipReader archive(bytes);
  return read_members(bytes.name(), [&](const std::string& name, std::size_t limit) {
    return archive.contains(name) ? std::optional(archive.read(name, limit)) : std::nullopt;
  });
}

RawFile read_folder(const std::string& folder) {
  if (io::exists(folder + "/saved_model.pb")) refuse_saved_model(folder);
  return read_members(folder, [&](const std::string& name, std::size_t) {
    const std::string path = folder + "/" + name;
    return io::exists(path) ? std::optional(io::Bytes::from_file(path)) : std::nullopt;
  });
}

// `folder` ends in a slash, or is empty for the current one.
RawFile read_shards(const std::string& name, const Config& index, const std::string& folder) {
  std::set<std::string> shards;
  for (const auto& [path, files] : index["weight_map"].entries()) {
    for (const Config& file : files.is_list() ? files.items() : std::vector{files}) {
      shards.insert(file.string());
    }
  }
  SavedWeights saved = {.file = name};
  for (const std::string& shard : shards) {
    if (shard.find_first_of("/\\") != std::string::npos) {
      throw io::Error(name,
                      "the shard \"" + shard + "\" is refused, since it is not beside its index.");
    }
    list_by_path(open_hdf5(io::Bytes::from_file(folder + shard)), saved);
  }
  separate_optimizer(saved);
  return {{.name = name, .weights = std::move(saved)}};
}

RawFile read_json(const io::Bytes& bytes, const std::optional<std::string>& folder) {
  Config json = parse_json(bytes.name(), bytes.text());
  if (json.contains("weight_map")) {
    if (!folder)
      throw io::Error(bytes.name(), "an index of shards can only be read from its path.");
    return read_shards(bytes.name(), json, *folder);
  }
  RawFile raw = {{.name = bytes.name()}, version_in(json)};
  take_architecture(std::move(json), raw.content);
  return raw;
}

RawFile read_content(const io::Bytes& bytes, const std::optional<std::string>& folder) {
  switch (io::sniff(bytes)) {
    case io::Content::kZip:
      return read_archive(bytes);
    case io::Content::kHdf5:
      return read_hdf5(bytes);
    case io::Content::kJson:
      return read_json(bytes, folder);
    case io::Content::kGzip:
      throw io::Error(bytes.name(), "this is a gzip file. Unpack it first.");
    default:
      refuse_other_frameworks(bytes);
      throw io::Error(bytes.name(),
                      "this is not a Keras file: expected a ZIP archive (.keras), "
                      "HDF5 (.h5, .weights.h5) or JSON.");
  }
}

ModelFile read_and_upgrade(const std::string& name, FunctionRef<RawFile()> read) {
  try {
    RawFile raw = io::rethrow_as<FileError>(read);
    try {
      upgrade(raw.content, raw.keras_version);
    } catch (const Error& error) {
      // If the fault is in the compile config alone, the model can still predict.
      raw = io::rethrow_as<FileError>(read);
      raw.content.configs.compile = {};
      raw.content.compile_problem = concat('"', name, "\": ", error.what());
      upgrade(raw.content, raw.keras_version);
    }
    return std::move(raw.content);
  } catch (const FileError&) {
    throw;
  } catch (const Error& error) {
    throw FileError('"', name, "\": its configuration is malformed: ", error.what());
  }
}

}  // namespace

ModelFile read_model_file(const std::string& path) {
  return read_and_upgrade(path, [&] {
    if (io::is_folder(path)) return read_folder(path);
    return read_content(io::Bytes::from_file(path), path.substr(0, path.rfind('/') + 1));
  });
}

ModelFile read_model_file(const std::string& name, std::span<const std::byte> content) {
  return read_and_upgrade(name, [&] { return read_content({name, content}, std::nullopt); });
}

}  // namespace cornu::detail::saving

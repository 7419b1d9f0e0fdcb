#include "checkpoints/snapshot.h"

#include "cornu/base/fork_guard.h"
#include "cornu/framework/config.h"
#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/variable_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/io/atomic_file.h"
#include "cornu/io/error.h"
#include "cornu/io/hdf5.h"
#include "hdf5_tensor.h"

// The file has the attribute "cornu_checkpoint_version", the datasets "values/0", "values/1", ...
// and the dataset "graph", which is JSON:
//   {"keys": [key, ...], "objects": [{"children": {name: object}, "variables": [[name, value]]}]}
// A slot's entry has a third number, the value that it belongs to.

namespace cornu::detail {
namespace {

constexpr const char* kVersionAttribute = "cornu_checkpoint_version";
constexpr const char* kVersion = "1";

std::string value_path(std::size_t index) { return concat("values/", index); }

Config graph_config(const Snapshot& snapshot) {
  std::vector<Config> keys;
  for (const auto& value : snapshot.values) keys.emplace_back(value.first);
  std::vector<Config> objects;
  for (const Snapshot::Object& object : snapshot.objects) {
    std::vector<Config> variables;
    for (const auto& [variable_key, value] : object.variables) {
      variables.push_back(Config::list({variable_key.first, value}));
      if (variable_key.second) variables.back().items().emplace_back(*variable_key.second);
    }
    objects.push_back(
        Config::dict({{"children", Config::dict({object.children.begin(), object.children.end()})},
                      {"variables", Config::list(std::move(variables))}}));
  }
  return Config::dict(
      {{"keys", Config::list(std::move(keys))}, {"objects", Config::list(std::move(objects))}});
}

std::size_t index_below(const Config& index, std::size_t count) {
  const auto number = static_cast<std::size_t>(index.integer());
  if (number >= count) throw ValueError("it refers to entry ", index, " of ", count);
  return number;
}

/// The graph, with undefined values.
Snapshot parse_graph(const Config& graph) {
  Snapshot snapshot;
  for (const Config& key : graph["keys"].items()) {
    snapshot.values.emplace_back(key.string(), Tensor());
  }
  const std::vector<Config>& objects = graph["objects"].items();
  if (objects.empty()) throw ValueError("it has no root");
  for (const Config& saved : objects) {
    Snapshot::Object& object = snapshot.objects.emplace_back();
    for (const auto& [name, child] : saved["children"].entries()) {
      object.children[name] = index_below(child, objects.size());
    }
    for (const Config& entry : saved["variables"].items()) {
      const std::vector<Config>& parts = entry.items();
      if (parts.size() < 2) throw ValueError("expected a name and a value, but found ", entry);
      Snapshot::VariableKey variable_key = {parts[0].string(), std::nullopt};
      if (parts.size() > 2) variable_key.second = index_below(parts[2], snapshot.values.size());
      object.variables[variable_key] = index_below(parts[1], snapshot.values.size());
    }
  }
  return snapshot;
}

Tensor read_tensor(const io::Hdf5Reader& file, const std::string& path) {
  const io::ArrayInfo info = file.describe(path);
  const DType dtype = dtype_named(io::name_of(io::tensor_element(info.element)));
  const Tensor wide = Tensor::written_by(
      {Shape(info.shape), dtype}, [&](std::span<std::byte> target) { file.read(path, target); });
  // The reader widens some integers, but a variable takes only its own dtype.
  if (info.element == io::Element::kUint64) return wide;
  return cast(wide, dtype_named(io::name_of(info.element)));
}

Snapshot read_snapshot(const std::string& path) {
  const io::Hdf5Reader file(io::Bytes::from_file(path));
  const std::optional<std::string> version = file.text("", kVersionAttribute);
  if (!version) {
    throw io::Error(path,
                    "this is no checkpoint. For Keras's files, use load_model or load_weights.");
  }
  if (version != kVersion) {
    throw io::Error(path, concat("this cornu reads checkpoints of version ", kVersion,
                                 ", but the file has version ", *version, ". Use a newer cornu."));
  }
  try {
    const Tensor graph = read_tensor(file, "graph");
    const std::string_view json(reinterpret_cast<const char*>(graph.bytes().data()),
                                graph.bytes().size());
    Snapshot snapshot = parse_graph(Config::from_json(json));
    for (std::size_t i = 0; i < snapshot.values.size(); ++i) {
      snapshot.values[i].second = read_tensor(file, value_path(i));
    }
    return snapshot;
  } catch (const Error& error) {
    throw io::Error(path, concat("the checkpoint is damaged: ", error.what()));
  }
}

}  // namespace

std::string key_in(const std::string& path, const std::string& name) {
  return path.empty() ? name : concat(path, '/', name);
}

ObjectGraphView::ObjectGraphView(const Trackable& root) : paths{""}, object_numbers{{&root, 0}} {
  // Breadth first, so that an object with several paths gets the shortest as its key.
  std::vector<const Trackable*> found = {&root};
  std::vector<std::pair<std::size_t, TrackedVariable>> slots;

  const auto number_of = [&](const Variable& variable, const std::string& key) {
    const auto [entry, is_new] =
        value_numbers.try_emplace(&VariableBody::of(variable), variables.size());
    if (is_new) variables.emplace_back(key, variable);
    return entry->second;
  };
  for (std::size_t number = 0; number < found.size(); ++number) {
    const Trackable* const object = found[number];
    const std::string path = paths[number];
    Snapshot::Object& saved = objects.emplace_back();
    for (const TrackedVariable& tracked : object->tracked_variables()) {
      if (tracked.slot_of.defined()) {
        slots.emplace_back(number, tracked);
      } else {
        saved.variables[{tracked.name, {}}] =
            number_of(tracked.variable, key_in(path, tracked.name));
      }
    }
    for (const TrackedChild& child : object->tracked_children()) {
      const auto [entry, is_new] = object_numbers.try_emplace(child.object, found.size());
      if (is_new) {
        found.push_back(child.object);
        paths.push_back(key_in(path, child.name));
      }
      saved.children[child.name] = entry->second;
    }
  }
  for (const auto& [number, slot] : slots) {
    const auto owner = value_numbers.find(&VariableBody::of(slot.slot_of));
    if (owner == value_numbers.end()) continue;
    const std::size_t value = owner->second;
    const std::string key = key_in(variables[value].first, key_in(paths[number], slot.name));
    objects[number].variables[{slot.name, value}] = number_of(slot.variable, key);
  }
}

void Snapshot::add(const std::string& key, const Variable& variable) {
  if (is_tracing()) {
    throw UsageError("variables cannot be saved inside a graph function. Save between its calls.");
  }
  const Frame outside_tapes;
  values.emplace_back(key, read_to_save(variable));
}

Snapshot Snapshot::read(const std::string& path) {
  const base::ForkGuard no_fork;
  return io::rethrow_as<FileError>([&] { return read_snapshot(path); });
}

void Snapshot::write(const std::string& path) const {
  const base::ForkGuard no_fork;
  io::rethrow_as<FileError>([&] {
    io::Hdf5Writer file(path);
    file.set_text("", kVersionAttribute, kVersion);
    const std::string graph = graph_config(*this).to_json();
    file.add_dataset("graph", {io::Element::kUint8, {std::ssize(graph)}},
                     std::as_bytes(std::span(graph)));
    for (std::size_t i = 0; i < values.size(); ++i) {
      add_tensor(file, value_path(i), values[i].second, values[i].first);
    }
    io::replace_file(path, std::move(file).finish());
  });
}

}  // namespace cornu::detail

#include "cornu/saving/internal/programs.h"

#include "keras/dialects/editing.h"

namespace cornu::detail::saving {
namespace {

bool is_recorded_object(const Config& value) {
  return value.get("module") == Config("cornu") && value.get("config").contains("record");
}

/// The object that the keys and indices of `path` lead to.
Config& object_at(Config& root, const Config& path) {
  const Config* object = &root;
  for (const Config& step : path.items()) {
    object = step.is_string() ? &(*object)[step.string()] : &(*object)[step.integer()];
  }
  return const_cast<Config&>(*object);
}

void detach_within(Config& value, std::vector<Config>& path, Config& records) {
  const auto descend = [&](Config step, Config& child) {
    path.push_back(std::move(step));
    detach_within(child, path, records);
    path.pop_back();
  };
  if (value.is_list()) {
    for (std::size_t i = 0; i < value.items().size(); ++i) descend(i, value.items()[i]);
  } else if (value.is_dict()) {
    for (const auto& [key, child] : value.entries()) descend(key, const_cast<Config&>(child));
  }
  if (!is_recorded_object(value)) return;
  value.erase("module");
  value.erase("registered_name");
  Config options = value.erase("config");
  Config record = Config::from_json(options.erase("record").string());
  record.set("at", Config::list(path))
      .set("as", object_config(value.erase("class_name").string(), std::move(options)));
  value.update(record["definition"]);
  records.items().push_back(std::move(record));
}

}  // namespace

void attach_programs(Config& config, Config programs) {
  for (Config& record : entry(programs, "records").items()) {
    Config& object = object_at(config, record.erase("at"));
    for (const auto& [key, recorded] : record["definition"].entries()) {
      if (object.erase(key) == recorded) continue;
      throw ValueError("the ", key, " of ", describe_layer(record["definition"]), " has changed ",
                       "since its programs were recorded. Export the model again.");
    }
    Config replacement = record.erase("as");
    entry(replacement, "config").set("record", record.to_json());
    object.set("module", "cornu")
        .set("class_name", replacement["class_name"])
        .set("config", replacement.erase("config"));
  }
}

Config detach_programs(Config& config) {
  std::vector<Config> path;
  Config records = Config::list();
  detach_within(config, path, records);
  return records.items().empty() ? Config() : Config::dict().set("records", std::move(records));
}

bool has_programs(const Config& config) { return any_within(config, &is_recorded_object); }

}  // namespace cornu::detail::saving

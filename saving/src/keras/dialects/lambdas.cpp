#include "keras/dialects/dialects.h"
#include "keras/dialects/editing.h"

namespace cornu::detail::saving {

void define_lambda(ModelFile& file, const std::string& name, const std::string& expression) {
  std::string others;
  bool is_found = false;
  for_each_object(file.configs.architecture, [&](Config& layer) {
    const Config own_name = layer["config"].get("name");
    if (class_of(layer) != "Lambda") return;
    if (own_name == Config(name)) {
      entry(layer, "config").set("expression", expression);
      is_found = true;
    } else {
      others += concat(others.empty() ? " It has " : ", ", own_name);
    }
  });
  if (is_found) return;
  throw NotFoundError('"', file.name, "\": the model has no Lambda named \"", name, "\".", others,
                      others.empty() ? "" : ".");
}

}  // namespace cornu::detail::saving

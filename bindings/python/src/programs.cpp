// What `cornu.export` asks of C++: which layers it can read, and what a record replays.

#include "cornu/layers/internal/programs.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "conversions.h"
#include "cornu/layers/internal/loading.h"
#include "cornu/saving/internal/model_file.h"
#include "parts.h"

namespace cornu::python {
namespace {

/// Whether cornu can make the layer that Keras serialized as `json`.
bool can_read(std::string_view json) try {
  const auto file = detail::saving::read_model_file("config", std::as_bytes(std::span(json)));
  detail::deserialize_uninitialized(file.configs.architecture);
  return file.problems.empty();
} catch (const Error&) {
  return false;
}

}  // namespace

void bind_programs(nb::module_& core) {
  core.attr("PROGRAM_VERSION") = detail::kProgramVersion;
  core.def("can_read", can_read);
  nb::class_<detail::Recording>(core, "Recording")
      .def(nb::init<std::string_view>())
      .def("replay", [](const detail::Recording& self, int program, const nb::list& parameters,
                        const std::vector<Variable>& variables) {
        const Tree given = to_tree(parameters, {});
        return from_tree(self.replay(program, given.items(), variables));
      });
}

}  // namespace cornu::python

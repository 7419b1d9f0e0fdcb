// The module `cornu._core`, with its errors, warnings and process-wide settings.

#include <nanobind/stl/optional.h>

#include "conversions.h"
#include "cornu/framework/random.h"
#include "cornu/framework/threads.h"
#include "parts.h"

namespace cornu::python {
namespace {

/// Raises the C++ error `E` as `type`. Later registrations are tried first.
template <typename E>
void translate(nb::handle type) {
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const E& error) {
          // A message may quote bytes of a damaged file.
          PyErr_Format(static_cast<PyObject*>(raised), "%s", error.what());
        }
      },
      type.inc_ref().ptr());
}

void translate_errors() {
  const nb::module_ errors = nb::module_::import_("cornu._errors");
  translate<TypeError>(PyExc_TypeError);
  translate<ValueError>(PyExc_ValueError);
  translate<ShapeError>(errors.attr("ShapeError"));
  translate<NotFoundError>(errors.attr("NotFoundError"));
  translate<FileError>(errors.attr("FileError"));
  translate<UnsupportedError>(errors.attr("UnsupportedError"));
  translate<UsageError>(errors.attr("UsageError"));
}

void warn_in_python(std::string_view message) {
  const nb::gil_scoped_acquire gil;
  if (PyErr_WarnFormat(PyExc_UserWarning, 1, "%s", std::string(message).c_str()) != 0) {
    throw nb::python_error();
  }
}

}  // namespace
}  // namespace cornu::python

NB_MODULE(_core, core) {
  using namespace cornu;
  using namespace cornu::python;
  // Keras keeps variables in globals until the interpreter has gone.
  nb::set_leak_warnings(false);
  translate_errors();
  set_warning_handler(warn_in_python);

  core.attr("__version__") = CORNU_VERSION;
  core.def("thread_count", &thread_count, "How many threads cornu computes on.");
  core.def("set_thread_count", &set_thread_count, nb::arg("count"),
           "Sets that number, before any step is compiled. 0 restores the default.");
  core.def("set_random_seed", &set_random_seed, nb::arg("seed").none(),
           "Makes the shuffling and dropout of a `cornu.Model` repeatable.");
  bind_tensors(core);
  bind_arrays(core);
  bind_ops(core);
  bind_programs(core);
  bind_transforms(core);
  bind_models(core);
  bind_encoder(core);
}

#pragma once

#include <nanobind/nanobind.h>

namespace cornu::python {

/// @name The parts of the module `cornu._core`, one for each file
/// @{
void bind_arrays(nanobind::module_& core);
void bind_encoder(nanobind::module_& core);
void bind_models(nanobind::module_& core);
void bind_ops(nanobind::module_& core);
void bind_programs(nanobind::module_& core);
void bind_tensors(nanobind::module_& core);
void bind_transforms(nanobind::module_& core);
/// @}

}  // namespace cornu::python

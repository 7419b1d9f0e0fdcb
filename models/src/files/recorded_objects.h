#pragma once

namespace cornu::detail {

/// Lets a compile config name the losses and metrics that replay programs recorded from Python.
void register_recorded_objects();

}  // namespace cornu::detail

#pragma once

#include "cornu/framework/config.h"

// An archive keeps the recorded programs of its Python objects in a member of their own, which
// Keras passes over. On cornu's side of the file, each such object is replaced by one that holds
// its record as text, so no translation between dialects can touch the Python config within.

namespace cornu::detail::saving {

/// Replaces the objects in `config` for which `programs`, the member's content, has a record.
/// Throws `ValueError` if one is not the object that was recorded.
void attach_programs(Config& config, Config programs);

/// The inverse: puts the Python objects back, and returns the member's content; null for none.
Config detach_programs(Config& config);

/// Whether `config` holds a recorded object.
bool has_programs(const Config& config);

}  // namespace cornu::detail::saving

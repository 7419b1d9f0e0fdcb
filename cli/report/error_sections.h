#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "commands/training/validation.h"

namespace cornu::cli {

/// The report's sections on how the trials' predictions miss their targets; `columns` goes before
/// the worst mistakes. They look at the validation samples, or at the training samples if there are
/// none.
std::string error_sections(std::span<const Trial> trials, std::int64_t batch_size,
                           const std::string& columns);

}  // namespace cornu::cli

#pragma once

namespace cornu::detail {

/// A second base class for a loss or metric whose `call` must get targets and predictions in the
/// shapes that they came in, as Python's does.
struct TakesUnalignedShapes {};

}  // namespace cornu::detail

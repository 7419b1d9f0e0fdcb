#pragma once

#include <span>
#include <string>
#include <vector>

#include "data_request.h"

// Samples for a model that does its own preprocessing: it has several inputs, or takes strings.

namespace cornu::detail {

/// The columns that the model was fitted on, or else the names of its inputs.
std::vector<std::string> named_columns(const EncoderState& state);

/// A batch of inputs.
Tree encode_named(const EncoderState& state, std::span<const Row> rows,
                  const EncoderOptions& options);

Samples read_named_table(const DataRequest& request, Findings& findings);
/// For a model that takes one text. `y` may be undefined.
Samples read_named_texts(const DataRequest& request, const std::vector<std::string>& paths,
                         const Tensor& y, Findings& findings);

}  // namespace cornu::detail

#pragma once

#include <string>
#include <vector>

#include "encoder_state.h"

namespace cornu::detail {

/// A column that an input could take.
struct OfferedColumn {
  std::string name;
  bool is_text = false;
  bool is_key = false;  ///< Such a one is taken only by its name.
};

/// For each of the model's inputs, the places among `offered` of its columns.
///
/// An input takes the columns that it was fitted on, or the one of its name. The only input of
/// strings that is then left takes the remaining texts, and that of numbers the remaining numbers,
/// if they are as many as it needs; `note` is told so. Otherwise this throws `ValueError`.
std::vector<std::vector<std::size_t>> match_columns(const EncoderState& state,
                                                    const std::vector<OfferedColumn>& offered,
                                                    FunctionRef<void(const std::string&)> note);

}  // namespace cornu::detail

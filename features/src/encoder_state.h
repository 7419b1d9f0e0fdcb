#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cornu/layers/network.h"
#include "tables/table_columns.h"

namespace cornu::detail {

/// What an encoder knows of the model that it serves.
struct ModelInterface {
  /// Whether the config of its loss has one of these `words`.
  bool loss_mentions(std::initializer_list<std::string_view> words) const;

  Ref<Network> network = {};  ///< Empty for a subclass, which does not tell its inputs.
  std::string loss = {};      ///< As JSON.
  bool comes_from_keras = false;
};

/// An `Encoder`'s decisions. docs/encoder.md describes how they are stored.
struct EncoderState {
  EncoderState(Config decisions, std::optional<ModelInterface> served);

  /// Whether the model has several inputs, or takes strings. It then gets cells as they are.
  bool has_named_inputs() const;
  bool has_one_string_input() const;

  Config stored;                        ///< Null if nothing is decided.
  std::optional<ModelInterface> model;  ///< Nothing if it is still to be made.

  // Parts of `stored` that are needed for every row.
  std::shared_ptr<const std::vector<std::string>> classes;
  std::vector<InputColumn> columns;
};

}  // namespace cornu::detail

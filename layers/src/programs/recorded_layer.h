#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cornu/layers/internal/programs.h"
#include "cornu/layers/layer.h"

namespace cornu::detail {

/// A layer that was written in Python, with all the layers within it. It replays their programs.
class RecordedLayer : public Layer {
 public:
  /// The class under which a config holds one. A file has the Python class in its place.
  static constexpr std::string_view kClassName = "RecordedLayer";

  /// Makes the variables that `recording` lists, so it is built at once.
  explicit RecordedLayer(Recording recording, const LayerOptions& common = {});

  /// The layer for a serialized `config` of this class. If the program has registered the Python
  /// class or the lambda that was recorded, it is that one.
  static Ref<Layer> read(const Config& config);

  /// The name of the Python class.
  const std::string& python_class() const;
  /// Its weights under the paths that the Python layers have in Keras's files.
  const Trackable& file_layout() const { return *file_layout_; }

  /// Its name, its flag `trainable`, and its record as text.
  Config get_config() const override;
  /// Its variables, in the order of Keras's `variables`.
  std::vector<TrackedVariable> tracked_variables() const override;

 private:
  Tree call(const Tree& inputs) override;
  Tree compute_output_spec(const Tree& inputs) override;

  Variable add_recorded_variable(const Config& description);
  /// The positions of the weights that could learn, but are frozen now.
  Config frozen_weights() const;
  Recording::Match match(const Tree& inputs) const;

  Recording recording_;
  std::vector<Variable> variables_;
  std::unique_ptr<const Trackable> file_layout_;
};

}  // namespace cornu::detail

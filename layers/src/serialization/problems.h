#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cornu/layers/registry.h"

namespace cornu::detail {

/// The key under which all appearances of one layer in a config have the same number.
inline constexpr std::string_view kSharedId = "shared_object_id";

/// Collects what is wrong with a config, so that one error can list it all.
class Problems {
 public:
  /// Runs `action`, and notes the error that it may throw.
  void attempt(FunctionRef<void()> action);
  /// Throws if anything was noted.
  void report() const;

 private:
  std::vector<std::string> lines_;
};

/// The error that lists them. It needs no context: each line names its layer.
class ProblemList : public UnsupportedError {
 public:
  explicit ProblemList(std::vector<std::string> lines);

  const std::vector<std::string>& lines() const { return lines_; }

 private:
  std::vector<std::string> lines_;
};

/// `common` for a model from a file, which freezes each layer on its own.
inline LayerOptions thawed(LayerOptions common) {
  common.trainable = true;
  return common;
}

/// Builds `layer` and all that it holds for a shape, or a list or dictionary of shapes.
void build_from_shapes(Layer& layer, const Config& shapes);

Ref<Layer> read_sequential(ConfigReader& config, const LayerOptions& common);

}  // namespace cornu::detail

#pragma once

#include <string_view>

#include "cornu/framework/options.h"

// The options of built-in losses and metrics, as Keras names and saves them.

namespace cornu::detail {

/// `options`, with `name` if they have none.
template <typename Options>
Options named(Options options, std::string_view name) {
  if (options.name.empty()) options.name = name;
  return options;
}

/// The config of `options`, less those of `keys` that have their defaults, since some releases of
/// Keras do not know them.
template <typename Options, typename... Keys>
Config without_default(const Options& options, Keys... keys) {
  Config config = options_config(options);
  for (const std::string_view key : {keys...}) {
    if (config[key] == options_config(Options())[key]) config.erase(key);
  }
  return config;
}

}  // namespace cornu::detail

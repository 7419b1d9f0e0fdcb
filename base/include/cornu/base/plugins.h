#pragma once

#include <string>

namespace cornu::base {

/// A symbol of a plug-in that is loaded on demand.
struct PluginSymbol {
  void* address = nullptr;   ///< Null if it was not found.
  std::string problem = {};  ///< Why a file of that name could not be used; empty if there is none.
};

/// Loads the plug-in `file` for good: from beside the program, from the library folder next to the
/// program's, from beside the shared library that holds cornu, from the dynamic loader's search
/// path, or from where cornu was to be installed.
PluginSymbol find_in_plugin(const char* file, const char* symbol);

}  // namespace cornu::base

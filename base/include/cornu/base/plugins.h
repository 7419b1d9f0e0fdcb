#pragma once

#include <string>

namespace cornu::base {

/// A symbol of a plug-in that is loaded on demand.
struct PluginSymbol {
  void* address = nullptr;   ///< Null if it was not found.
  std::string problem = {};  ///< Why a file of that name could not be used; empty if there is none.
};

/// Loads the plug-in `file`, which then stays loaded, and looks up `symbol`. Searches in order:
/// beside the program, the library folder next to the program's, beside the shared library that
/// holds cornu, the dynamic loader's search path, and cornu's install folder.
PluginSymbol find_in_plugin(const char* file, const char* symbol);

}  // namespace cornu::base

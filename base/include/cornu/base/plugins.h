#pragma once

#include <string>

namespace cornu::kernels {

/// A symbol of a module that is loaded on demand.
struct ModuleSymbol {
  void* address = nullptr;   ///< Null if it was not found.
  std::string problem = {};  ///< Why a file of that name could not be used; empty if there is none.
};

/// Loads the module `file` for good: from beside the program, from the library folder next to the
/// program's, from beside the shared library that holds cornu, from the dynamic loader's search
/// path, or from where cornu was to be installed.
ModuleSymbol find_in_module(const char* file, const char* symbol);

}  // namespace cornu::kernels

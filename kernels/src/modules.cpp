#include "cornu/kernels/modules.h"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <vector>

namespace cornu::kernels {
namespace {

std::vector<std::string> module_folders() {
  char path[PATH_MAX];
  const ssize_t length = readlink("/proc/self/exe", path, sizeof path);
  if (length <= 0) return {CORNU_FULL_LIBDIR};
  const std::string program(path, length);
  const std::string folder = program.substr(0, program.rfind('/'));
  return {folder, folder + "/../lib", folder + "/../" CORNU_LIBDIR, CORNU_FULL_LIBDIR};
}

}  // namespace

ModuleSymbol find_in_module(const char* file, const char* symbol) {
  ModuleSymbol found;
  for (const std::string& folder : module_folders()) {
    const std::string path = folder + '/' + file;
    if (access(path.c_str(), F_OK) != 0) continue;
    void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (void* const address = module ? dlsym(module, symbol) : nullptr) return {address};
    if (const char* const problem = dlerror()) found.problem = problem;
  }
  return found;
}

}  // namespace cornu::kernels

#include "product/blas.h"

#include <dlfcn.h>
#include <unistd.h>

#include <climits>
#include <string>

namespace cornu::kernels {
namespace {

Dgemm* load_from(const std::string& folder) {
  void* const module = dlopen((folder + "/libcornu_blas.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  return module ? reinterpret_cast<Dgemm*>(dlsym(module, "cornu_dgemm")) : nullptr;
}

Dgemm* load() {
  char path[PATH_MAX];
  if (const ssize_t length = readlink("/proc/self/exe", path, sizeof path); length > 0) {
    const std::string program(path, length);
    const std::string folder = program.substr(0, program.rfind('/'));
    for (const char* relative : {"", "/../lib", "/../" CORNU_LIBDIR}) {
      if (Dgemm* const found = load_from(folder + relative)) return found;
    }
  }
  return load_from(CORNU_FULL_LIBDIR);
}

}  // namespace

Dgemm* blas_dgemm() {
  static Dgemm* const dgemm = load();
  return dgemm;
}

}  // namespace cornu::kernels

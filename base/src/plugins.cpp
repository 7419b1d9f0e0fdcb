#include "cornu/base/plugins.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <climits>
#include <span>
#include <utility>
#include <vector>

namespace cornu::base {
namespace {

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

// Where the dynamic loader would look for a library that `object` needs. The installed packages
// put cornu's folder on that list, in the run path of whatever links them.
std::vector<std::string> loader_folders(link_map* object) {
  Dl_serinfo sizes = {};
  if (dlinfo(object, RTLD_DI_SERINFOSIZE, &sizes) != 0) return {};
  std::vector<Dl_serinfo> buffer(sizes.dls_size / sizeof sizes + 1, sizes);
  if (dlinfo(object, RTLD_DI_SERINFO, buffer.data()) != 0) return {};
  std::vector<std::string> folders;
  for (const Dl_serpath& path : std::span(&buffer[0].dls_serpath[0], sizes.dls_cnt)) {
    folders.emplace_back(path.dls_name);
  }
  return folders;
}

std::vector<std::string> plugin_folders() {
  std::vector<std::string> folders;
  char program[PATH_MAX];
  if (const ssize_t length = readlink("/proc/self/exe", program, sizeof program); length > 0) {
    const std::string folder = folder_of(std::string(program, length));
    folders = {folder, folder + "/../lib", folder + "/../" CORNU_LIBDIR};
  }
  // The program or shared library that this code is in.
  Dl_info info = {};
  link_map* object = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&plugin_folders), &info, reinterpret_cast<void**>(&object),
              RTLD_DL_LINKMAP) != 0) {
    if (object->l_name[0] != '\0') folders.push_back(folder_of(object->l_name));
    for (std::string& folder : loader_folders(object)) folders.push_back(std::move(folder));
  }
  folders.emplace_back(CORNU_FULL_LIBDIR);
  return folders;
}

}  // namespace

PluginSymbol find_in_plugin(const char* file, const char* symbol) {
  PluginSymbol found;
  for (const std::string& folder : plugin_folders()) {
    const std::string path = folder + '/' + file;
    if (access(path.c_str(), F_OK) != 0) continue;
    void* const plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (void* const address = plugin ? dlsym(plugin, symbol) : nullptr) return {address};
    if (const char* const problem = dlerror()) found.problem = problem;
  }
  return found;
}

}  // namespace cornu::base

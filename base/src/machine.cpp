#include "cornu/base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

namespace cornu::base {
namespace {

int tighter(int a, int b) { return a == 0 || b == 0 ? a + b : std::min(a, b); }

int quota_of(const std::string& group) {
  std::int64_t quota = 0;  // "max" reads as 0, and version 1 writes -1 for it.
  std::int64_t period = 0;
  if (std::ifstream version2(group + "/cpu.max"); version2) {
    version2 >> quota >> period;
  } else {
    std::ifstream(group + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(group + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return 0;
  return static_cast<int>(std::min<std::int64_t>((quota - 1) / period + 1, 1 << 20));
}

int affinity_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int cgroup_core_limit(const std::string& membership, const std::string& mount) {
  int limit = 0;
  std::ifstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    const bool version2 = controllers.empty();
    if (!version2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // A container sees its own group at the mount's root, whatever path is listed.
    const std::string root = version2 ? mount : mount + "/cpu";
    while (true) {
      limit = tighter(limit, quota_of(root + path));
      const std::size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return limit;
}

int usable_cores() {
  const int quota = cgroup_core_limit("/proc/self/cgroup", "/sys/fs/cgroup");
  return std::max(tighter(affinity_cores(), quota), 1);
}

const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = [] {
    CacheSizes found{.level1 = 32 << 10, .level2 = 512 << 10};
#ifdef _SC_LEVEL1_DCACHE_SIZE
    if (const long size = sysconf(_SC_LEVEL1_DCACHE_SIZE); size >= 16 << 10) found.level1 = size;
    if (const long size = sysconf(_SC_LEVEL2_CACHE_SIZE); size >= 128 << 10) found.level2 = size;
#endif
    return found;
  }();
  return sizes;
}

std::int64_t private_cache_bytes() { return cache_sizes().level2; }

}  // namespace cornu::base

#pragma once

#include <cstdint>
#include <string>

namespace cornu::base {

/// The cores that this process may use, given its affinity and its control groups' CPU quotas.
int usable_cores();

/// Reads the CPU limit of a container, from cgroups v1 or v2. Returns the tightest quota, in cores
/// rounded up, of the groups that the file `membership` lists and of their ancestors under `mount`;
/// 0 if there is none.
int cgroup_core_limit(const std::string& membership, const std::string& mount);

/// The sizes of one core's data caches, in bytes.
struct CacheSizes {
  std::int64_t level1;  ///< The first level.
  std::int64_t level2;  ///< The second level.
};

/// This machine's cache sizes, or modest ones where the system does not tell.
const CacheSizes& cache_sizes();

/// The size of the largest cache that a core has to itself.
std::int64_t private_cache_bytes();

}  // namespace cornu::base

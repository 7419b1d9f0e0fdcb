#pragma once

namespace cornu {

/// How many threads cornu computes on, the caller's included. The default is the number of cores
/// that affinity and cgroup limits leave to the process.
int thread_count();

/// Sets that number; 0 restores the default. Call it before tracing: a compiled graph keeps the
/// split of work that it was planned with. The same seed and thread count give the same bits.
void set_thread_count(int count);

}  // namespace cornu

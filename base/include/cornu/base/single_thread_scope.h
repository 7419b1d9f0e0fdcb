#pragma once

namespace cornu::base {

/// While it lives, `thread_count()` is 1 for this thread, so its kernels are planned for one core
/// and never touch the pool.
class CallerOnly {
 public:
  CallerOnly();
  ~CallerOnly();
  CallerOnly(const CallerOnly&) = delete;
  CallerOnly& operator=(const CallerOnly&) = delete;

 private:
  bool outer_;
};

}  // namespace cornu::base

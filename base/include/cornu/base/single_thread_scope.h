#pragma once

namespace cornu::base {

/// While it lives, `thread_count()` is 1 for this thread, so its kernels are planned for one core
/// and never touch the pool.
class SingleThreadScope {
 public:
  SingleThreadScope();
  ~SingleThreadScope();
  SingleThreadScope(const SingleThreadScope&) = delete;
  SingleThreadScope& operator=(const SingleThreadScope&) = delete;

 private:
  bool outer_;
};

}  // namespace cornu::base

#pragma once

namespace cornu::base {

/// Keeps kernels off the thread pool. While it lives, `thread_count()` is 1 on this thread, so
/// kernels are planned for one core and run on the caller.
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

#pragma once

namespace cornu::detail {

/// While it lives, weights that this thread makes start as zeros and their initializers do not
/// run: for a caller that is about to assign all of them.
class SkipInitializers {
 public:
  SkipInitializers();
  ~SkipInitializers();
  SkipInitializers(const SkipInitializers&) = delete;
  SkipInitializers& operator=(const SkipInitializers&) = delete;

  static bool active();

 private:
  bool previous_;
};

}  // namespace cornu::detail

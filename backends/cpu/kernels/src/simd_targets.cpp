#include "cornu/kernels/simd_targets.h"

#include <hwy/highway.h>

#include <cstdint>

namespace cornu::kernels {
namespace {

class PinnedTarget {
 public:
  explicit PinnedTarget(std::int64_t target) { pin(target); }
  ~PinnedTarget() { pin(0); }
  PinnedTarget(const PinnedTarget&) = delete;
  PinnedTarget& operator=(const PinnedTarget&) = delete;

 private:
  static void pin(std::int64_t target) {
    hwy::SetSupportedTargetsForTest(target);
    hwy::GetChosenTarget().Update(hwy::SupportedTargets());
  }
};

}  // namespace

void for_each_simd_target(const std::function<void(std::string_view)>& body) {
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const PinnedTarget pinned(target);
    body(hwy::TargetName(target));
  }
}

}  // namespace cornu::kernels

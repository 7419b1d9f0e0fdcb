#include "commands/training/one_cycle.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cornu/models/model.h"

namespace cornu::cli {
namespace {

/// The share of the peak, once a share of the cycle is `done`. Its mean is one half.
double rate_in_cycle(double done) {
  constexpr double kRise = 0.1;
  const double fall = (1 + std::cos(std::numbers::pi * (done - kRise) / (1 - kRise))) / 2;
  return done < kRise ? done / kRise : fall;
}

class OneCycle : public Callback {
 public:
  OneCycle(double peak, double share) : peak_(peak), share_(share) {}

 private:
  void on_train_batch_begin(std::int64_t batch) override {
    const std::int64_t steps = params().steps.value();
    const double done = (static_cast<double>(params().epoch * steps + batch) + 0.5) /
                        static_cast<double>(params().epochs * steps);
    model().optimizer()->set_learning_rate(share_ * peak_ * rate_in_cycle(done));
  }

  void on_train_end(const Logs& /*logs*/) override {
    model().optimizer()->set_learning_rate(peak_ / 10);
  }

  double peak_;
  double share_;
};

}  // namespace

Ref<Callback> make_one_cycle(double peak, double share) { return make<OneCycle>(peak, share); }

double share_of_peak(std::int64_t epochs, std::int64_t total) {
  double rates = 0;
  for (std::int64_t epoch = 0; epoch < epochs; ++epoch)
    rates += rate_in_cycle((static_cast<double>(epoch) + 0.5) / static_cast<double>(total));
  return epochs == 0 ? 1 : std::min(2 * rates / static_cast<double>(epochs), 1.0);
}

}  // namespace cornu::cli

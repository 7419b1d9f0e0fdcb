#include <cmath>

#include "cornu/models/callbacks.h"
#include "cornu/models/model.h"

namespace cornu {

void TerminateOnNaN::on_train_batch_end(std::int64_t batch) {
  const Ref<Metric> loss = model().get_metric("loss");
  if (!loss) return;
  // The running total says as much as the mean, and takes no arithmetic to read.
  const float total = loss->variables()[0].value().item();
  if (std::isfinite(total)) return;
  const std::string message =
      detail::concat("the loss became ", std::isnan(total) ? "NaN" : "infinite", " in epoch ",
                     params().epoch + 1, ", batch ", batch + 1,
                     ". Look for NaN or huge numbers in the data, or lower the learning rate.");
  if (options_.raise_error) throw ValueError(message);
  warn(message);
  model().stop_training();
}

}  // namespace cornu

#include "cornu/framework/internal/checks.h"
#include "cornu/models/callbacks.h"
#include "cornu/models/model.h"
#include "cornu/saving/summary_writer.h"

namespace cornu {

TensorBoard::TensorBoard(const Options& options) : options_(options) {
  detail::require_non_negative("histogram_freq", static_cast<double>(options.histogram_freq));
  detail::require_positive("update_freq", static_cast<double>(options.update_freq.value_or(1)));
}

void TensorBoard::on_train_begin() {
  training_ = std::make_shared<SummaryWriter>(options_.log_dir + "/train");
  validation_.reset();
  if (params().validates) {
    validation_ = std::make_shared<SummaryWriter>(options_.log_dir + "/validation");
  }
}

void TensorBoard::on_train_batch_end(std::int64_t /*batch*/) {
  if (!options_.update_freq || ++unlogged_batches_ < *options_.update_freq) return;
  unlogged_batches_ = 0;
  const Tensor step = model().optimizer()->iterations();
  for (const auto& [name, value] : model().get_metrics_result()) {
    if (value.size() == 1) training_->scalar("batch_" + name, value, step);
  }
}

void TensorBoard::on_epoch_end(std::int64_t epoch, Logs& logs) {
  constexpr std::string_view kPrefix = "val_";
  for (const auto& [name, value] : logs) {
    const bool validated = validation_ && name.starts_with(kPrefix);
    const SummaryWriter& writer = validated ? *validation_ : *training_;
    const std::string tag = "epoch_" + name.substr(validated ? kPrefix.size() : 0);
    if (value.size() == 1) {
      writer.scalar(tag, value, epoch);
    } else {
      writer.histogram(tag, value, epoch);
    }
  }
  if (model().optimizer() && !logs.contains("learning_rate")) {
    training_->scalar("epoch_learning_rate", model().optimizer()->learning_rate(), epoch);
  }
  if (options_.histogram_freq == 0 || epoch % options_.histogram_freq != 0) return;
  for (const Variable& weight : model().layer()->weights()) {
    training_->histogram(weight.name(), weight, epoch);
  }
}

}  // namespace cornu

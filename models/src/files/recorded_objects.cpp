// Losses and metrics that were written in Python. They are here since only this module sees both
// their base classes and the interpreter.

#include "files/recorded_objects.h"

#include <mutex>

#include "cornu/framework/internal/context.h"
#include "cornu/framework/internal/tensor_body.h"
#include "cornu/framework/ops/math.h"
#include "cornu/layers/internal/programs.h"
#include "cornu/metrics/internal/unaligned.h"
#include "cornu/metrics/metric.h"

namespace cornu::detail {
namespace {

/// The base classes deal with masks.
Tree without_masks(const Tree& arguments) {
  return arguments.map([](const Tensor& x) { return with_mask(x, {}); });
}

SampleFunction sample_function(const Recording& recording) {
  return [recording](const Tensor& y_true, const Tensor& y_pred) {
    return recording.call("call", without_masks({y_true, y_pred})).tensor();
  };
}

class RecordedLoss : public LossFunctionWrapper, public TakesUnalignedShapes {
 public:
  RecordedLoss(const Recording& recording, const LossOptions& options)
      : LossFunctionWrapper(sample_function(recording), options) {}
};

/// The mean of a recorded function.
class RecordedMean : public MeanMetricWrapper, public TakesUnalignedShapes {
 public:
  RecordedMean(const Recording& recording, const MetricOptions& options)
      : MeanMetricWrapper(sample_function(recording), options, std::nullopt) {}
};

/// A metric with a state of its own.
class RecordedMetric : public Metric, public TakesUnalignedShapes {
 public:
  RecordedMetric(Recording recording, const MetricOptions& options)
      : Metric(options), recording_(std::move(recording)) {
    const Frame outside_any_trace;  // A step makes its metrics while it is traced.
    for (const Config& description : recording_.record()["variables"].items()) {
      const Tensor& value = recording_.constant(description["constant"]);
      add_variable(description["name"].string(), value.shape(), 0, value.dtype()).assign(value);
    }
  }

  Tensor result() const override { return run("result", {}).tensor(); }
  void reset_state() override { run("reset_state", {}); }

 private:
  void call(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) override {
    run("update_state", {y_true, y_pred, sample_weight});
  }

  Tree run(std::string_view function, const std::vector<Tree>& arguments) const {
    return recording_.call(function, without_masks(arguments), variables());
  }

  Recording recording_;
};

template <typename T, typename Base>
Ref<Base> read_recorded(ConfigReader& config, const typename Base::CommonOptions& common) {
  return make<T>(Recording(config.take("record").string()), common);
}

/// A compile config is saved as it was read, so nothing asks an object for its options.
template <typename Base>
Config refuse_options(const Base& object) {
  throw UnsupportedError("\"", object.name(), "\" was recorded from Python, and can be saved only ",
                         "with the compile config that it came in");
}

}  // namespace

void register_recorded_objects() {
  static std::once_flag once;
  std::call_once(once, [] {
    register_loss_class("RecordedLoss", typeid(RecordedLoss), read_recorded<RecordedLoss, Loss>,
                        refuse_options<Loss>);
    register_metric_class("RecordedMean", typeid(RecordedMean), read_recorded<RecordedMean, Metric>,
                          refuse_options<Metric>);
    register_metric_class("RecordedMetric", typeid(RecordedMetric),
                          read_recorded<RecordedMetric, Metric>, refuse_options<Metric>);
  });
}

}  // namespace cornu::detail

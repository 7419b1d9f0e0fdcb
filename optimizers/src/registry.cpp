#include "cornu/optimizers/internal/registry.h"

#include <algorithm>

#include "class_registry.h"
#include "cornu/framework/ops/math.h"
#include "cornu/optimizers/optimizers.h"

namespace cornu {
namespace {

using detail::ClassRegistry;

constexpr std::string_view kKerasModule = "keras.optimizers";

struct OptimizerRegistry : ClassRegistry<detail::OptimizerFactory> {
  OptimizerRegistry() : ClassRegistry("optimizer") {
    add_keras<Adadelta>("Adadelta");
    add_keras<Adafactor>("Adafactor");
    add_keras<Adagrad>("Adagrad");
    add_keras<Adam>("Adam");
    add_keras<Adamax>("Adamax");
    add_keras<AdamW>("AdamW");
    add_keras<Ftrl>("Ftrl");
    add_keras<Lamb>("Lamb");
    add_keras<Lion>("Lion");
    add_keras<LossScaleOptimizer>("LossScaleOptimizer");
    add_keras<Momentum>("Momentum");
    add_keras<Muon>("Muon");
    add_keras<Nadam>("Nadam");
    add_keras<RMSprop>("RMSprop");
    add_keras<ScheduleFreeAdamW>("ScheduleFreeAdamW");
    add_keras<SGD>("SGD");
    add_saved_as("SGD", typeid(Momentum), kKerasModule);
  }

  template <typename T>
  void add_keras(std::string_view name) {
    add(name, typeid(T), detail::make_optimizer<T>, kKerasModule);
  }
};

struct ScheduleRegistry : ClassRegistry<detail::ScheduleFactory> {
  ScheduleRegistry() : ClassRegistry("schedule") { detail::add_keras_schedules(*this); }
};

OptimizerRegistry& optimizers() {
  static OptimizerRegistry registry;
  return registry;
}

ScheduleRegistry& schedules() {
  static ScheduleRegistry registry;
  return registry;
}

/// The registered spelling of `name`, in which case does not count.
std::string canonical_name(const std::string& name) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  for (const std::string& known : optimizers().factories().names()) {
    if (std::ranges::equal(known, name, {}, lower, lower)) return known;
  }
  return name;
}

class FunctionSchedule : public LearningRateSchedule {
 public:
  explicit FunctionSchedule(std::function<Tensor(const Tensor&)> fn) : fn_(std::move(fn)) {}

 private:
  Tensor call(const Tensor& step) const override { return fn_(step); }

  std::function<Tensor(const Tensor&)> fn_;
};

}  // namespace

LearningRateSchedule::~LearningRateSchedule() = default;

Tensor LearningRateSchedule::operator()(const Tensor& step) const {
  return cast(call(cast(step, DType::float32)), DType::float32);
}

Config LearningRateSchedule::get_config() const {
  throw UnsupportedError("the schedule ", detail::class_name_of(typeid(*this)),
                         " has no config. Override get_config, or use save_weights.");
}

Ref<LearningRateSchedule> LearningRate::schedule_of(std::function<Tensor(const Tensor&)> fn) {
  return make<FunctionSchedule>(std::move(fn));
}

Config to_config(const LearningRate& rate) {
  return rate.schedule() ? schedules().serialize(*rate.schedule()) : Config(rate.value());
}

void from_config(const Config& config, LearningRate& rate) {
  rate = config.is_dict() ? LearningRate(schedules().deserialize(config))
                          : LearningRate(config.real());
}

Ref<Optimizer> OptimizerSpec::resolve() const {
  if (optimizer_ || config_.is_null()) return optimizer_;
  Config object = config_.is_string() ? Config::dict({{"class_name", config_}}) : config_;
  object.set("class_name", canonical_name(object["class_name"].string()));
  return optimizers().deserialize(object);
}

Config to_config(const OptimizerSpec& spec) {
  return spec.optimizer_ ? optimizers().serialize(*spec.optimizer_) : spec.config_;
}

void from_config(const Config& config, OptimizerSpec& spec) {
  spec = {};
  spec.config_ = config;
}

std::vector<std::string> detail::registered_optimizers() {
  return optimizers().factories().names();
}

std::vector<std::string> detail::registered_schedules() { return schedules().factories().names(); }

void detail::register_optimizer_class(std::string_view class_name, const std::type_info& type,
                                      OptimizerFactory factory) {
  optimizers().add(class_name, type, factory);
}

void detail::register_schedule_class(std::string_view class_name, const std::type_info& type,
                                     ScheduleFactory factory) {
  schedules().add(class_name, type, factory);
}

}  // namespace cornu

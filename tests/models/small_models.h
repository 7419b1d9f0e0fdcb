#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <vector>

#include "cornu/cornu.h"

namespace cornu::testing {

/// y = w x for one number x, with w = 1 at first, trained by plain SGD on the squared error.
inline Model line(CompileOptions options = {}, double learning_rate = 0) {
  Model model(make<Sequential>(
      {input({1}), make<Dense>({.units = 1, .use_bias = false, .kernel_initializer = "ones"})}));
  options.optimizer = make<SGD>({.learning_rate = learning_rate});
  options.loss = "mse";
  model.compile(options);
  return model;
}

inline Tensor column(const std::vector<float>& values) {
  return Tensor::copy_of(values, {std::ssize(values), 1});
}

/// The elements of all the weights, end to end.
inline std::vector<float> weights_of(const Model& model) {
  std::vector<float> all;
  for (const Tensor& weight : model.layer()->get_weights()) {
    for (const float element : weight.to_vector()) all.push_back(element);
  }
  return all;
}

template <typename T>
auto near(const std::vector<T>& expected, double tolerance = 1e-5) {
  return ::testing::Pointwise(::testing::DoubleNear(tolerance), expected);
}

inline auto near(std::initializer_list<double> expected) { return near(std::vector(expected)); }

/// A callback whose hooks are given as functions.
struct Hooks : Callback {
  std::function<void(std::int64_t)> batch_end = [](std::int64_t) {};
  std::function<void(std::int64_t)> test_batch_end = [](std::int64_t) {};
  std::function<void(std::int64_t, Logs&)> epoch_end = [](std::int64_t, Logs&) {};

  void on_train_batch_end(std::int64_t batch) override { batch_end(batch); }
  void on_test_batch_end(std::int64_t batch) override { test_batch_end(batch); }
  void on_epoch_end(std::int64_t epoch, Logs& logs) override { epoch_end(epoch, logs); }
};

}  // namespace cornu::testing

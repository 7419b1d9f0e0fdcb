#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "cornu/data/numpy.h"
#include "cornu/framework/error.h"

// The files that fixtures/make.py writes, and what Keras computes with them.

namespace cornu::testing {

inline std::string keras_fixture(const std::string& name) { return "fixtures/keras/" + name; }

/// The arrays "x", "y", "predicted" or "trained" of a fixture: one tensor, a list or nothing.
inline Tree recorded(const std::string& fixture, const std::string& role) {
  static const Tree all = load_npz(keras_fixture("expected.npz"));
  std::vector<Tensor> arrays;
  const auto next_key = [&] { return fixture + "/" + role + std::to_string(arrays.size()); };
  while (all.contains(next_key())) arrays.push_back(all[next_key()]);
  if (arrays.empty()) return {};
  return arrays.size() == 1 ? Tree(arrays[0]) : Tree(arrays);
}

/// Every element of a tree, in order.
inline std::vector<float> elements_of(const Tree& tree) {
  std::vector<float> elements;
  tree.for_each([&](const Tensor& tensor) {
    for (const float element : tensor.to_vector()) elements.push_back(element);
  });
  return elements;
}

inline void expect_as_in_keras(const Tree& actual, const Tree& expected) {
  EXPECT_THAT(elements_of(actual),
              ::testing::Pointwise(::testing::FloatNear(2e-5F), elements_of(expected)));
}

/// Collects warnings while it lives.
class Warnings {
 public:
  Warnings() {
    set_warning_handler([this](std::string_view message) { text_ += message; });
  }
  Warnings(const Warnings&) = delete;
  Warnings& operator=(const Warnings&) = delete;
  ~Warnings() { set_warning_handler({}); }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace cornu::testing

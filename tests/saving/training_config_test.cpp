// How an .h5 names its losses and metrics, so that each Keras finds the same ones.

#include <gtest/gtest.h>

#include "cornu/cornu.h"
#include "cornu/io/hdf5.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

class TrainingConfig : public ::testing::Test {
 protected:
  Config metrics_saved_by(const Model& model, int keras_version) {
    model.save(path_, {.keras_version = keras_version});
    const io::Hdf5Reader file(io::Bytes::from_file(path_));
    return Config::from_json(*file.text("", "training_config"))["metrics"];
  }

  const TemporaryFolder folder_;
  const std::string path_ = folder_ / "model.h5";
};

TEST_F(TrainingConfig, TellsKeras2TheFormAndTheOutputOfAMetric) {
  const Tensor x = input({2});
  const Tensor kind = make<Dense>({.units = 3, .activation = "softmax"}, {.name = "kind"})(x);
  const Tensor price = make<Dense>({.units = 1}, {.name = "price"})(x);
  Model model(make<Network>(x, {kind, price}));
  model.compile({.loss = {"sparse_categorical_crossentropy", "mse"},
                 .metrics = Metrics::dict({{"kind", {"accuracy"}}, {"price", {"mae"}}})});

  const Config metrics = metrics_saved_by(model, 2);
  EXPECT_EQ(metrics["kind"][0]["class_name"], Config("SparseCategoricalAccuracy"));
  EXPECT_EQ(metrics["kind"][0]["config"]["name"], Config("kind_accuracy"));
  EXPECT_EQ(metrics["price"][0]["config"]["name"], Config("price_mae"));

  const Tensor rows = tensor({{1.0, -2.0}, {0.5, 3.0}});
  const Tree targets = {tensor({2, 0}), tensor({{1.0}, {4.0}})};
  EXPECT_EQ(to_config(load_model(path_).evaluate(rows, targets)),
            to_config(model.evaluate(rows, targets)));
}

class Nothing : public Metric {
  void call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/, const Tensor& /*weight*/) override {
  }
  Tensor result() const override { return zeros({}); }
};

TEST_F(TrainingConfig, NamesAUsersClassWithItsPackage) {
  register_metric<Nothing>("mine>Nothing");
  Model model(make<Sequential>({input({2}), make<Dense>({.units = 1})}));
  model.compile({.loss = "mse", .metrics = {make<Nothing>()}});
  for (const int keras_version : {2, 3}) {
    EXPECT_EQ(metrics_saved_by(model, keras_version)[0]["class_name"], Config("mine>Nothing"));
    EXPECT_TRUE(load_model(path_).evaluate(ones({1, 2}), ones({1, 1})).contains("nothing"));
  }
}

}  // namespace
}  // namespace cornu::testing

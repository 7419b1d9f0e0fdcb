#include "cornu/models/evaluator.h"

#include "cornu/framework/ops.h"
#include "cornu/metrics/errors.h"
#include "cornu/saving/summary_writer.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class Doubling : public Layer {
 public:
  int calls = 0;

 private:
  Tensor call(const Tensor& x) override { return ++calls, 2 * x; }
};

class OutputTotal : public Evaluator {
 public:
  using Evaluator::Evaluator;

 private:
  void call(const Batch& /*batch*/, const Tree& y_pred) override { total_->update_state(y_pred); }

  Ref<Sum> total_ = add_metric(make<Sum>({.name = "total"}));
};

class Evaluators : public ::testing::Test {
 protected:
  Evaluators() {
    evaluator_->add_metric(make<metrics::MeanAbsoluteError>({.name = "error"}));
    evaluator_->add_evaluator("inner", make<OutputTotal>(model_));
  }

  const Tensor x_ = reshape(arange(1, 7, 1, DType::float32), {6, 1});
  const Dataset batches_ = Dataset::from_tensor_slices({x_, x_}).batch(2);
  Ref<Doubling> model_ = make<Doubling>();
  Ref<Evaluator> evaluator_ = make<Evaluator>(model_);
};

TEST_F(Evaluators, RunOverADatasetAsOneGraphFunction) {
  for (int pass = 0; pass < 2; ++pass) {
    const Logs results = evaluator_->evaluate(batches_);
    EXPECT_EQ(results["error"], 3.5);
    EXPECT_EQ(results["inner/total"], 42);
  }
  EXPECT_EQ(model_->calls, 1);
  evaluator_->add_evaluator("late", make<OutputTotal>(make<Doubling>()));
  EXPECT_EQ(evaluator_->evaluate(batches_)["late/total"], 42);
}

TEST_F(Evaluators, TakeWeightedBatchesEagerlyAndWriteSummaries) {
  (*evaluator_)({x_, x_, tensor({0, 0, 0, 0, 1, 1})});
  const TemporaryFolder folder;
  const SummaryWriter summaries(folder.path());
  EXPECT_EQ(evaluator_->all_metric_results(summaries, 7)["error"], 5.5);
  EXPECT_THAT(read_file(summaries.path()), AllOf(HasSubstr("error"), HasSubstr("inner/total")));
}

TEST_F(Evaluators, RefuseRepeatedNamesAndCycles) {
  EXPECT_THROW(evaluator_->add_metric(make<Mean>({.name = "error"})), ValueError);
  EXPECT_THROW(evaluator_->add_evaluator("self", evaluator_), ValueError);
}

}  // namespace
}  // namespace cornu::testing

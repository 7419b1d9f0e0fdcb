#include <algorithm>
#include <set>

#include "cornu/data/numpy.h"
#include "cornu/framework/ops.h"
#include "features/tables.h"

namespace cornu::testing {
namespace {

using detail::concat;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Holdouts = EncodedTables;

TEST_F(Holdouts, EachClassGivesItsShareAndEachSampleIsInOneFold) {
  const std::string data =
      table("x,y", 100, [](int i) { return concat(i, ".5,", i < 10 ? "rare" : "usual"); });
  std::multiset<float> held_out;
  for (int fold = 0; fold < 5; ++fold) {
    const TrainingData parts = fit(data, {.holdout = {.folds = 5, .fold = fold}});
    EXPECT_THAT(parts.description.class_counts, ElementsAre(8, 72));
    for (const float x : inputs_of(*parts.validation)) held_out.insert(x);
  }
  EXPECT_EQ(held_out.size(), 100);
  EXPECT_EQ(std::set(held_out.begin(), held_out.end()).size(), 100);
  EXPECT_THAT(fit(data, {.holdout = {.share = 0.2}}).description.class_counts, ElementsAre(8, 72));
  fit(data, {.holdout = {.share = 0.95, .keeps_order = true}});
  EXPECT_THAT(notes_, HasSubstr("cannot learn them: \"usual\""));
}

TEST_F(Holdouts, AGroupIsNeverOnBothSides) {
  const std::string data = table("patient,x,y", 90, [](int i) {
    return concat('p', i % 13, ',', i % 13, ".5,", scattered(i));
  });
  for (const Holdout& holdout :
       {Holdout{.share = 0.3}, {.folds = 3, .fold = 1}, {.share = 0.3, .keeps_order = true}}) {
    const TrainingData parts = fit(data, {.group = "patient", .holdout = holdout});
    EXPECT_EQ(encoder_.columns().size(), 1);
    EXPECT_NEAR(parts.validation->count(), 28, 7);
    for (const float x : inputs_of(*parts.validation))
      EXPECT_EQ(std::ranges::count(inputs_of(parts.training), x), 0);
  }
  EXPECT_THAT(message_of<ValueError>([&] {
                fit(file("g,x,y\na,1,1.5\na,2,2.5\n"), {.group = "g", .holdout = {.share = 0.5}});
              }),
              HasSubstr("too few groups"));
}

TEST_F(Holdouts, FoldsInTimeOrderTrainOnlyOnThePast) {
  const std::string data = table("year,y", 8, [](int i) { return concat(2020 - i, ',', i, ".5"); });
  const TrainingData parts = fit(data, {.holdout = {.folds = 3, .fold = 1}});
  EXPECT_THAT(inputs_of(parts.training), ElementsAre(2016, 2015, 2014, 2013));
  EXPECT_THAT(inputs_of(*parts.validation), ElementsAre(2018, 2017));
}

TEST_F(Holdouts, CoarseTimesAndShortSeriesGiveTheirLatestShare) {
  const auto latest = [&](const std::string& header, const std::function<std::string(int)>& row) {
    return targets_of(
        *fit(table(header, 400, row), {.task = Task::regression, .holdout = {.share = 0.25}})
             .validation);
  };
  for (const int in_first_year : {10, 396}) {
    const std::vector<float> held_out =
        latest("year,y", [&](int i) { return concat(i < in_first_year ? 2020 : 2021, ',', i); });
    EXPECT_EQ(held_out.size(), 100);
    EXPECT_EQ(held_out.front(), 300);
  }
  EXPECT_EQ(latest("month,y", [](int i) { return concat(1 + i / 50, ',', i); }).front(), 300);
  EXPECT_THAT(latest("store,date,y",
                     [](int i) { return concat('s', i / 4, ",2024-0", 1 + i % 4, "-01,", i % 4); }),
              ::testing::Each(3));
}

TEST_F(Holdouts, ArraysGiveTheirLastSamplesUnlessSortedByClass) {
  const Tensor x = reshape(arange(20, DType::float32), {20, 1});
  const auto held_out = [&](const Tensor& y) {
    save_npz(folder_ / "a.npz", Tree::dict({{"x", x}, {"y", y}}));
    return *fit(folder_ / "a.npz", {.holdout = {.share = 0.1}}).validation;
  };
  EXPECT_THAT(inputs_of(held_out(mod(arange(20), 2))), ElementsAre(18, 19));
  EXPECT_THAT(targets_of(held_out(cast(greater(arange(20), 9), DType::int32))), ElementsAre(0, 1));
}

}  // namespace
}  // namespace cornu::testing

#include "features/tables.h"

namespace cornu::testing {
namespace {

using detail::concat;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using Forecasts = EncodedTables;

TEST_F(Forecasts, ASampleIsAWindowAndALaterTarget) {
  for (const char* text : {"year,y\n2001,1\n2002,2\n2003,\n2004,4\n2005,5\n2006,6\n",
                           "year,y\n2006,6\n2005,5\n2004,4\n2003,\n2002,2\n2001,1\n"}) {
    const TrainingData data = fit(file(text), {.window = 2, .horizon = 2});
    EXPECT_THAT(inputs_of(data.training),
                ElementsAre(2001, 1, 2002, 2, 2002, 2, 2003, 2, 2003, 2, 2004, 4));
    EXPECT_THAT(targets_of(data.training), ElementsAre(4, 5, 6));
    EXPECT_THAT(data.description.baseline(data.training.first(3).x).to_vector<float>(),
                ElementsAre(2, 2, 4));
    EXPECT_THAT(encoder_.targets(), ElementsAre("y+2"));
  }
}

TEST_F(Forecasts, NoWindowSpansTwoSeries) {
  const std::string data = file(
      "day,shop,y\n2024-01-01,a,1\n2024-01-02,a,2\n2024-01-03,a,3\n2024-01-01,b,7\n2024-01-02,b,"
      "8\n2024-01-03,b,9\n");
  EXPECT_THAT(message_of<FileError>([&] { fit(data, {.window = 1}); }),
              AllOf(HasSubstr("row 5 is out of time order"), HasSubstr("--group")));
  const TrainingData parts = fit(data, {.group = "shop", .window = 1, .holdout = {.share = 0.5}});
  EXPECT_THAT(targets_of(parts.training), ElementsAre(2, 8));
  EXPECT_THAT(targets_of(*parts.validation), ElementsAre(3, 9));
}

TEST_F(Forecasts, RowsThatAreNoOneEvenSeriesAreNamed) {
  const auto refusal = [&](const std::string& data) {
    return message_of<FileError>([&] { fit(data, {.window = 2}); });
  };
  const auto twice_a_year = [](int i) { return concat(2000 + i / 2, ',', i % 2, ',', i, ".5"); };
  EXPECT_THAT(refusal(table("year,country,y", 40, twice_a_year)),
              HasSubstr("repeats the last row's \"year\""));
  EXPECT_EQ(fit(table("year,month,y", 40, twice_a_year), {.window = 2}).training.count(), 38);
  EXPECT_THAT(
      refusal(table("year,y", 40, [](int i) { return concat(1900 + i * 37 % 101, ',', i, ".5"); })),
      HasSubstr("out of time order"));
  fit(table("year,y", 40, [](int i) { return concat((i < 20 ? 1900 : 1950) + i, ',', i, ".5"); }),
      {.window = 2});
  EXPECT_THAT(notes_, HasSubstr("1 long gap in \"year\", as before row 22"));
}

TEST_F(Forecasts, EachRowGetsOneAndLargeTablesGiveTheSameWindows) {
  const std::string data = table("y", 30, [](int i) { return concat(i, ".5"); });
  const std::vector<float> in_memory = inputs_of(fit(data, {.window = 3}).training);
  const TrainingData lazy = fit(data, {.window = 3, .stays_on_disk = true});
  EXPECT_TRUE(lazy.training.in_memory.is_none());
  EXPECT_EQ(inputs_of(lazy.training), in_memory);
  EXPECT_THAT(inputs_of(encoder_.read_inputs(file("y,z\n5,a\n6,a\n"), noting())),
              ElementsAre(5, 5, 5, 5, 5, 6));
  EXPECT_THAT(message_of<ValueError>([&] { fit(data, {.window = 30}); }),
              HasSubstr("31 consecutive rows"));
}

}  // namespace
}  // namespace cornu::testing

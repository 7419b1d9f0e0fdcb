#include "features/tables.h"

namespace cornu::testing {
namespace {

using detail::concat;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Not;

using Columns = EncodedTables;

TEST_F(Columns, EachOnesFateIsShown) {
  std::string header = "sku,zip,note,blank,secret,y";
  for (int j = 0; j < 15; ++j) header += concat(",x", j);
  const std::string data = table(header, 60, [](int i) {
    std::string row =
        concat(70000 + i * 7919 % 9973, ',', 8000 + i % 3, ",it was number ", i, ",,1,", i, ".5");
    for (int j = 0; j < 15; ++j) row += concat(',', scattered(i + j));
    return row;
  });
  fit(data, {.ignore = {"secret"}});
  EXPECT_THAT(notes_,
              AllOf(HasSubstr("would keep: \"sku\"."), HasSubstr("Categories: \"zip\" (3)."),
                    HasSubstr("Words: \"note\""), HasSubstr("empty: \"blank\"."),
                    HasSubstr("on request: \"secret\"."), HasSubstr("\"x13\", \"x14\".")));
}

TEST_F(Columns, DatesGiveTheCyclesThatTheyGoThroughTwice) {
  const auto hours = [&](int step) {
    return table("when,y", 40, [&](int i) {
      const int hour = i * step;
      return concat(1970 + hour / 8064, '-', 1 + hour / 672 % 12, '-', 1 + hour / 24 % 28, ' ',
                    hour % 24, ":00,", scattered(i));
    });
  };
  const Row sunday = {{"when", "1970-02-01 06:00"}};
  fit(hours(5));
  EXPECT_THAT(encoded(sunday), ElementsAre(31.25, 6));
  fit(hours(24));
  EXPECT_THAT(encoded(sunday), ElementsAre(31.25, 6));  // The weekday this time.
  fit(hours(501));
  EXPECT_THAT(encoded(sunday), ElementsAre(31.25, 6, 6, 31));
  EXPECT_THAT(encoder_.columns()[0].positions, ElementsAre(0, 1, 2, 3));
}

TEST_F(Columns, FreeTextGivesItsKnownWordsOnce) {
  fit(table("review,y", 60, [](int i) {
    return concat("visit n", i, i % 3 == 0 ? " was awful," : " was fine,", i % 2);
  }));
  // By frequency: visit, was, fine, awful.
  EXPECT_THAT(encoded({{"review", "Awful, AWFUL visit"}}), ElementsAre(4, 1, 0, 0));
}

TEST_F(Columns, WordsAmongNumbersAreLabelsButTypingErrorsAreNot) {
  const auto with = [&](const std::string& odd) {
    return table("dose,y", 100, [&](int i) {
      return concat(i == 50       ? odd
                    : i % 10 == 0 ? "unknown"
                    : i % 25 == 1 ? "<0.5"
                                  : concat(scattered(i)),
                    ',', i, ".5");
    });
  };
  EXPECT_EQ(fit(with("refused")).training.count(), 100);
  EXPECT_THAT(notes_, HasSubstr("these words are labels: \"unknown\", \"<0.5\", \"refused\""));
  EXPECT_THAT(encoded({{"dose", 0.25}}), ElementsAre(0.25, 0));
  EXPECT_THAT(encoded({{"dose", "<0.5"}}), ElementsAre(IsNan(), 2));
  EXPECT_THAT(message_of<FileError>([&] { encoded({{"dose", "0.2O"}}); }), HasSubstr("0.2O"));
  EXPECT_THAT(message_of<FileError>([&] { fit(with("0.2O")); }), HasSubstr("row 52, column 1"));
}

TEST_F(Columns, AmountsStayAmountsAmongManyWordsAndNaIsOneMoreCode) {
  const std::vector<std::string> words = {"sold", "tbd", "free", "ask", "on request"};
  const std::vector<std::string> regions = {"EU", "NA", "APAC", ""};
  fit(table("code,price,region,y", 100, [&](int i) {
    return concat('k', i, ',', i % 9 == 0 ? words[i % 5] : concat(scattered(i)), ',',
                  regions[i % 4], ',', i, ".5");
  }));
  EXPECT_THAT(notes_, AllOf(HasSubstr("Numbers: \"price\""), HasSubstr("\"region\" (3)")));
  EXPECT_THAT(encoded({{"price", 1}, {"region", "NA"}}), ElementsAre(1, 3, 0));
  EXPECT_EQ(encoder_.read_inputs(file("price,region,code\n1,EU,k7\n"), noting()).id_name, "code");
}

TEST_F(Columns, ATargetThatIsOftenZeroIsEstimatedByItsMean) {
  const auto described = [&](int every) {
    return fit(table(
                   "x,y", 100,
                   [&](int i) { return concat(scattered(i), ',', i % every == 0 ? 0 : i + 0.5); }))
        .description;
  };
  EXPECT_TRUE(described(50).estimates_median);
  EXPECT_FALSE(described(3).estimates_median);
  const std::string times =
      table("x,y", 100, [](int i) { return concat(scattered(i), ',', 1714550400 + i); });
  EXPECT_THAT(message_of<ValueError>([&] { fit(times); }), HasSubstr("seven digits"));
}

TEST_F(Columns, ARowWithoutALabelIsATotalOnlyIfAllItsNumbersAreSums) {
  EXPECT_EQ(fit(file("shop,x,y\nn,1,1.5\nn,2,2.5\n,3,9.5\ns,1,1.5\n")).training.count(), 4);
}

TEST_F(Columns, AllProblemsAreListedAtOnce) {
  const std::string data = table("a,b,when,y", 60, [](int i) {
    if (i == 20) return std::string("1,2");
    return concat(i % 29 == 3 ? "1O" : concat(scattered(i)), i == 7 ? ",2 lb," : ",2,", 1 + i % 9,
                  "/2/2024,", i == 9 ? "4..5" : concat(i, ".5"));
  });
  EXPECT_THAT(
      message_of<FileError>([&] { fit(data, {.ignore = {"c"}}); }),
      AllOf(HasSubstr("6 problems"), HasSubstr("no column \"c\""), HasSubstr("row 22 ends"),
            HasSubstr("row 5, column 1"), HasSubstr("\"1O\" in row 34"), HasSubstr("\"2 lb\""),
            HasSubstr("the day or the month"), HasSubstr("\"4..5\"")));
}

TEST_F(Columns, SubtotalsAreNoSamplesWhereverTheyStand) {
  for (const char* text :
       {"shop,y\nn,1.5\nn,2.5\n,4\ns,1\ns,2\ns,7\n,10\n",
        "shop,y\nTotal n,4\nn,1.5\nn,2.5\nTotal s,10\ns,1\ns,2\ns,7\nGrand total,14\n",
        "day,y\n2024-01-01,1.5\n2024-01-02,2.5\nSubtotal,4\n2024-02-01,1\n2024-02-02,2\n2024-02-03,"
        "7\nSubtotal,10\n",
        "week,y\n1,1.5\n2,2.5\nSubtotal,4\n3,1\n4,2\n5,7\nSubtotal,10\n"}) {
    EXPECT_THAT(targets_of(fit(file(text)).training), ElementsAre(1.5, 2.5, 1, 2, 7)) << text;
    EXPECT_THAT(notes_, Not(HasSubstr("Subtotal")));
  }
}

TEST_F(Columns, CodesWithLeadingZerosAreLabelsAndClasses) {
  const std::vector<std::string> codes = {"1.1", "1.10", "01.1", "007"};
  fit(table("section,y", 40, [&](int i) { return codes[i % 4] + ',' + codes[i % 4]; }));
  EXPECT_THAT(notes_, HasSubstr("Categories: \"section\" (4)"));
  EXPECT_THAT(encoder_.classes(), ::testing::UnorderedElementsAreArray(codes));
}

}  // namespace
}  // namespace cornu::testing

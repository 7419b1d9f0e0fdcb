#include "cornu/data/csv.h"

#include "cornu/data/text.h"
#include "cornu/framework/error.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using namespace std::string_literals;
using ::testing::DoubleEq;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

CsvTable table_of(const std::string& text, const CsvOptions& options = {}) {
  return CsvTable::from_text("t.csv", text, options);
}

std::string in_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Csv, EveryWayOfSavingATableGivesTheSameValues) {
  const std::u16string wide = u"price\tregion\r\n1234.5\tRhône\r\n\tPfalz\r\n-2\tRhône\r\n";
  const std::string saved[] = {
      "price,region\n1234.5,Rhône\n,Pfalz\n-2,Rhône\n",
      "\ufeffPRICE , Region\r\n1234.5, Rhône \r\nNA,Pfalz\r\n-2.0,Rhône",
      "price,region\r1.2345e3,Rho\u0302ne\r#N/A,Pfalz\r\u22122,Rhône\r",
      "price;region\n1234,5;Rh\xf4ne\n-;Pfalz\n-2;Rh\xf4ne\n",
      "sep=;\nprice;region\n1.234,5;Rhône\nnull;Pfalz\n-2;Rhône\n",
      "price|region\n1\u00a0234,5|Rhône\n?|Pfalz\n-2|Rhône\n",
      "\"price\",\"region\"\n\"1,234.5\",\"Rhône\"\n\"\",\"Pfalz\"\n\"-2\",\"Rhône\"\n",
      "price,region,\n1234.5,Rhône,\n\n  \nnan,Pfalz,\n,,\n-2,Rhône,\n,,\n",
      "Wines of 2024\n\nprice,region\n1234.5,Rhône\n,Pfalz\n-2,Rhône\n",
      "Two words\nprice\tregion\n1234.5\tRhône\nNA\tPfalz\n-2\tRhône\n",
      "Wines, red and white;\n;\nprice;region\n1234,5;Rhône\n;Pfalz\n-2;Rhône\n",
      "Exported,today\nx,price,region\n1,1234.5,Rhône\n2,,Pfalz\n3,-2,Rhône\n",
      ",region,price\n0,Rhône,1234.5\n1,Pfalz,\n2,Rhône,-2\n",
      "price,region\n1234.5,Rhône\n,Pfalz\nprice,region\n-2,Rhône\n",
      in_utf16(u"\ufeff" + wide, false),
      in_utf16(u"\ufeff" + wide, true),
      in_utf16(wide, false),
      "  price  region\n 1234.5\tRhône \r\n     NA  \"Pfalz\"\n     -2  Rhône\n",
      "price region\n1234,5 Rhône\nNA Pfalz\n-2 Rhône\n",
  };
  for (const std::string& text : saved) {
    SCOPED_TRACE(text);
    const CsvTable table = table_of(text);
    EXPECT_EQ(table.kind(table.column("price")), ColumnKind::numbers);
    EXPECT_THAT(table.numbers(table.column("price")), ElementsAre(1234.5, IsNan(), -2));
    const Categories regions = table.categories(table.column("region"));
    EXPECT_THAT(regions.names, ElementsAre("Pfalz", "Rhône"));
    EXPECT_THAT(regions.ids, ElementsAre(1, 0, 1));
  }
}

TEST(Csv, WhatIsAmbiguousOrBrokenIsRefusedWithItsPlace) {
  const std::pair<std::string, std::string> cases[] = {
      {"a;b\n1.234;x\n", "row 2, column 1 (\"a\"): \"1.234\" could be 1.234 or 1234"},
      {"a\tb\n\n1,234\tx\n", "row 3, column 1 (\"a\"): \"1,234\" could be 1234 or 1.234"},
      {"a;b\n1,5;x\n2.5;y\n", "row 3, column 1 (\"a\"): \"2.5\" differs in its decimal mark"},
      {"a,b\n1,x\nabout 2,y\n3,z\n", "row 3, column 1 (\"a\"): expected a plain number"},
      {"a,b\n1 kg,x\n2 lb,y\n", "row 2, column 1 (\"a\"): expected a plain number"},
      {"a,b\n1,x\n2,5,y\n3,z\n", "row 3 has \"y\" in column 3"},
      {"a,b\n1,x\n3,z\n2", "row 4 ends with \"2\" in column 1"},
      {"a,b\n1,x\n2,\"y\n3,z\n", "row 3, column 2: a quote opens here and never closes"},
      {"a,b\n1,x\n2,\"y\"z\n", "row 3, column 2: \"z\" follows the quote"},
      {"a,b,a\n1,2,3\n", "columns 1 and 3 are both named \"a\""},
      {"7,3\n1,2\n", "row 1 could be the names of the columns or the first row"},
      {"a,b\n1,é\n2,\xe9\n", "line 3 is not in UTF-8"},
      {"PK\x03\x04 and so on", "cut off"},
      {"<!DOCTYPE html>\n<html>", "HTML page"},
      {"", "empty"},
      {" \n\n", "no table"},
  };
  for (const auto& [text, message] : cases) {
    const auto read = [&content = text] {
      const CsvTable table = table_of(content);
      table.numbers(table.column("a"));
    };
    EXPECT_THAT(message_of<FileError>(read), AllOf(HasSubstr("t.csv"), HasSubstr(message)));
  }
}

TEST(Csv, OptionsAndOtherColumnsSettleWhatIsOpen) {
  EXPECT_THAT(table_of("a;b\n1.234;x\n", {.decimal = ','}).numbers(0), ElementsAre(1234));
  EXPECT_THAT(table_of("a;b\n1.234;0,5\n").numbers(0), ElementsAre(1234));
  EXPECT_THAT(table_of("a;b\n1.234;0.5\n").numbers(0), ElementsAre(1.234));
  EXPECT_THAT(table_of("a,b\n1.234,x\n").numbers(0), ElementsAre(1.234));
  EXPECT_THAT(table_of("7,3\n1,2\n", {.header = false}).numbers(0), ElementsAre(7, 1));
  EXPECT_THAT(table_of("5.1,x\n4.9,y\n").names(), ElementsAre("1", "2"));
  EXPECT_THAT(table_of("0,1,2\n5,3,4\n").names(), ElementsAre("0", "1", "2"));
  EXPECT_THAT(table_of("a b\n1 2\n", {.delimiter = ' '}).names(), ElementsAre("a", "b"));
}

TEST(Csv, NumbersMayAllHaveOneUnit) {
  const CsvTable table = table_of("a,b,c\n12%,\"$1,000.50\",5 kg\n0,-$2,\n0.5%,$3,-1.5 kg\n");
  EXPECT_THAT(table.numbers(0), ElementsAre(12, 0, 0.5));
  EXPECT_THAT(table.numbers(1), ElementsAre(1000.5, -2, 3));
  EXPECT_THAT(table.numbers(2), ElementsAre(5, IsNan(), -1.5));
  EXPECT_THAT(table_of("a;b\n1.234,5 €;x\n").numbers(0), ElementsAre(1234.5));

  const CsvTable later = table_of("a,b,c\n0.12,7,5 lb\n");
  EXPECT_THAT(later.numbers(1, table.format(1)), ElementsAre(7));
  EXPECT_THAT(message_of<FileError>([&] { later.numbers(0, table.format(0)); }),
              HasSubstr("have no unit, but the earlier table's had \"%\""));
  EXPECT_THAT(message_of<FileError>([&] { later.numbers(2, table.format(2)); }),
              HasSubstr("have the unit \"lb\""));
}

TEST(Csv, DebitsAndClockTimesAreAmounts) {
  EXPECT_THAT(table_of("a;b\n$5;x\n($1,200.50);y\n").numbers(0), ElementsAre(5, -1200.5));
  std::string text = "at,x\n";
  for (int i = 10; i < 60; ++i) text += detail::concat("13:", i, ",1\n");
  const CsvTable table = table_of(text);
  EXPECT_EQ(table.numbers(0)[35], 13.75);
  EXPECT_THAT(table_of("at,x\n1:30:00,1\n").numbers(0, table.format(0)), ElementsAre(1.5));
}

TEST(Csv, LabelsWithDigitsAreTextAndMistakesAmongAmountsAreNot) {
  std::string text = "kind,account,ticket,children,weight,income\n";
  for (int i = 0; i < 100; ++i) {
    const std::string n = std::to_string(1000 + 37 * i);
    const std::string letters = {static_cast<char>('A' + i % 26), static_cast<char>('A' + i % 7)};
    text += (i % 2 == 0 ? "1Fam," : "2Story,") + n + '-' + letters + ',' +
            (i % 4 == 0 ? "PC " : "") + n +
            (i % 4 == 3 ? ",3+," : ',' + std::to_string(i % 4) + ',') + n +
            (i % 9 == 0 ? " g," : " kg,") + (i % 10 == 0 ? "unknown" : n) + '\n';
  }
  const CsvTable table = table_of(text);
  for (const int column : {0, 1, 2, 3}) EXPECT_EQ(table.kind(column), ColumnKind::text) << column;
  for (const int column : {4, 5}) EXPECT_EQ(table.kind(column), ColumnKind::numbers) << column;
}

TEST(Csv, DatesAreDays) {
  constexpr double kDay = 19753;  // 31 January 2024.
  for (const char* date :
       {"2024-01-31", "2024/1/31", "31.01.2024", "31/1/2024", "1/31/2024", "31 Jan 2024",
        "\"January 31, 2024\"", "2024-01-31T02:00:00+02:00", "1/31/2024 12:00 AM", "01/31/24",
        "31/01/24", "31.01.24", "31-Jan-24", "2024-01-30 19:00:00-0500", "2024-01-31T00:00:00.000Z",
        "2024-01-30 24:00", "30 JANUARY 2024 11:00 pm -01:00"}) {
    const CsvTable table = table_of("when,x\n"s + date + ",1\n");
    EXPECT_EQ(table.kind(0), ColumnKind::dates) << date;
    EXPECT_THAT(table.days(0), ElementsAre(DoubleEq(kDay))) << date;
  }
  EXPECT_THAT(table_of("when\n1/2/2024\n31/1/2024\n").days(0), ElementsAre(kDay + 1, kDay));
  EXPECT_THAT(message_of<FileError>([] { table_of("when\n1/2/2024\n").days(0); }),
              HasSubstr("the day or the month"));
}

TEST(Csv, MonthsAndShortYearsAreDatesButVersionsAndSeasonsAreNot) {
  constexpr double kJanuary = 19723;  // Its first day, in 2024.
  for (const char* month : {"2024-01", "01/2024", "Jan 2024", "Jan-24"}) {
    EXPECT_THAT(table_of("when,x\n"s + month + ",1\n").days(0), ElementsAre(kJanuary)) << month;
  }
  EXPECT_THAT(table_of("when\n24-01-01\n24-01-20\n").days(0), ElementsAre(kJanuary, kJanuary + 19));
  EXPECT_THAT(table_of("when\n01-01-24\n20-01-24\n").days(0), ElementsAre(kJanuary, kJanuary + 19));
  EXPECT_THAT(table_of("born\n12/31/55\n").days(0), ElementsAre(-5115));

  std::string labels = "version,season,time\n";
  for (int i = 1; i < 22; ++i)
    labels += detail::concat("1.", 1 + i % 9, ".10,", 2000 + i, '-', i < 9 ? "0" : "", i + 1,
                             ",18.00.00\n");
  for (const int column : {0, 1, 2}) EXPECT_EQ(table_of(labels).kind(column), ColumnKind::text);
}

TEST(Csv, ADateFormatIsGivenOrKeptFromAnEarlierTable) {
  constexpr double kFebruary = 19754;
  const std::string open = "when,x\n01/02/24,1\n";
  EXPECT_THAT(table_of(open, {.date_format = "%d/%m/%y"}).days(0), ElementsAre(kFebruary));
  EXPECT_THAT(table_of("when,x\n20240201,1\n", {.date_format = "%Y%m%d"}).days(0),
              ElementsAre(kFebruary));
  const ColumnFormat earlier = table_of("when,x\n31/01/24,1\n").format(0);
  EXPECT_EQ(earlier.date_format, "%d/%m/%y");
  EXPECT_THAT(table_of(open).days(0, earlier), ElementsAre(kFebruary));
  EXPECT_THAT(table_of(open + "01/13/24,1\n").days(0, earlier),
              ElementsAre(kFebruary - 30, kFebruary - 19));
}

TEST(Csv, LegacyEncodingsAreDetectedGivenOrKept) {
  std::string towns = "\x93\x73\x8e\x73,x\n";
  for (int i = 0; i < 9; ++i) towns += "\x93\x8c\x8b\x9e,1\n\x91\xe5\x8d\xe3,2\n";
  EXPECT_THAT(table_of(towns).names(), ElementsAre("都市", "x"));
  EXPECT_THAT(table_of(towns).notes(), ElementsAre(HasSubstr("SHIFT_JIS")));
  EXPECT_THAT(table_of("a\xf1o,ni\xf1o\n1,2\n").names(), ElementsAre("año", "niño"));
  EXPECT_THAT(table_of("day,Don\x92t know\nSun,1\n").names(), ElementsAre("day", "Don’t know"));
  EXPECT_THAT(table_of("città,perché\n1,2\n").names(), ElementsAre("città", "perché"));
  EXPECT_THAT(table_of("\xe4,x\n1,2\n", {.encoding = "CP1251"}).names(), ElementsAre("д", "x"));
  for (const char* text : {"\xe4,x\n1,2\n", "д,x\n1,2\n"}) {
    EXPECT_THAT(table_of(text, {.legacy_encoding = "CP1251"}).names(), ElementsAre("д", "x"));
  }
  EXPECT_THAT(message_of<ValueError>([] { table_of("a\n1\n", {.encoding = "Morse"}); }),
              HasSubstr("no encoding \"Morse\""));
}

TEST(Csv, AllBadRowsAreListed) {
  const std::string text = "a,b\n1,2\n3\n4,5\n6,7,8\n9,10\n";
  EXPECT_THAT(message_of<FileError>([&] { table_of(text); }),
              AllOf(HasSubstr("row 3 ends"), HasSubstr("row 5 has")));
  const CsvTable rest = table_of(text, {.skips_bad_rows = true});
  EXPECT_EQ(rest.bad_rows().size(), 2);
  EXPECT_THAT(rest.numbers(0), ElementsAre(1, 4, 9));
}

// fixtures/make_workbook.py wrote it.
TEST(Csv, AWorkbookGivesWhatItsCellsShow) {
  const std::string path = "fixtures/orders.xlsx";
  const CsvTable table = CsvTable::from_file(path);
  EXPECT_THAT(table.names(),
              ElementsAre("item", "price", "rebate", "ordered", "paid", "twice", "", ""));
  EXPECT_THAT(table.notes(), ::testing::Contains(HasSubstr("sheet \"Orders\"")));
  EXPECT_THAT(table.categories(0).names, ElementsAre("007", "Größe \"L\", red"));
  EXPECT_THAT(table.numbers(1), ElementsAre(1.234, IsNan()));
  EXPECT_THAT(table.numbers(2), ElementsAre(7, 12.5));
  EXPECT_THAT(table.days(3), ElementsAre(19753, 19754.25));
  EXPECT_THAT(table.categories(4).names, ElementsAre("FALSE", "TRUE"));
  EXPECT_THAT(table.numbers(5), ElementsAre(2.468, IsNan()));
  EXPECT_EQ(table.row_number(1), 6);

  EXPECT_THAT(CsvTable::from_file(path, {.sheet = "other"}).numbers(0), ElementsAre(42));
  EXPECT_THAT(message_of<FileError>([&] { CsvTable::from_file(path, {.sheet = "x"}); }),
              HasSubstr("The sheets are \"Empty\", \"Orders\", \"Other\""));
}

TEST(Csv, SpellingsOfOneLabelAreOne) {
  const Categories labels =
      table_of("x,y\nRed,1\nred ,1\nRed,1\nNA,1\n10,1\n2.0,1\n2,1\nA,1\na,1\nNone,1\n")
          .categories(0);
  EXPECT_THAT(labels.names, ElementsAre("2", "10", "A", "a", "None", "Red"));
  EXPECT_THAT(labels.ids, ElementsAre(5, 5, 5, -1, 1, 0, 0, 2, 3, 4));
  EXPECT_THAT(labels.notes, ElementsAre(HasSubstr("\"red\" and \"Red\"")));
}

TEST(Csv, CodesThatAreOneNumberStayApartUnlessAskedFor) {
  const CsvTable table = table_of("x,y\n1.10,a\n007,a\n1.1,a\n7,a\nNA,a\n");
  EXPECT_THAT(table.categories(0).names, ElementsAre("1.1", "1.10", "007", "7"));
  EXPECT_THAT(table.categories(0, {.by_value = true, .na_is_label = true}).names,
              ElementsAre("1.1", "7", "NA"));
}

TEST(Csv, EmptyRowsAreListedByTheRowThatFollows) {
  EXPECT_THAT(table_of("\nx,y\n,\n1,2\n\n\n3,4\n\n").empty_rows(), ElementsAre(0, 1, 1));
}

TEST(Csv, NoWrittenCellIsAFormula) {
  const std::pair<const char*, const char*> cases[] = {{"red", "red"},
                                                       {"-1.5", "-1.5"},
                                                       {"=1+1", "'=1+1"},
                                                       {" @SUM(A1)", " '@SUM(A1)"},
                                                       {"-2+3", "'-2+3"},
                                                       {"a-b", "a-b"},
                                                       {"a,\"b\"", "\"a,\"\"b\"\"\""},
                                                       {"a;=B1", "\"a;'=B1\""},
                                                       {"\t+1", "\"\t'+1\""}};
  for (const auto& [text, cell] : cases) EXPECT_EQ(csv_cell(text), cell);
}

TEST(Text, IsFoldedAndSplitIntoWords) {
  EXPECT_EQ(fold_text("  Ｓtraße \t E\u0301\u00a0"), "strasse é");
  EXPECT_THAT(split_words("Don't PANIC,\nZoë_2!"),
              ElementsAre("don", "'", "t", "panic", ",", "zoë_2", "!"));
  const TemporaryFolder folder;
  EXPECT_EQ(load_text(folder.write("a.txt", "\x80 \x93hi\x94 \x9f")), "€ “hi” Ÿ");
  EXPECT_EQ(load_text(folder.write("b.txt", in_utf16(u"\ufeff🍷", true))), "🍷");
}

}  // namespace
}  // namespace cornu::testing

#include "cornu/data/lookup_table.h"

#include "cornu/framework/function.h"
#include "support/files.h"

namespace cornu::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

LookupTable table_of(const std::string& text, const TextTableOptions& options = {}) {
  return LookupTable::from_text_file(TemporaryFolder().write("table.txt", text), options);
}

TEST(LookupTables, NumberLinesHoweverTheyEnd) {
  for (const char* text :
       {"to\n\"\nbe", "to\n\"\nbe\n\n", "\xEF\xBB\xBFto\r\n\"\r\nbe\r\n", "to\r\"\rbe"}) {
    const LookupTable table = table_of(text);
    EXPECT_EQ(table.size(), 3);
    EXPECT_THAT(table.lookup({"be", "or", "to", "\""}).to_vector<std::int64_t>(),
                ElementsAre(2, -1, 0, 1));
  }
}

TEST(LookupTables, FindIntegersEagerlyAndInAGraphFunction) {
  const LookupTable table = table_of("0.5,x,70\n -2 ,y,+3\n9,z,8\n", {.key_column = 2,
                                                                      .value_column = 0,
                                                                      .key_dtype = "int64",
                                                                      .value_dtype = "float32",
                                                                      .delimiter = ',',
                                                                      .size = 2,
                                                                      .default_value = 1.5});
  const Tensor keys = tensor({{3, 8}, {70, 71}});
  const Function compiled = function([&](const Tensor& wanted) { return table.lookup(wanted); });
  for (const Tensor& found : {table.lookup(keys), compiled(keys).tensor()}) {
    EXPECT_THAT(found.values<float>(), ElementsAre(-2, 1.5, 0.5, 1.5));
  }
  EXPECT_THROW(table.lookup(tensor({3.0})), TypeError);
  EXPECT_THROW(table.lookup_strings(keys), TypeError);
}

TEST(LookupTables, GiveStringsFromQuotedColumns) {
  const LookupTable words =
      table_of("1,\"a, \"\"b\"\"\"\n2,\"\n", {.key_column = TextTableOptions::line_number,
                                              .value_column = 1,
                                              .key_dtype = "int64",
                                              .value_dtype = "string",
                                              .delimiter = ',',
                                              .default_value = "?"});
  EXPECT_THAT(words.lookup_strings(tensor({1, 0, 5})), ElementsAre("\"", "a, \"b\"", "?"));
}

TEST(LookupTables, DropSpacesAndBlankRowsUnlessAskedNotTo) {
  const LookupTable table = table_of("a \t1\n\t\n\n b\t2", {.key_column = 0, .value_column = 1});
  EXPECT_THAT(table.lookup({"a", "b", "c"}).to_vector(), ElementsAre(1, 2, -1));
  EXPECT_THAT(table_of("a\n a\n ", {.keep_spaces = true}).lookup({" ", " a", "a"}).to_vector(),
              ElementsAre(2, 1, 0));
}

TEST(LookupTables, NameTheLineThatIsWrong) {
  const auto refusal = [](const std::string& text, std::optional<std::int64_t> size = {}) {
    return message_of<FileError>(
        [&] { table_of(text, {.key_column = 0, .value_column = 1, .size = size}); });
  };
  EXPECT_THAT(refusal("a\t1\nb\t1.5\n"), AllOf(HasSubstr("line 2"), HasSubstr("int64")));
  EXPECT_THAT(refusal("a\t1\nb;2\n"), AllOf(HasSubstr("line 2"), HasSubstr("delimiter")));
  EXPECT_THAT(message_of<FileError>([] { table_of("a\n \nb"); }), HasSubstr("line 2: it is empty"));
  EXPECT_THAT(refusal("a\t1\na\t2\n"), HasSubstr("another value in line 1"));
  EXPECT_THAT(refusal("a\t1\n", 3), HasSubstr("expected 3 lines"));
  EXPECT_THAT(refusal(std::string("a\0\t\0", 4)), HasSubstr("UTF-16"));
  EXPECT_THROW(table_of("a", {.value_dtype = "string"}), TypeError);
  EXPECT_THROW(table_of("a", {.default_value = "none"}), TypeError);
}

}  // namespace
}  // namespace cornu::testing

#include "lambdas/instructions.h"

namespace cornu::detail {
namespace {

std::vector<Opcode> joined(std::vector<Opcode> opcodes, const std::vector<Opcode>& more) {
  opcodes.insert(opcodes.end(), more.begin(), more.end());
  return opcodes;
}

}  // namespace

// The numbers are those of each Python's `dis.opmap`.
const std::vector<InstructionSet>& instruction_sets() {
  static const std::vector<InstructionSet> kSets = [] {
    using enum Action;
    using enum CodeLayout;
    const std::vector<Opcode> until312 = {
        {9, nothing},      {11, negate},      {83, finish},      {100, load_constant},
        {103, build_list}, {124, load_local}, {125, store_local}};
    // Each operator has a second opcode, for assignments such as `x /= 2`.
    const std::vector<Opcode> until310 = joined(until312, {{19, binary, "**"},
                                                           {67, binary, "**"},
                                                           {20, binary, "*"},
                                                           {57, binary, "*"},
                                                           {22, binary, "%"},
                                                           {59, binary, "%"},
                                                           {23, binary, "+"},
                                                           {55, binary, "+"},
                                                           {24, binary, "-"},
                                                           {56, binary, "-"},
                                                           {26, binary, "//"},
                                                           {28, binary, "//"},
                                                           {27, binary, "/"},
                                                           {29, binary, "/"},
                                                           {25, binary, "[]"},
                                                           {136, load_from_closure}});
    const std::vector<Opcode> in311and312 = joined(until312, {{122, numbered_binary, "", 1},
                                                              {137, load_from_closure},
                                                              {149, copy_closure},
                                                              {151, resume},
                                                              {162, extend_list}});
    const std::vector<Opcode> in313 = {{5, binary, "[]", 1},
                                       {30, nothing},
                                       {36, finish},
                                       {42, negate},
                                       {45, numbered_binary, "", 1},
                                       {47, build_list},
                                       {62, copy_closure},
                                       {81, extend_list},
                                       {83, load_constant},
                                       {84, load_from_closure},
                                       {85, load_local},
                                       {88, load_two_locals},
                                       {110, store_local},
                                       {111, store_and_load},
                                       {149, resume}};
    const std::vector<Opcode> in314 = {{27, nothing},
                                       {35, finish},
                                       {41, negate},
                                       {44, numbered_binary, "", 5},
                                       {46, build_list},
                                       {60, copy_closure},
                                       {79, extend_list},
                                       {82, load_constant},
                                       {83, load_from_closure},
                                       {84, load_local},
                                       {86, load_local},
                                       {87, load_two_locals},
                                       {89, load_two_locals},
                                       {94, load_integer},
                                       {112, store_local},
                                       {113, store_and_load},
                                       {128, resume}};
    return std::vector<InstructionSet>{
        {python27, false, joined(until310, {{21, binary, "div"}, {58, binary, "div"}})},
        {python30, false, until310},
        {python30, true, until310},
        {python38, true, joined(until310, {{162, extend_list}})},
        {python311, true, joined(in311and312, {{25, binary, "[]", 4}})},
        {python311, true, joined(in311and312, {{25, binary, "[]", 1}})},
        {python311, true, in313},
        {python311, true, in314}};
  }();
  return kSets;
}

std::string_view numbered_operator(std::size_t number) {
  // They come twice, the second time for assignments. Python 3.14 appends the subscript.
  constexpr std::string_view kSymbols[] = {"+", "",   "//", "",  "",  "*", "%",
                                           "",  "**", "",   "-", "/", ""};
  constexpr std::size_t kCount = std::size(kSymbols);
  if (number == 2 * kCount) return "[]";
  return number < 2 * kCount ? kSymbols[number % kCount] : "";
}

}  // namespace cornu::detail

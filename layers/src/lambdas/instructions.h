#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "lambdas/marshal.h"

namespace cornu::detail {

/// What an instruction of Python's stack machine does. None of these jumps or calls.
enum class Action : std::uint8_t {
  nothing,
  resume,        ///< Starts the code since Python 3.11.
  copy_closure,  ///< Comes before that if there is a closure.
  load_constant,
  load_integer,
  load_local,
  load_two_locals,
  load_from_closure,
  store_local,
  store_and_load,
  build_list,
  extend_list,
  negate,
  binary,           ///< By the opcode's `symbol`.
  numbered_binary,  ///< By `numbered_operator` of the instruction's argument.
  finish,
};

/// One of the instructions that cornu reads.
struct Opcode {
  int number;
  Action action;
  std::string_view symbol = {};  ///< An operator, "[]", or "div" for Python 2's division.
  int cache_size = 0;            ///< How many words of zeros follow it.
};

/// The instructions that cornu reads of some releases of Python.
struct InstructionSet {
  CodeLayout layout;
  bool is_wordcode;  ///< Whether each has two bytes, as since 3.6. Before, it had one or three.
  std::vector<Opcode> opcodes;
};

/// Those of Python 2.7 to 3.14.
const std::vector<InstructionSet>& instruction_sets();

/// The symbol for an argument of `BINARY_OP`; empty if cornu does not read that operator.
std::string_view numbered_operator(std::size_t number);

}  // namespace cornu::detail

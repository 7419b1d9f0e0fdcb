# cmake -DCOMPILER=<path> -DSOURCE=<file> -DINCLUDES=<folders> -P check.cmake
#
# Fails unless the source gives one short error, with the text that its first line names.

set(most_lines 20)
file(STRINGS ${SOURCE} expected LIMIT_COUNT 1)
string(REPLACE "// error: " "" expected "${expected}")

list(FILTER INCLUDES INCLUDE REGEX .)
list(TRANSFORM INCLUDES PREPEND -I)
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C
                        ${COMPILER} -std=c++20 -fsyntax-only ${INCLUDES} ${SOURCE}
                ERROR_VARIABLE output)

string(REGEX MATCHALL ": error: " errors "${output}")
string(REGEX MATCHALL "\n" lines "${output}")
list(LENGTH errors error_count)
list(LENGTH lines line_count)
string(FIND "${output}" "${expected}" position)
if(NOT error_count EQUAL 1 OR line_count GREATER most_lines OR position EQUAL -1)
  message(FATAL_ERROR "Expected one error of at most ${most_lines} lines with \"${expected}\", "
                      "but got ${error_count} in ${line_count} lines:\n${output}")
endif()

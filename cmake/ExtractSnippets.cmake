# cmake -DPAGES=<markdown files> -DOUTPUT=<source file> -P ExtractSnippets.cmake
#
# Gathers the ```cpp blocks of the pages into one source file, with a namespace for each page.
# A page's blocks are statements of one function, and each sees the names of those before it.
# Two comments, which readers do not see, can stand on the line before a block:
#
#   <!-- given: Tensor x, y; -->   declares what the block takes for granted
#   <!-- file scope -->            puts the block outside the function, as is one that has a main

cmake_minimum_required(VERSION 3.25)

set(includes "#include <cornu/cornu.h>\n#include <iostream>\n#include <thread>\n")
set(code "")
foreach(page IN LISTS PAGES)
  file(READ ${page} rest)
  set(line 1)
  set(declarations "")
  set(statements "")
  set(closing "")
  while(TRUE)
    string(FIND "${rest}" "```cpp\n" start)
    if(start EQUAL -1)
      break()
    endif()
    math(EXPR start "${start} + 7")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} block)
    string(REGEX MATCHALL "\n" line_ends "${before}")
    list(LENGTH line_ends count)
    math(EXPR line "${line} + ${count}")

    string(REGEX MATCHALL "#include [^\n]*" directives "${block}")
    list(JOIN directives "\n" directives)
    string(APPEND includes "${directives}\n")
    string(REGEX REPLACE "#include [^\n]*" "" block "${block}")
    set(block "#line ${line} \"${page}\"\n${block}")

    if(before MATCHES "<!-- given: ([^\n]*) -->[ \n]*```cpp\n$")
      set(block "${CMAKE_MATCH_1}\n${block}")
    endif()
    if(before MATCHES "<!-- file scope -->[ \n]*```cpp\n$" OR block MATCHES "int main\\(")
      string(REPLACE "int main(" "void main_${line}(" block "${block}")
      string(APPEND declarations "${block}")
    else()
      string(APPEND statements "{\n${block}")
      string(APPEND closing "}")
    endif()
  endwhile()
  cmake_path(GET page STEM name)
  string(MAKE_C_IDENTIFIER "page_${name}" name)
  string(APPEND code "namespace ${name} {\nusing namespace cornu;\n${declarations}"
                     "void snippets() {\n${statements}${closing}}\n}\n")
endforeach()
file(WRITE ${OUTPUT} "${includes}${code}")

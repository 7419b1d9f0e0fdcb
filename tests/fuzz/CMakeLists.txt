add_subdirectory(properties)

# scripts/fuzz builds the fuzzers. Compiling their sources always keeps them from going stale, and
# lets the linters see them.
file(GLOB fuzz_targets CONFIGURE_DEPENDS *.cpp)
add_library(fuzz_targets OBJECT ${fuzz_targets})
cornu_set_warnings(fuzz_targets)
target_compile_options(fuzz_targets PRIVATE -O0)
target_link_libraries(fuzz_targets PRIVATE cornu::cornu cornu::io)
if(NOT CORNU_BUILD_FUZZERS)
  return()
endif()

# Each fuzzer compiles only its parser with Clang and the sanitizers, and takes all else from the
# ordinary libraries. So it builds in a minute, beside a build by any compiler.

find_program(CORNU_FUZZ_COMPILER NAMES clang++-19 clang++ REQUIRED)
set(flags -std=c++20 -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
          -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
          -fsanitize=fuzzer,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)

get_property(modules GLOBAL PROPERTY CORNU_MODULES)
list(TRANSFORM modules REPLACE "(.+)" "$<TARGET_FILE:\\1>" OUTPUT_VARIABLE libraries)

# Sets `object` to what `source`, a path from the project's root, compiles to.
function(cornu_sanitized_object source)
  string(MAKE_C_IDENTIFIER ${source} name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set(object ${object} PARENT_SCOPE)
  get_property(is_known SOURCE ${object} PROPERTY GENERATED)
  if(is_known)
    return()
  endif()
  string(REGEX REPLACE "^tests/.*" models module ${source})
  string(REGEX REPLACE "/.*" "" module ${module})
  add_custom_command(OUTPUT ${object}
    COMMAND ${CORNU_FUZZ_COMPILER} ${flags} -MD -MF ${object}.d -o ${object}
            "-I$<JOIN:$<TARGET_PROPERTY:cornu_${module},INCLUDE_DIRECTORIES>,;-I>"
            -c ${PROJECT_SOURCE_DIR}/${source}
    DEPFILE ${object}.d COMMAND_EXPAND_LISTS VERBATIM)
endfunction()

# cornu_add_fuzzer(<name> <glob of the sources to instrument>...)
function(cornu_add_fuzzer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS ${name}.cpp ${ARGN})
  foreach(source IN LISTS sources)
    cornu_sanitized_object(${source})
    list(APPEND objects ${object})
  endforeach()
  # A library's unity object may define the instrumented functions again. The first ones win.
  add_custom_command(OUTPUT ${name}_fuzzer
    COMMAND ${CORNU_FUZZ_COMPILER} ${flags} -o ${name}_fuzzer ${objects} -Wl,--allow-multiple-definition
            -Wl,--start-group ${libraries} -Wl,--end-group ${cornu_linked_libraries}
    DEPENDS ${objects} ${modules} VERBATIM)
  set(fuzzers ${fuzzers} ${name}_fuzzer PARENT_SCOPE)
endfunction()

set(arrays data/src/arrays/stored_array.cpp io/src/elements.cpp io/src/sniff.cpp)
cornu_add_fuzzer(csv data/src/csv/*.cpp data/src/text/text.cpp data/src/text/decoding.cpp)
cornu_add_fuzzer(numpy data/src/arrays/numpy.cpp data/src/arrays/npy_header.cpp
                 data/src/arrays/array_file.cpp ${arrays})
cornu_add_fuzzer(idx data/src/arrays/idx.cpp io/src/gzip.cpp ${arrays})
cornu_add_fuzzer(wav data/src/audio/audio.cpp)
cornu_add_fuzzer(config framework/src/config/*.cpp layers/src/serialization/graph_reading.cpp
                 layers/src/serialization/layer_*.cpp layers/src/serialization/problems.cpp
                 saving/src/keras/dialects/*.cpp saving/src/keras/formats/read.cpp)
cornu_add_fuzzer(lambda layers/src/lambdas/*.cpp)
set(hdf5 io/src/hdf5/*.cpp io/src/elements.cpp io/src/sniff.cpp)
cornu_add_fuzzer(hdf5 ${hdf5})
cornu_add_fuzzer(zip io/src/zip/reader.cpp io/src/zip/source.cpp io/src/sniff.cpp)
cornu_add_fuzzer(model ${hdf5} io/src/zip/reader.cpp saving/src/keras/formats/read.cpp
                 saving/src/keras/formats/hdf5_arrays.cpp)
cornu_add_fuzzer(programs layers/src/programs/*.cpp layers/src/keras_ops/arguments.cpp
                 saving/src/keras/formats/programs.cpp)
add_custom_target(fuzzers DEPENDS ${fuzzers})

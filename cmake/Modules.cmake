# Applies the project's language level and warnings to a target.
function(cornu_set_warnings target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${CORNU_WERROR}>:-Werror>)
  # libstdc++ 12 calls a function that it has itself deprecated, in std::stable_sort.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# cornu_add_module(<name> [HOT] [PRIVATE_API] [USES <module>...] [HIDES <module or library>...])
#
# Makes the library cornu::<name> from the current folder's src/ and include/. USES names the
# modules that its headers include, HIDES what only its sources need. A module sees no other
# module's headers, which is what enforces the layering.
#
# Only HOT modules run while a compiled step replays. The others describe steps, so they are
# optimized for size and build time. Headers of a PRIVATE_API module, and those in an internal/
# folder, are not installed.
function(cornu_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "HOT;PRIVATE_API" "" "USES;HIDES")
  set(target cornu_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  add_library(${target} ${sources})
  add_library(cornu::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} SOVERSION "${PROJECT_VERSION}")
  set_property(GLOBAL APPEND PROPERTY CORNU_MODULES ${target})
  cornu_set_warnings(${target})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:$<IF:$<BOOL:${module_HOT}>,-O2,-O1>>)
  target_include_directories(${target}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src)
  target_link_libraries(${target} PUBLIC ${module_USES} PRIVATE ${module_HIDES})

  install(TARGETS ${target} EXPORT cornu-targets)
  if(NOT module_PRIVATE_API)
    install(DIRECTORY include/ TYPE INCLUDE PATTERN internal EXCLUDE)
  endif()
endfunction()

# cornu_add_plugin(<name> <source>...)
#
# Makes libcornu_<name>.so, which is loaded on demand and links none of cornu's libraries.
function(cornu_add_plugin name)
  set(target cornu_${name})
  add_library(${target} MODULE ${ARGN})
  cornu_set_warnings(${target})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  # A sanitizer's symbols come from the program.
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

# Applies the project's language level and warnings to a target.
function(cornu_set_warnings target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${CORNU_WERROR}>:-Werror>)
  # libstdc++ 12 calls a function that it has itself deprecated, in std::stable_sort.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endfunction()

# Compiles the sources that `target` has in each folder as one, so that their headers are parsed and
# their templates instantiated once. File-local names must therefore be unique within a folder.
function(cornu_use_unity_build target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${CORNU_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${cornu_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Only hot code runs while a compiled step replays. The rest describes steps, so it is optimized for
# size and build time.
function(cornu_set_options target is_hot)
  cornu_set_warnings(${target})
  cornu_use_unity_build(${target})
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:$<IF:$<BOOL:${is_hot}>,-O2,-O1>>)
endfunction()

# cornu_add_module(<name> [HOT] [PRIVATE_API] [EXCEPT <regex>] [USES <module>...]
#                  [HIDES <module or library>...])
#
# Makes the library cornu::<name> from the current folder's src/ and include/. USES names the
# modules that its headers include, HIDES what only its sources need. A module sees no other
# module's headers, which is what enforces the layering.
#
# Headers of a PRIVATE_API module, and those in an internal/ folder, are not installed. Sources that
# match EXCEPT are left to the caller.
function(cornu_add_module name)
  cmake_parse_arguments(PARSE_ARGV 1 module "HOT;PRIVATE_API" "EXCEPT" "USES;HIDES")
  set(target cornu_${name})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
  if(module_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${module_EXCEPT})
  endif()
  add_library(${target} ${sources})
  add_library(cornu::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} SOVERSION "${PROJECT_VERSION}")
  set_property(GLOBAL APPEND PROPERTY CORNU_MODULES ${target})
  cornu_set_options(${target} ${module_HOT})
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

# cornu_add_framework_part(<name> [HOT] <glob>...)
#
# Makes the object library cornu_<name>, which sees the framework's private headers and is linked
# into it. So a back end needs no static constructor: the framework calls its factory by name.
function(cornu_add_framework_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "HOT" "" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${part_UNPARSED_ARGUMENTS})
  add_library(cornu_${name} OBJECT ${sources})
  cornu_set_options(cornu_${name} ${part_HOT})
  target_include_directories(cornu_${name} PRIVATE ${cornu_SOURCE_DIR}/framework/include
                                                   ${cornu_SOURCE_DIR}/framework/src)
  target_link_libraries(cornu_${name} PRIVATE cornu::base)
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

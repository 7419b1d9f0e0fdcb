# Finds what a program that links cornu must link too. cornu's own build and the installed
# find_package(cornu) both include this. It lists what it cannot find, by Debian's package names,
# in cornu_missing_packages.

set(cornu_missing_packages "")

macro(cornu_find_package name debian_package)
  find_package(${name} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    list(APPEND cornu_missing_packages ${debian_package})
  endif()
endmacro()

# Sets CORNU_<name>_INCLUDE_DIR and CORNU_<name>_LIBRARY. For libraries whose own CMake support is
# unusable: Debian's libzip config fails without its tools, and FindHDF5 needs a C compiler.
macro(cornu_find_library name header library debian_package)
  find_path(CORNU_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
  find_library(CORNU_${name}_LIBRARY ${library} PATH_SUFFIXES ${ARGN})
  if(NOT CORNU_${name}_INCLUDE_DIR OR NOT CORNU_${name}_LIBRARY)
    list(APPEND cornu_missing_packages ${debian_package})
  endif()
endmacro()

cornu_find_package(Threads libc6-dev)
cornu_find_package(ZLIB zlib1g-dev)
cornu_find_package(hwy libhwy-dev)
cornu_find_library(HDF5 hdf5.h hdf5 libhdf5-dev hdf5/serial)
cornu_find_library(ZIP zip.h zip libzip-dev)
cornu_find_library(DEFLATE libdeflate.h deflate libdeflate-dev)
cornu_find_library(PNG png.h png libpng-dev)
cornu_find_library(JPEG jpeglib.h jpeg libjpeg-dev)
cornu_find_library(EXIF libexif/exif-data.h exif libexif-dev)
cornu_find_library(SNDFILE sndfile.h sndfile libsndfile1-dev)
cornu_find_library(UTF8PROC utf8proc.h utf8proc libutf8proc-dev)
cornu_find_library(UCHARDET uchardet/uchardet.h uchardet libuchardet-dev)
cornu_find_library(PUGIXML pugixml.hpp pugixml libpugixml-dev)
cornu_find_library(PCRE2 pcre2.h pcre2-8 libpcre2-dev)
# Optional, since conda has none.
find_library(CORNU_FARMHASH_LIBRARY farmhash)
set(cornu_farmhash "")
if(CORNU_FARMHASH_LIBRARY)
  set(cornu_farmhash ${CORNU_FARMHASH_LIBRARY})
endif()

# The same once more, for pkg-config and for the .deb.
set(cornu_linked_libraries ${CORNU_HDF5_LIBRARY} ${CORNU_ZIP_LIBRARY} ${CORNU_PNG_LIBRARY}
    ${CORNU_JPEG_LIBRARY} ${CORNU_EXIF_LIBRARY} ${CORNU_UTF8PROC_LIBRARY} ${CORNU_DEFLATE_LIBRARY}
    ${CORNU_PCRE2_LIBRARY} ${CORNU_UCHARDET_LIBRARY} ${CORNU_PUGIXML_LIBRARY} ${CORNU_SNDFILE_LIBRARY}
    ${cornu_farmhash} ${ZLIB_LIBRARIES} -lhwy)
set(cornu_linked_packages libhdf5-dev libzip-dev libpng-dev libjpeg-dev libexif-dev libutf8proc-dev
    zlib1g-dev libdeflate-dev libpcre2-dev libuchardet-dev libpugixml-dev libsndfile1-dev
    libfarmhash-dev libhwy-dev)

if(NOT cornu_missing_packages AND NOT TARGET cornu::hdf5)
  foreach(cornu_name ZIP DEFLATE PNG JPEG EXIF SNDFILE UTF8PROC UCHARDET PUGIXML PCRE2)
    string(TOLOWER cornu::lib${cornu_name} cornu_target)
    add_library(${cornu_target} INTERFACE IMPORTED)
    target_include_directories(${cornu_target} INTERFACE ${CORNU_${cornu_name}_INCLUDE_DIR})
    target_link_libraries(${cornu_target} INTERFACE ${CORNU_${cornu_name}_LIBRARY})
  endforeach()
  add_library(cornu::libfarmhash INTERFACE IMPORTED)
  target_link_libraries(cornu::libfarmhash INTERFACE ${cornu_farmhash})

  # A program names the archives to link instead in its property CORNU_STATIC_HDF5.
  set(cornu_static_hdf5 "$<TARGET_PROPERTY:CORNU_STATIC_HDF5>")
  add_library(cornu::hdf5 INTERFACE IMPORTED)
  target_include_directories(cornu::hdf5 INTERFACE ${CORNU_HDF5_INCLUDE_DIR})
  target_link_libraries(cornu::hdf5 INTERFACE
    "$<IF:$<BOOL:${cornu_static_hdf5}>,${cornu_static_hdf5},${CORNU_HDF5_LIBRARY}>")
endif()

# Makes a program start sooner by linking libhdf5 statically, where the system has an archive that
# links. Debian's shared one loads curl and some 30 other libraries, which takes 8 ms. This is not
# the default, because that archive cannot go into a shared library, and because a host that uses
# HDF5 itself must share our copy.
function(cornu_link_hdf5_statically program)
  cmake_path(REPLACE_EXTENSION CORNU_HDF5_LIBRARY a OUTPUT_VARIABLE archive)
  if(NOT EXISTS ${archive})
    return()
  endif()
  set(libraries ${archive})
  find_library(CORNU_SZIP_LIBRARY sz)
  if(CORNU_SZIP_LIBRARY)
    list(APPEND libraries ${CORNU_SZIP_LIBRARY})
  endif()
  list(APPEND libraries ${ZLIB_LIBRARIES} ${CMAKE_DL_LIBS} m)

  include(CheckCXXSymbolExists)
  set(CMAKE_REQUIRED_INCLUDES ${CORNU_HDF5_INCLUDE_DIR})
  set(CMAKE_REQUIRED_LIBRARIES ${libraries})
  check_cxx_symbol_exists(H5Fopen hdf5.h CORNU_STATIC_HDF5_LINKS)
  if(CORNU_STATIC_HDF5_LINKS)
    set_target_properties(${program} PROPERTIES CORNU_STATIC_HDF5 "${libraries}")
  endif()
endfunction()

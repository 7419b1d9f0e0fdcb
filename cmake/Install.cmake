# The target cornu::cornu, and the package that gives it to find_package(cornu).

add_library(cornu_all INTERFACE)
add_library(cornu::cornu ALIAS cornu_all)
set_target_properties(cornu_all PROPERTIES EXPORT_NAME cornu)
target_link_libraries(cornu_all INTERFACE cornu::features)
install(TARGETS cornu_all EXPORT cornu-targets)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(cornu-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cornu)
install(EXPORT cornu-targets NAMESPACE cornu:: DESTINATION ${package_folder})
install(FILES cmake/cornu-config.cmake cmake/LinkedLibraries.cmake
              ${PROJECT_BINARY_DIR}/cornu-config-version.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)

# The same for pkg-config. A module comes before those that it uses, as a static link needs.
get_property(modules GLOBAL PROPERTY CORNU_MODULES)
list(REVERSE modules)
list(TRANSFORM modules PREPEND -l)
if(NOT BUILD_SHARED_LIBS)
  list(APPEND modules ${cornu_linked_libraries} -pthread -l${CMAKE_DL_LIBS})
endif()
list(JOIN modules " " libraries)
file(RELATIVE_PATH to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/cornu.pc.in cornu.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cornu.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The cornu project")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  list(JOIN cornu_linked_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  include(CPack)
endif()

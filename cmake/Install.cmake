# The target cornu::cornu, and the package that gives it to find_package(cornu).

add_library(cornu_all INTERFACE)
add_library(cornu::cornu ALIAS cornu_all)
set_target_properties(cornu_all PROPERTIES EXPORT_NAME cornu)
target_link_libraries(cornu_all INTERFACE cornu::models)
install(TARGETS cornu_all EXPORT cornu-targets)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(cornu-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cornu)
install(EXPORT cornu-targets NAMESPACE cornu:: DESTINATION ${package_folder})
install(FILES cmake/cornu-config.cmake cmake/LinkedLibraries.cmake
              ${PROJECT_BINARY_DIR}/cornu-config-version.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)

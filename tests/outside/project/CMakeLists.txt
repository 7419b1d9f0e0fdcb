# A user's project, which scripts/check-packaging builds outside the checkout.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

if(CORNU_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(cornu GIT_REPOSITORY ${CORNU_GIT_URL} GIT_TAG ${CORNU_GIT_TAG})
  FetchContent_MakeAvailable(cornu)
else()
  find_package(cornu 0.1 REQUIRED)
endif()

add_executable(outside main.cpp)
target_link_libraries(outside PRIVATE cornu::cornu)

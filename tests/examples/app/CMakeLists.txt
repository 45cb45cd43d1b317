# An embedder's project. It uses an installed vecstore, or the source tree that VECSTORE_SOURCE names.
cmake_minimum_required(VERSION 3.25)
project(app C CXX)

if(VECSTORE_SOURCE)
  add_subdirectory(${VECSTORE_SOURCE} vecstore)
else()
  find_package(vecstore 1 REQUIRED)
endif()

foreach(source search.c rerank.c search.cpp executor.cpp)
  string(REPLACE . _ name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE vecstore::vecstore)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 20)  # for vecstore.hpp alone
endforeach()

find_package(Boost CONFIG REQUIRED)
add_executable(event_loop EXCLUDE_FROM_ALL event_loop.cpp)
target_link_libraries(event_loop PRIVATE vecstore::vecstore Boost::headers)
set_target_properties(event_loop PROPERTIES CXX_STANDARD 20)

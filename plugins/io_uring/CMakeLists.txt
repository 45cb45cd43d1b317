cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(vecstore_io_uring LANGUAGES CXX)
endif()
include(../common/Plugin.cmake)

vecstore_add_plugin(io_uring SOURCES io_uring.cpp registered_arena.cpp ring.cpp ring_pool.cpp
  LIBRARY uring HEADER liburing.h SYMBOL io_uring_get_events PACKAGE "liburing-dev 2.3 or later")

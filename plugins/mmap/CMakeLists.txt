cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(vecstore_mmap LANGUAGES CXX)
endif()
include(../common/Plugin.cmake)

vecstore_add_plugin(mmap SOURCES mmap.cpp residency.cpp)

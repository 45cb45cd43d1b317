cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(vecstore_libaio LANGUAGES CXX)
endif()
include(../common/Plugin.cmake)

vecstore_add_plugin(libaio SOURCES libaio.cpp
  LIBRARY aio HEADER libaio.h SYMBOL io_getevents PACKAGE libaio-dev)

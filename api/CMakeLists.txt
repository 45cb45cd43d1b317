add_library(vecstore_api INTERFACE)
target_include_directories(vecstore_api INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)

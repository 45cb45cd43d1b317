# The headers alone, which is all that a backend builds against.
add_library(vecstore_api INTERFACE)
add_library(vecstore::headers ALIAS vecstore_api)
set_target_properties(vecstore_api PROPERTIES EXPORT_NAME headers)
target_include_directories(vecstore_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

vecstore_find_library(seccomp seccomp.h libseccomp-dev)

# What the tests of backends, the store and conformance share.
add_library(test_guest STATIC ../support/guest.cpp ../support/sample_file.cpp)
target_link_libraries(test_guest PUBLIC test_support vecstore vecstore_base)
target_precompile_headers(test_guest REUSE_FROM test_support)
foreach(name io_uring libaio pread mmap)
  if(TARGET vecstore_plugin_${name})
    add_dependencies(test_guest vecstore_plugin_${name})
  endif()
endforeach()

add_library(vecstore_scripted MODULE scripted_plugin.c)
target_link_libraries(vecstore_scripted PRIVATE vecstore_api)
set_target_properties(vecstore_scripted PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
configure_file(scripted.toml scripted.toml COPYONLY)

vecstore_add_test(backend_test
  SOURCES device_model_test.cpp fallback_test.cpp scripted_test.cpp selection_test.cpp
  LIBRARIES test_guest vecstore_backend vecstore::seccomp
  DEPENDS vecstore_scripted)

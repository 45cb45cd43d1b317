# This needs neither Java nor Rust. scripts/test-java and scripts/test-rust run the bindings.
if(NOT VECSTORE_SANITIZE)
  find_package(Python3 REQUIRED)
  add_test(NAME Bindings.DeclarationsMatchTheHeader
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_declarations.py)
  set_tests_properties(Bindings.DeclarationsMatchTheHeader PROPERTIES
                       ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()

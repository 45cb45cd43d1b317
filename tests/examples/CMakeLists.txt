set(flags "-Wall -Wextra -Werror")
if(VECSTORE_SANITIZE)
  string(APPEND flags " -fsanitize=${VECSTORE_SANITIZE}")
endif()
set(environment CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} CFLAGS=${flags} CXXFLAGS=${flags})

find_package(Boost CONFIG REQUIRED)

# The tests build these as an embedder would. This tells the linters how to compile them.
add_library(example_sources OBJECT EXCLUDE_FROM_ALL
  app/event_loop.cpp app/executor.cpp app/rerank.c app/search.c app/search.cpp app/server.cpp)
target_link_libraries(example_sources PRIVATE vecstore_api Boost::headers)
set_target_properties(example_sources PROPERTIES UNITY_BUILD OFF)

function(add_embedding_test step)
  add_test(NAME Embedding.${step} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/embed ${step}
                                          ${CMAKE_CURRENT_BINARY_DIR}/work ${PROJECT_BINARY_DIR})
  set_tests_properties(Embedding.${step} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300 ${ARGN})
endfunction()

add_embedding_test(install FIXTURES_SETUP moved_tree)
add_embedding_test(headers FIXTURES_REQUIRED moved_tree)
add_embedding_test(find_package FIXTURES_REQUIRED moved_tree)
add_embedding_test(pkg_config FIXTURES_REQUIRED moved_tree)
if(TARGET vecstore_cli)
  add_embedding_test(command FIXTURES_REQUIRED moved_tree)
endif()
if(NOT VECSTORE_SANITIZE)  # they are slow to compile, and a sanitizer would learn nothing new
  add_embedding_test(event_loop FIXTURES_REQUIRED moved_tree)
  add_embedding_test(subdirectory)
endif()

find_package(Python3 REQUIRED)
add_test(NAME Manual.CodeIsExcerpted
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/excerpts.py)

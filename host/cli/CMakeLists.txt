# The command reaches the library through its public API. It links base and layout for parsing only.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

vecstore_add_part(cli_frame
  frame/arguments.cpp
  frame/console.cpp
  frame/interrupt.cpp
  frame/json.cpp
  frame/table.cpp
)
target_link_libraries(vecstore_cli_frame PUBLIC vecstore_base PRIVATE nlohmann_json::nlohmann_json)

add_executable(vecstore_cli
  main.cpp
  frame/command.cpp
  frame/parser.cpp
)
set_target_properties(vecstore_cli PROPERTIES OUTPUT_NAME vecstore)
target_link_libraries(vecstore_cli PRIVATE vecstore vecstore_cli_frame CLI11::CLI11)
# It runs once, and optimising it would double the time that it takes to compile.
set_source_files_properties(frame/parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
# The library does not define all of its interface yet.
target_link_options(vecstore_cli PRIVATE LINKER:--warn-unresolved-symbols)
add_subdirectory(check_plugin)

# The command reaches the library through its public API. It links base and layout for parsing only.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

vecstore_add_part(cli_frame
  frame/arguments.cpp
  frame/child.cpp
  frame/console.cpp
  frame/interrupt.cpp
  frame/json.cpp
  frame/output_file.cpp
  frame/table.cpp
)
target_link_libraries(vecstore_cli_frame PUBLIC vecstore_layout PRIVATE nlohmann_json::nlohmann_json)

find_package(ZLIB REQUIRED)
vecstore_add_part(cli_input
  input/binary_rows.cpp
  input/byte_stream.cpp
  input/column_names.cpp
  input/id_reader.cpp
  input/json_rows.cpp
  input/line_reader.cpp
  input/record.cpp
  input/table_plan.cpp
  input/table_rows.cpp
  input/table_sample.cpp
  input/text_numbers.cpp
  input/vector_reader.cpp
)
target_link_libraries(vecstore_cli_input PUBLIC vecstore_cli_frame vecstore_layout PRIVATE ZLIB::ZLIB)
target_compile_definitions(vecstore_cli_input PRIVATE ZLIB_CONST)

add_executable(vecstore_cli
  main.cpp
  commands/change.cpp
  commands/doctor.cpp
  commands/export.cpp
  commands/import.cpp
  commands/inspect.cpp
  commands/query.cpp
  commands/result_output.cpp
  commands/shared.cpp
  frame/command.cpp
  frame/parser.cpp
)
set_target_properties(vecstore_cli PROPERTIES OUTPUT_NAME vecstore)
target_link_libraries(vecstore_cli PRIVATE vecstore vecstore_cli_input CLI11::CLI11)
# It runs once, and optimising it would double the time that it takes to compile.
set_source_files_properties(frame/parser.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(FILES vecstore.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT command)
add_subdirectory(check_plugin)
add_subdirectory(bench)

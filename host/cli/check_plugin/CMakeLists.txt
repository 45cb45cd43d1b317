vecstore_add_part(check_plugin cases.cpp isolate.cpp rig.cpp)
target_link_libraries(vecstore_check_plugin PUBLIC vecstore_base PRIVATE ${CMAKE_DL_LIBS})

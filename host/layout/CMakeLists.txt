vecstore_add_part(layout in_place.cpp layout.cpp npy.cpp)
target_link_libraries(vecstore_layout PUBLIC vecstore_base)

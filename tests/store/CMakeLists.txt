vecstore_add_test(store_test
  SOURCES event_loop_test.cpp fault_test.cpp file_system_test.cpp row_cache_test.cpp store_test.cpp
  LIBRARIES test_guest test_seam vecstore_store)
vecstore_add_test(store_allocation_test SOURCES allocation_test.cpp
                  LIBRARIES test_allocation test_guest)

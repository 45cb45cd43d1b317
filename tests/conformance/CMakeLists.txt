vecstore_add_test(conformance_test
  SOURCES guest_test.cpp reader_test.cpp reading_test.cpp
  LIBRARIES test_guest)

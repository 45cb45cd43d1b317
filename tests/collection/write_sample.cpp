// Writes the sample collection into a new directory.
#include <exception>
#include <iostream>

#include "collection/sample.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: write_sample DIRECTORY\n";
    return 2;
  }
  vs::test::write_sample(argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}

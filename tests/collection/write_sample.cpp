// Writes the latest sample collection into a new directory.
#include <exception>
#include <filesystem>
#include <iostream>

#include "collection/sample.hpp"

namespace vs::test {
namespace {

void write_sample(const std::string& path) {
  const std::string live_path = path + ".live";
  {
    const Host host;
    Writer writer(host, live_path, {.dimension = kDimension, .dtype = VS_U8});
    add(writer, rows_of_every_type(0, 8400));
    writer.commit();
  }
  {
    const Host host({.overrides = {"index.bits=4", "index.row_order=insertion"}});
    Writer writer(host, live_path);
    add(writer, rows_of_every_type(8400, 4200));
    writer.commit();
    writer.remove(id_range(0, 8400, 3));
    writer.commit();
    add(writer, rows_of_every_type(12'600, 20));
    writer.remove(id_range(1, 2));
    writer.commit();
    std::filesystem::copy(live_path, path);  // a writer that closes leaves no log
  }
  std::filesystem::remove_all(live_path);
}

}  // namespace
}  // namespace vs::test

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

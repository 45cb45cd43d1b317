// Stands in for libFuzzer: gives each file of a directory to the target, once.
#include <dirent.h>

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

int main(int argc, char** argv) {
  DIR* directory = argc == 2 ? opendir(argv[1]) : nullptr;
  if (directory == nullptr) return 2;
  int replayed = 0;
  while (const dirent* entry = readdir(directory)) {
    if (entry->d_name[0] == '.') continue;
    std::fprintf(stderr, "%s\n", entry->d_name);
    std::ifstream file(std::string(argv[1]) + '/' + entry->d_name, std::ios::binary);
    const std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    ++replayed;
  }
  closedir(directory);
  return replayed > 0 ? 0 : 1;
}

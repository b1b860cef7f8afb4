// Stands in for libFuzzer's main: runs a fuzz target once on each named file.

#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size);

int main(int Argc, char **Argv) {
  for (const char *Path : std::span(Argv + 1, Argv + Argc)) {
    std::ifstream File(Path, std::ios::binary);
    std::cerr << (File ? "running " : "cannot read ") << Path << '\n';
    if (!File)
      return 1;
    const std::vector<uint8_t> Input(std::istreambuf_iterator<char>(File), {});
    LLVMFuzzerTestOneInput(Input.data(), Input.size());
  }
  return Argc > 1 ? 0 : 2;
}

#include "frontend/syntax/ReadBytes.h"

#include "frontend/syntax/Limits.h"

#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>

namespace gnnc::frontend {

std::string readBytes(const std::string &Path, size_t Most, bool Imported,
                      std::string &Bytes) {
  std::error_code Error;
  const std::filesystem::file_status Status =
      std::filesystem::status(Path, Error);
  if (Error)
    return Error.message();
  if (std::filesystem::is_directory(Status))
    return "it is a folder";
  // Opening a pipe can block for ever, so only the command line may name one.
  if (Imported && !std::filesystem::is_regular_file(Status))
    return "it is not a regular file";
  std::ifstream In(Path, std::ios::binary);
  std::array<char, 16384> Chunk{};
  while (In && Bytes.size() <= Most) {
    In.read(Chunk.data(), Chunk.size());
    Bytes.append(Chunk.data(), In.gcount());
  }
  if (Bytes.size() > Most)
    return "a program's files may hold " +
           std::to_string(limits::SourceBytes >> 20U) + " MiB in all";
  return In.eof() ? "" : std::generic_category().message(errno);
}

} // namespace gnnc::frontend

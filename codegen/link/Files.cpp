#include "codegen/link/Files.h"

#include "runtime/support/AtomicFile.h"

#include "llvm/Support/MemoryBuffer.h"

using namespace gnnc;
using namespace llvm;
namespace fs = sys::fs;

Expected<std::string> codegen::readFile(const Twine &Path, StringRef What) {
  auto Bytes = MemoryBuffer::getFile(Path, false, false);
  if (!Bytes)
    return createStringError("cannot read " + What + " '" + Path +
                             "': " + Bytes.getError().message());
  return (*Bytes)->getBuffer().str();
}

Error codegen::writeFile(const Twine &Path, StringRef Bytes, fs::perms Mode) {
  if (fs::exists(Path) && !fs::is_regular_file(Path))
    return createStringError("cannot write '" + Path +
                             "': it is not a regular file");
  try {
    AtomicFile File(Path.str(), Mode);
    File.write(Bytes);
    File.commit();
  } catch (const std::runtime_error &Problem) {
    return createStringError(Problem.what());
  }
  return Error::success();
}

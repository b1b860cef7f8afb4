#include "codegen/link/Files.h"

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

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
  auto CannotWrite = [&](const Twine &Why) {
    return createStringError("cannot write '" + Path + "': " + Why);
  };
  if (fs::exists(Path) && !fs::is_regular_file(Path))
    return CannotWrite("it is not a regular file");
  auto File = fs::TempFile::create(Path + ".tmp-%%%%%%", Mode);
  if (!File)
    return CannotWrite(toString(File.takeError()));
  raw_fd_ostream Out(File->FD, /*shouldClose=*/false);
  Out << Bytes;
  Out.flush();
  if (std::error_code Problem = Out.error()) {
    Out.clear_error();
    consumeError(File->discard());
    return CannotWrite(Problem.message());
  }
  if (Error Problem = File->keep(Path))
    return CannotWrite(toString(std::move(Problem)));
  return Error::success();
}

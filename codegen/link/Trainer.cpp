#include "codegen/link/Trainer.h"

#include "runtime/abi/gnnc_abi.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/raw_ostream.h"

#include <cstring>

LLD_HAS_DRIVER(elf)

using namespace gnnc;
using namespace llvm;
namespace fs = sys::fs;

static_assert(sizeof(GnncTrailer) == 64, "the trailer has no padding");

static Expected<std::unique_ptr<MemoryBuffer>> readFile(const Twine &Path,
                                                        StringRef What) {
  auto Bytes = MemoryBuffer::getFile(Path, false, false);
  if (!Bytes)
    return createStringError("cannot read " + What + " '" + Path +
                             "': " + Bytes.getError().message());
  return std::move(*Bytes);
}

static Expected<std::unique_ptr<MemoryBuffer>> linkShared(StringRef Object) {
  SmallString<128> Folder;
  if (std::error_code Problem = fs::createUniqueDirectory("gnnc", Folder))
    return createStringError("cannot make a temporary folder: " +
                             Problem.message());
  llvm::scope_exit Remove([&] { (void)fs::remove_directories(Folder); });
  std::string Input = (Folder + "/kernels.o").str();
  std::string Output = (Folder + "/kernels.so").str();
  if (Error Problem = writeToOutput(Input, [&](raw_ostream &Out) {
        Out << Object;
        return Error::success();
      }))
    return Problem;

  std::string Messages;
  raw_string_ostream Log(Messages);
  lld::Result Linked =
      lld::lldMain({"ld.lld", "-shared", "--threads=1", "-z", "noexecstack",
                    Input.c_str(), "-o", Output.c_str()},
                   Log, Log, {{lld::Gnu, &lld::elf::link}});
  if (Linked.retCode)
    return createStringError("cannot link the kernels: " + Messages);
  return readFile(Output, "the linked kernels");
}

static void writeSections(raw_ostream &Out, StringRef Runtime, StringRef Plan,
                          StringRef Host, StringRef Ptx) {
  Out << Runtime;
  auto Append = [&](StringRef Bytes) {
    GnncSection Section{Out.tell(), Bytes.size()};
    Out << Bytes;
    return Section;
  };
  GnncTrailer Trailer{
      Append(Plan), Append(Host), Append(Ptx), GNNC_ABI_VERSION, {}};
  std::memcpy(Trailer.Magic, GNNC_TRAILER_MAGIC, sizeof Trailer.Magic);
  Out.write(reinterpret_cast<const char *>(&Trailer), sizeof Trailer);
}

Error codegen::writeTrainer(StringRef RuntimePath, const TrainerParts &Parts,
                            StringRef Path) {
  auto Runtime = readFile(RuntimePath, "gnnc's runtime");
  if (!Runtime)
    return Runtime.takeError();
  auto Host = linkShared(Parts.HostObject);
  if (!Host)
    return Host.takeError();

  auto CannotWrite = [&](const Twine &Why) {
    return createStringError("cannot write '" + Path + "': " + Why);
  };
  if (fs::exists(Path) && !fs::is_regular_file(Path))
    return CannotWrite("it is not a regular file");
  auto File = fs::TempFile::create(Path + ".tmp-%%%%%%", fs::all_all);
  if (!File)
    return CannotWrite(toString(File.takeError()));
  raw_fd_ostream Out(File->FD, /*shouldClose=*/false);
  writeSections(Out, (*Runtime)->getBuffer(), Parts.Plan, (*Host)->getBuffer(),
                StringRef(Parts.Ptx.c_str(), Parts.Ptx.size() + 1));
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

#include "codegen/link/Trainer.h"

#include "codegen/link/Files.h"
#include "codegen/link/Linker.h"
#include "runtime/abi/gnnc_abi.h"

#include <cstring>

using namespace gnnc;
using namespace llvm;

static_assert(sizeof(GnncTrailer) == 64, "the trailer has no padding");

Error codegen::appendSections(std::string &Bytes, const TrainerParts &Parts) {
  auto Host =
      Parts.HostObject.empty()
          ? std::string()
          : linkShared(StringRef(Parts.HostObject),
                       [](std::vector<std::string> Paths) { return Paths; });
  if (!Host)
    return Host.takeError();
  auto Append = [&](StringRef Part) {
    GnncSection Section{Bytes.size(), Part.size()};
    Bytes += Part;
    return Section;
  };
  GnncTrailer Trailer{Append(Parts.Plan),
                      Append(*Host),
                      Append({Parts.Ptx.c_str(), Parts.Ptx.size() + 1}),
                      GNNC_ABI_VERSION,
                      {}};
  std::memcpy(Trailer.Magic, GNNC_TRAILER_MAGIC, sizeof Trailer.Magic);
  Bytes.append(reinterpret_cast<const char *>(&Trailer), sizeof Trailer);
  return Error::success();
}

Error codegen::writeTrainer(StringRef RuntimePath, const TrainerParts &Parts,
                            StringRef Path) {
  auto Bytes = RuntimePath.empty() ? std::string()
                                   : readFile(RuntimePath, "gnnc's runtime");
  if (!Bytes)
    return Bytes.takeError();
  if (Error Problem = appendSections(*Bytes, Parts))
    return Problem;
  return writeFile(Path, *Bytes, sys::fs::all_all);
}

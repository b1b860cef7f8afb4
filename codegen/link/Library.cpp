#include "codegen/link/Library.h"

#include "codegen/link/Files.h"
#include "codegen/link/Linker.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <link.h>

using namespace gnnc;
using namespace llvm;

/// What the runtime's own copy of each name starts with.
static constexpr StringLiteral GenericPrefix = "gnnc_model";

static std::string asIdentifier(StringRef Text) {
  std::string Result;
  for (char Next : Text)
    Result += isAlnum(Next) ? Next : '_';
  return Result;
}

/// The C and C++ libraries that gnnc itself runs with, so that linking needs no
/// development files.
static std::vector<std::string> systemLibraries() {
  std::vector<std::string> Paths;
  auto Visit = [](dl_phdr_info *Loaded, size_t, void *Found) {
    StringRef Name = sys::path::filename(Loaded->dlpi_name).split(".so").first;
    if (Name.starts_with("ld-linux") ||
        is_contained({"libc", "libm", "libdl", "librt", "libpthread",
                      "libstdc++", "libgcc_s", "libz"},
                     Name))
      static_cast<decltype(Paths) *>(Found)->emplace_back(Loaded->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(Visit, &Paths);
  return Paths;
}

static Error checkReplaceable(StringRef HeaderPath) {
  if (!sys::fs::is_regular_file(HeaderPath))
    return Error::success();
  auto Old = codegen::readFile(HeaderPath, "the old header");
  if (!Old || StringRef(*Old).contains("#define GNNC_API_VERSION"))
    return Old.takeError();
  return createStringError("the header would overwrite '" + HeaderPath +
                           "', which gnnc did not write; name another "
                           "library with -o");
}

/// `Functions` are what follows the prefix in each exported name.
static Expected<std::string> linkLibrary(const Twine &Runtime,
                                         StringRef Sections, StringRef FileName,
                                         const std::string &Prefix,
                                         ArrayRef<std::string> Functions) {
  std::string Exports = "{ global: ";
  for (const std::string &Function : Functions)
    Exports += Prefix + Function + "; ";
  Exports += "local: *; };";
  return codegen::linkShared(
      {StringRef(Exports), Sections}, [&](std::vector<std::string> Paths) {
        const std::string Data = "_binary_" + asIdentifier(Paths[1]);
        std::vector<std::string> Words = {
            "--soname=" + FileName.str(),
            "--version-script=" + Paths[0],
            "--no-undefined",
            "--eh-frame-hdr",
            "--gc-sections",
            "--strip-all",
            "--build-id",
            "-znow",
            Runtime.str(),
            "--format=binary",
            Paths[1],
            "--format=elf",
            "--defsym=GnncModelStart=" + Data + "_start",
            "--defsym=GnncModelEnd=" + Data + "_end",
            "--as-needed"};
        append_range(Words, systemLibraries());
        if (Prefix != GenericPrefix)
          for (const std::string &Function : Functions)
            Words.push_back(("--defsym=" + Prefix + Function + "=" +
                             GenericPrefix + Function)
                                .str());
        return Words;
      });
}

static StringRef libraryName(StringRef Path) {
  StringRef Name = sys::path::filename(Path).rsplit(".so").first;
  Name.consume_front("lib");
  return Name;
}

std::string codegen::headerPathOf(StringRef Path) {
  return (Path.drop_back(sys::path::filename(Path).size()) + libraryName(Path) +
          ".h")
      .str();
}

Error codegen::writeLibrary(StringRef RuntimeFolder, const TrainerParts &Parts,
                            StringRef Path) {
  const StringRef FileName = sys::path::filename(Path);
  const StringRef Name = libraryName(Path);
  if (Name.empty() || !FileName.contains(".so"))
    return createStringError("a library is named like libNAME.so, not '" +
                             FileName + "'");
  const std::string HeaderPath = headerPathOf(Path);
  if (Error Problem = checkReplaceable(HeaderPath))
    return Problem;

  auto Generic = readFile(RuntimeFolder + "/gnnc-library.h", "gnnc's runtime");
  if (!Generic)
    return Generic.takeError();
  SmallVector<StringRef> Pieces;
  StringRef(*Generic).split(Pieces, GenericPrefix);
  std::vector<std::string> Functions;
  for (StringRef Piece : drop_begin(Pieces)) {
    StringRef Word =
        Piece.take_while([](char C) { return isLower(C) || C == '_'; });
    if (Piece.drop_front(Word.size()).starts_with("("))
      Functions.push_back(Word.str());
  }

  const std::string Prefix = "gnnc_" + asIdentifier(Name);
  std::string Sections;
  if (Error Problem = appendSections(Sections, Parts))
    return Problem;
  auto Library = linkLibrary(RuntimeFolder + "/gnnc-library.o", Sections,
                             FileName, Prefix, Functions);
  if (!Library)
    return Library.takeError();
  if (Error Problem = writeFile(Path, *Library, sys::fs::all_all))
    return Problem;
  return writeFile(HeaderPath, join(Pieces, Prefix),
                   sys::fs::all_read | sys::fs::all_write);
}

#include "codegen/link/Linker.h"

#include "codegen/link/Files.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/raw_ostream.h"

LLD_HAS_DRIVER(elf)

using namespace gnnc;
using namespace llvm;
namespace fs = sys::fs;

Expected<std::string> codegen::linkShared(
    ArrayRef<StringRef> Inputs,
    function_ref<std::vector<std::string>(std::vector<std::string>)>
        Arguments) {
  SmallString<128> Folder;
  if (std::error_code Problem = fs::createUniqueDirectory("gnnc", Folder))
    return createStringError("cannot make a temporary folder: " +
                             Problem.message());
  llvm::scope_exit Remove([&] { (void)fs::remove_directories(Folder); });
  std::vector<std::string> Paths;
  for (StringRef Bytes : Inputs) {
    Paths.push_back((Folder + "/input" + Twine(Paths.size())).str());
    if (Error Problem = writeToOutput(Paths.back(), [&](raw_ostream &Out) {
          Out << Bytes;
          return Error::success();
        }))
      return Problem;
  }
  const std::string Output = (Folder + "/output").str();
  const std::vector<std::string> Given = Arguments(Paths);
  std::vector<const char *> Words = {
      "ld.lld",      "-shared", "--threads=1", "-z",
      "noexecstack", "-o",      Output.c_str()};
  for (const std::string &Word : Given)
    Words.push_back(Word.c_str());

  std::string Messages;
  raw_string_ostream Log(Messages);
  if (lld::lldMain(Words, Log, Log, {{lld::Gnu, &lld::elf::link}}).retCode)
    return createStringError("cannot link: " + Messages);
  return readFile(Output, "what was linked");
}

// Any text is refused with an error, or becomes IR that verifies.
//
// MLIR's library is not built with ASan, and shares allocators with inline code
// that is, so fuzz with ASAN_OPTIONS=allow_user_poisoning=0.

#include "frontend/Frontend.h"

#include "mlir/IR/Verifier.h"

#include <sys/mman.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  const llvm::StringRef Text(reinterpret_cast<const char *>(Data), Size);
  // A made-up path could name any file of the machine. The zeros are UTF-16's.
  if (Text.contains("import") || Text.contains(llvm::StringRef("m\0p\0o", 5)))
    return -1;
  const int Descriptor = memfd_create("program", 0);
  llvm::raw_fd_ostream File(Descriptor, /*shouldClose=*/true);
  File << Text;
  File.flush();

  mlir::MLIRContext Context(mlir::MLIRContext::Threading::DISABLED);
  std::string Messages;
  llvm::raw_string_ostream Out(Messages);
  const auto Result = gnnc::frontend::translateFile(
      Context, "/proc/self/fd/" + std::to_string(Descriptor), {}, Out);
  if (Result ? failed(mlir::verify(*Result->Module))
             : !llvm::StringRef(Messages).contains("error: "))
    std::abort();
  return 0;
}

#include "codegen/backend/Jobs.h"

#include "codegen/target/Code.h"
#include "runtime/abi/gnnc_abi.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/thread.h"

using namespace gnnc;
using namespace gnnc::codegen;

// A pool's own threads have too small a stack. Together, these stay within the
// limits on address space that clusters set.
static constexpr unsigned StackBytes = 128U << 20, MostThreads = 8;

Jobs::Jobs() : Pool(llvm::optimal_concurrency(MostThreads)) {}

void Jobs::start(std::function<llvm::Error()> Work) {
  Pool.async([this, Work = std::move(Work)] {
    llvm::thread(std::optional(StackBytes), [&] {
      std::string Problem = toString(Work());
      std::scoped_lock Lock(Guard);
      Problems += Problem;
    }).join();
  });
}

llvm::Error Jobs::finish() {
  Pool.wait();
  return Problems.empty() ? llvm::Error::success()
                          : llvm::createStringError(Problems);
}

std::vector<mlir::OwningOpRef<mlir::ModuleOp>>
codegen::cutIntoPieces(mlir::ModuleOp Whole) {
  // About a quarter of a second's work.
  constexpr int64_t OpsInAPiece = 20'000;
  std::vector<mlir::OwningOpRef<mlir::ModuleOp>> Pieces;
  Pieces.emplace_back(mlir::ModuleOp::create(Whole.getLoc()));
  int64_t Ops = 0;
  mlir::Operation *Counters = Whole.lookupSymbol(Code::CountersName);
  // A kernel's data comes just before it.
  for (mlir::Operation &Op : llvm::make_early_inc_range(*Whole.getBody())) {
    if (Ops > OpsInAPiece) {
      Pieces.emplace_back(mlir::ModuleOp::create(Whole.getLoc()));
      if (Counters)
        Pieces.back()->push_back(Counters->clone());
      Ops = 0;
    }
    if (llvm::isa<mlir::FunctionOpInterface>(Op))
      Op.walk([&](mlir::Operation *) { ++Ops; });
    Op.moveBefore(Pieces.back()->getBody(), Pieces.back()->getBody()->end());
  }
  return Pieces;
}

std::string codegen::joinPtx(llvm::ArrayRef<std::string> Pieces) {
  constexpr llvm::StringLiteral EndOfHeader = ".address_size 64\n";
  std::string Counters =
      llvm::formatv(".global .align 4 .b8 {0}[{1}];\n", Code::CountersName,
                    GNNC_MOST_MERGES * sizeof(int32_t));
  std::string Whole =
      (llvm::StringRef(Pieces.front()).split(EndOfHeader).first + EndOfHeader +
       Counters)
          .str();
  for (llvm::StringRef Piece : Pieces) {
    auto [Before, After] =
        Piece.split(EndOfHeader).second.split(".extern " + Counters);
    Whole.append(Before).append(After);
  }
  return Whole;
}

#include "codegen/backend/Jobs.h"

#include "codegen/backend/Backend.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/thread.h"

using namespace gnnc;
using namespace gnnc::codegen;

// A pool's own threads have too small a stack.
void Jobs::start(std::function<llvm::Error()> Work) {
  Pool.async([this, Work = std::move(Work)] {
    llvm::thread(std::optional(CompilerStackBytes), [&] {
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
  // A kernel's data comes just before it.
  for (mlir::Operation &Op : llvm::make_early_inc_range(*Whole.getBody())) {
    if (Ops > OpsInAPiece) {
      Pieces.emplace_back(mlir::ModuleOp::create(Whole.getLoc()));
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
  std::string Whole = Pieces.front();
  for (llvm::StringRef Piece : Pieces.drop_front())
    Whole += Piece.split(EndOfHeader).second;
  return Whole;
}

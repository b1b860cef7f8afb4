// A plain product starts out as a dense routine of its own. One whose weight
// stays in a cache is better done for a tile of rows inside another kernel:
// gathers, a bias, an activation and statistics then cost no pass over memory,
// and a chain of products never stores what is between them.

#include "passes/Passes.h"
#include "passes/support/Cost.h"
#include "passes/support/Products.h"

#include "llvm/Support/FormatVariadic.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::fuseProducts(ProgramOp Program) {
  for (auto Tiled : Program.getOps<TiledOpInterface>()) {
    if (!Tiled.getDense())
      continue;
    Tiled.setDense(outgrowsTiles(Tiled));
    MatrixSizes Size = MatrixSizes::of(Tiled);
    if (Tiled.getDense())
      noteChoice(
          Tiled,
          llvm::formatv(
              "{0} of {1} x {2} is a dense routine of its "
              "own, because {3} too large for tiles",
              llvm::isa<ProductOp>(*Tiled) ? "the product" : "the gradient",
              Size.K, Size.N,
              Size.M > 1
                  ? llvm::formatv("its {0} vectors for each row are", Size.M)
                        .str()
                  : "it is"));
  }
}

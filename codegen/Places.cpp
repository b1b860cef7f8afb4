#include "codegen/Places.h"

#include <map>

using namespace gnnc;
using namespace gnnc::gnn;
using namespace mlir;

std::string codegen::nameOf(Location Loc) {
  auto Name = Loc->findInstanceOf<NameLoc>();
  return Name ? Name.getName().str() : "";
}

std::vector<std::string> codegen::placesOf(KernelOp Kernel) {
  std::map<std::pair<StringRef, unsigned>, std::string> Sorted;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    // Equal constants and gathers are merged, and keep the line of the first.
    if (isa<ConstantOp, ReshapeOp, GatherOp>(Op) &&
        Op.getNextNode() != Kernel.getBody()->getTerminator())
      continue;
    if (auto Place = Op.getLoc()->findInstanceOf<FileLineColLoc>())
      Sorted[{Place.getFilename(), Place.getLine()}] = placeOf(Place);
  }
  auto Texts = llvm::make_second_range(Sorted);
  return {Texts.begin(), Texts.end()};
}

#include "codegen/Places.h"

#include <map>

using namespace gnnc;
using namespace gnnc::gnn;
using namespace mlir;

std::string codegen::nameOf(Location Loc) {
  auto Name = Loc->findInstanceOf<NameLoc>();
  return Name ? Name.getName().str() : "";
}

std::string codegen::placeWithCall(Location Loc) {
  Loc = originOf(Loc);
  std::string Inner = placeOf(Loc), Outer;
  for (auto Call = Loc->findInstanceOf<CallSiteLoc>(); Call;
       Call = Call.getCaller()->findInstanceOf<CallSiteLoc>())
    Outer = placeOf(Call.getCaller());
  return Outer.empty() ? Inner : Inner + " (called from " + Outer + ")";
}

bool codegen::isOfGradient(Location Loc) {
  std::string Name = nameOf(Loc);
  return Name == "gradient" || Name.starts_with("gradient of ");
}

std::vector<std::string> codegen::placesOf(KernelOp Kernel) {
  std::map<std::pair<StringRef, unsigned>, std::string> Sorted;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    // Equal constants and gathers are merged, and keep the line of the first.
    if ((is<trait::NoCode>(&Op) || isa<GatherOp>(Op)) &&
        Op.getNextNode() != Kernel.getBody()->getTerminator())
      continue;
    if (auto Place = Op.getLoc()->findInstanceOf<FileLineColLoc>())
      Sorted[{Place.getFilename(), Place.getLine()}] = placeOf(Place);
  }
  auto Texts = llvm::make_second_range(Sorted);
  return {Texts.begin(), Texts.end()};
}

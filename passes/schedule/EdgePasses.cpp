#include "passes/schedule/EdgePasses.h"

#include "passes/schedule/Roots.h"

#include "llvm/ADT/SetVector.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// These keep the time linear in the program. Past either, storing always wins.
static constexpr size_t MostPasses = 8, MostOpsOfAValue = 256;

static bool endsAPass(Operation *Op) {
  return is<trait::CombinesGroups>(Op) || is<trait::SumsRows>(Op) ||
         isDense(Op) || isIndexWork(Op);
}

/// Whether the op reads its operands from memory, whatever they are.
static bool readsMemory(Operation *Op) {
  return isDense(Op) || isIndexWork(Op) || llvm::isa<RegroupOp>(Op);
}

EdgePasses::EdgePasses(ProgramOp Program) {
  for (Operation &Op : *Program.getBody()) {
    int Level = 0;
    for (Value Operand : Op.getOperands()) {
      Operation *Def = Operand.getDefiningOp();
      Level = std::max(Level, levelOf(Def) + endsAPass(Def));
    }
    Levels[&Op] = Level;
    if (Op.getNumResults() == 1 && isOnEdges(Op.getResult(0)))
      Ops.push_back(&Op);
  }
}

bool EdgePasses::isStored(Value V) const {
  Operation *Op = V.getDefiningOp();
  return Stored.contains(V) || is<trait::Memory>(Op) || endsAPass(Op) ||
         llvm::isa<StoreOp>(Op) || (sumsTerms(Op) && isTooWide(Op)) ||
         llvm::any_of(Op->getUsers(), readsMemory);
}

void EdgePasses::update(Operation *Op) {
  llvm::SmallVector<EdgePass, 4> Own;
  auto Add = [&](const EdgePass &New) {
    auto *Same = llvm::find_if(Own, [&](const EdgePass &Old) {
      return Old == New || (Old.Level == New.Level && !(Old.Walk && New.Walk));
    });
    if (Same == Own.end() && Own.size() < MostPasses)
      Own.push_back(New);
    else if (Same != Own.end() && New.Walk)
      *Same = New;
  };
  for (Operation *User : Op->getUsers()) {
    if (Passes.contains(User) && !isStored(User->getResult(0)))
      llvm::for_each(Passes.at(User), Add);
    else
      Add({levelOf(User), walkOf(User)});
  }
  Passes[Op] = std::move(Own);
}

EdgePasses::Work EdgePasses::workFor(Operation *Op) const {
  llvm::SmallSetVector<Operation *, 16> Found;
  llvm::SmallSetVector<Value, 4> Reads;
  Found.insert(Op);
  for (size_t I = 0; I < Found.size() && I < MostOpsOfAValue; ++I)
    for (Value Operand :
         llvm::make_filter_range(Found[I]->getOperands(), isOnEdges))
      isStored(Operand) ? Reads.insert(Operand)
                        : Found.insert(Operand.getDefiningOp());
  return {llvm::to_vector(Found), llvm::to_vector(Reads)};
}

// A table's first axis stands for the category that indexes it, and so does the
// last axis of a one-hot value. Axes that ops line up with those stand for it
// too, which leads to the weights of a product, or of a classifier's head.

#include "frontend/check/CategoryUse.h"

#include "dialect/Categories.h"
#include "dialect/OpKinds.h"

#include "llvm/ADT/IntEqClasses.h"
#include "llvm/ADT/StringMap.h"

#include <map>
#include <set>

namespace gnnc::frontend {
namespace {

using gnn::MapAttr;
using gnn::shapeOf;
using llvm::dyn_cast;

using mlir::Operation;
using mlir::Value;

/// More parts than this in one axis are not followed, so it cannot grow.
constexpr int64_t MostParts = 4096;

struct AxisPart {
  int64_t Offset, Unit;
  llvm::StringRef Table, Field;

  bool operator<(const AxisPart &Other) const {
    return std::tie(Offset, Unit, Table, Field) <
           std::tie(Other.Offset, Other.Unit, Other.Table, Other.Field);
  }
};

class AxisFinder {
public:
  AxisFinder(gnn::ModelOp Model, const plan::Model &Declared) {
    for (const plan::Table &Table : Declared.Tables)
      for (const plan::Field &Field : Table.Fields)
        if (Field.Cells == plan::CellForm::NameSet)
          NameSets.emplace(Table.Name, Field.Name);
    for (Operation &Op : *Model.getBody())
      visit(&Op);
    resolve();
  }

  void describe(plan::Parameter &Declared) {
    const Value V = Named.lookup(Declared.Name);
    for (int64_t I = 0; V && I < std::ssize(Declared.Shape); ++I)
      for (const AxisPart &Each : Parts[Same.findLeader(axis(V, I))])
        Declared.Categories.push_back(
            {Each.Table.str(), Each.Field.str(), I, Each.Offset, Each.Unit});
  }

private:
  /// `Inner` lies in `Outer` from `Offset` on, with `Unit` elements for each of
  /// its own.
  struct Nesting {
    unsigned Outer, Inner;
    int64_t Offset, Unit;
  };

  /// A negative `I` counts from the end.
  unsigned axis(Value V, int64_t I) {
    auto [Found, IsNew] = FirstAxes.try_emplace(V, Sizes.size());
    if (IsNew) {
      llvm::append_range(Sizes, shapeOf(V));
      Same.grow(Sizes.size());
    }
    return Found->second + (I < 0 ? I + shapeOf(V).size() : I);
  }

  void join(unsigned A, unsigned B) {
    if (Sizes[A] == Sizes[B] && Sizes[A] > 1)
      Same.join(A, B);
  }

  void nest(Nesting New) {
    if (Sizes[New.Inner] < Sizes[New.Outer])
      Nestings.push_back(New);
    else
      join(New.Outer, New.Inner);
  }

  /// Lines axes up from the right, but for the result's `Except`.
  void align(Value Result, Value Operand, int64_t Except = -1) {
    const int64_t Rank = std::ssize(shapeOf(Result));
    for (int64_t I = 1; I <= std::min(Rank, std::ssize(shapeOf(Operand))); ++I)
      if (Rank - I != Except)
        join(axis(Result, -I), axis(Operand, -I));
  }

  void standsFor(unsigned Axis, MapAttr Field) {
    if (Field && Sizes[Axis] >= Field.getTo().getSize())
      Seeds.emplace_back(Axis, Field);
  }

  /// `Pieces` are the axes that `Whole` is cut into.
  void split(unsigned Whole, llvm::ArrayRef<unsigned> Pieces) {
    int64_t Stride = Sizes[Whole];
    for (const unsigned Piece : Pieces) {
      if (Sizes[Whole] / Stride > MostParts)
        return;
      for (int64_t Offset = 0; Offset < Sizes[Whole]; Offset += Stride)
        nest({Whole, Piece, Offset, Stride / Sizes[Piece]});
      Stride /= Sizes[Piece];
    }
  }

  void visitReshape(Value From, Value To) {
    std::array<llvm::SmallVector<unsigned>, 2> Groups;
    std::array<int64_t, 2> Products{1, 1}, Next{0, 0};
    const std::array Sides{From, To};
    while (true) {
      const int Side = Products[0] <= Products[1] ? 0 : 1;
      if (Next[Side] == std::ssize(shapeOf(Sides[Side])))
        return;
      const unsigned Axis = axis(Sides[Side], Next[Side]++);
      if (Sizes[Axis] == 1)
        continue;
      Groups[Side].push_back(Axis);
      Products[Side] *= Sizes[Axis];
      if (Products[0] != Products[1])
        continue;
      if (Groups[0].size() == 1)
        split(Groups[0][0], Groups[1]);
      else if (Groups[1].size() == 1)
        split(Groups[1][0], Groups[0]);
      Groups = {};
    }
  }

  void visitContract(gnn::ContractOp Op) {
    llvm::SmallDenseMap<int64_t, unsigned> ByLabel;
    const auto Add = [&](Value V, gnn::ShapeRef Labels) {
      for (const auto [I, Label] : llvm::enumerate(Labels)) {
        const unsigned Axis = axis(V, static_cast<int64_t>(I));
        join(Axis, ByLabel.try_emplace(Label, Axis).first->second);
      }
    };
    Add(Op.getLhs(), Op.getLhsAxes());
    Add(Op.getRhs(), Op.getRhsAxes());
    Add(Op.getResult(), Op.getAxes());
  }

  void visitConcat(gnn::ConcatOp Op) {
    const auto Along = static_cast<int64_t>(Op.getAxis());
    int64_t Offset = 0;
    for (const Value Input : Op.getInputs()) {
      align(Op, Input, Along);
      nest({axis(Op, Along), axis(Input, Along), Offset, 1});
      Offset += shapeOf(Input)[Along];
    }
  }

  /// A `categories(n)` is a sum of one-hot values.
  void visitField(gnn::FieldOp Op) {
    const gnn::SetAttr Set = gnn::setOf(Op);
    if (NameSets.contains({Set.getTableName(), Op.getName()}))
      standsFor(axis(Op, 0), MapAttr::field(Op.getName(), Set, shapeOf(Op)[0]));
  }

  /// Follows a category's number to the values that are picked by it.
  void visitNumber(Operation *Op) {
    if (auto Index = dyn_cast<gnn::IndexOp>(Op))
      Numbers[Index] = gnn::categoryOf(Index.getMap());
    for (mlir::OpOperand &Operand : Op->getOpOperands()) {
      const MapAttr Field = Numbers.lookup(Operand.get());
      if (Field && gnn::passesNumberOn(Operand))
        Numbers[Op->getResult(0)] = Field;
      else if (Field && gnn::isOneHot(Op))
        standsFor(axis(Op->getResult(0), -1), Field);
    }
    if (auto Metric = dyn_cast<gnn::MetricOp>(Op))
      standsFor(axis(Metric.getPrediction(), -1),
                Numbers.lookup(Metric.getTarget()));
    if (auto Gather = dyn_cast<gnn::GatherOp>(Op))
      if (auto Table = Gather.getInput().getDefiningOp<gnn::RegroupOp>();
          Table && !gnn::setOf(Table.getInput()))
        standsFor(axis(Table.getInput(), 0), gnn::categoryOf(Gather.getMap()));
  }

  void visit(Operation *Op) {
    visitNumber(Op);
    if (Op->getNumResults() == 0)
      return;
    const Value Result = Op->getResult(0);
    if (auto Field = dyn_cast<gnn::FieldOp>(Op)) {
      visitField(Field);
    } else if (auto Weight = dyn_cast<gnn::ArgumentOpInterface>(Op)) {
      Named[Weight.getArgument().getName()] = Result;
    } else if (auto Contract = dyn_cast<gnn::ContractOp>(Op)) {
      visitContract(Contract);
    } else if (auto Concat = dyn_cast<gnn::ConcatOp>(Op)) {
      visitConcat(Concat);
    } else if (auto Reshape = dyn_cast<gnn::ReshapeOp>(Op)) {
      visitReshape(Reshape.getInput(), Result);
    } else if (auto Slice = dyn_cast<gnn::SliceOp>(Op)) {
      const auto Along = static_cast<int64_t>(Slice.getAxis());
      align(Result, Slice.getInput(), Along);
      nest({axis(Slice.getInput(), Along), axis(Result, Along),
            static_cast<int64_t>(Slice.getStart()), 1});
    } else if (auto Transpose = dyn_cast<gnn::TransposeOp>(Op)) {
      for (const auto [I, From] : llvm::enumerate(Transpose.getOrder()))
        join(axis(Result, static_cast<int64_t>(I)),
             axis(Transpose.getInput(), From));
    } else if (auto Gradient = dyn_cast<gnn::GradientOp>(Op)) {
      align(Result, Gradient.getVariable());
    } else {
      for (const Value Operand : Op->getOperands())
        align(Result, Operand);
    }
    if (auto Norm = dyn_cast<gnn::BatchNormOp>(Op))
      for (const char *Suffix : {".mean", ".var"})
        align(Result, Named.lookup((Norm.getName() + Suffix).str()));
  }

  void resolve() {
    for (auto [Axis, Field] : Seeds)
      Parts[Same.findLeader(Axis)].insert(
          {0, 1, Field.getFrom().getTableName(), Field.getName()});
    // An inner axis is shorter than its outer one, so it is complete by then.
    llvm::sort(Nestings, [&](const Nesting &A, const Nesting &B) {
      return Sizes[A.Outer] < Sizes[B.Outer];
    });
    for (const auto &[Outer, Inner, Offset, Unit] : Nestings) {
      std::set<AxisPart> &Into = Parts[Same.findLeader(Outer)];
      for (const AxisPart &Each : Parts[Same.findLeader(Inner)]) {
        if (std::ssize(Into) >= MostParts)
          break;
        Into.insert({Offset + (Each.Offset * Unit), Each.Unit * Unit,
                     Each.Table, Each.Field});
      }
    }
  }

  std::set<std::pair<llvm::StringRef, llvm::StringRef>> NameSets;
  llvm::DenseMap<Value, unsigned> FirstAxes;
  std::vector<int64_t> Sizes;
  llvm::IntEqClasses Same;
  std::vector<Nesting> Nestings;
  std::vector<std::pair<unsigned, MapAttr>> Seeds;
  llvm::DenseMap<Value, MapAttr> Numbers;
  llvm::StringMap<Value> Named;
  /// By the leader of each class of axes.
  std::map<unsigned, std::set<AxisPart>> Parts;
};

/// The category fields that reach other rows than their own.
std::set<std::pair<llvm::StringRef, llvm::StringRef>>
findTravellers(gnn::ModelOp Model) {
  std::set<std::pair<llvm::StringRef, llvm::StringRef>> Fields;
  llvm::DenseSet<Value> Travel;
  for (Operation &Op : llvm::reverse(*Model.getBody())) {
    if (llvm::isa<gnn::BuildOp>(Op))
      Travel.insert_range(Op.getOperands());
    if (Op.getNumResults() == 0)
      continue;
    auto Map = gnn::mapOf(&Op);
    if (!Travel.contains(Op.getResult(0)) &&
        !gnn::is<gnn::trait::Normalises>(&Op) &&
        !gnn::is<gnn::trait::SumsRows>(&Op) &&
        (!Map || Map.getKind() == gnn::MapKind::Field))
      continue;
    Travel.insert_range(Op.getOperands());
    if (Map)
      Map.walk([&](MapAttr Each) {
        if (Each.getKind() == gnn::MapKind::Field)
          Fields.emplace(Each.getFrom().getTableName(), Each.getName());
      });
  }
  return Fields;
}

} // namespace

void describeCategoryUse(gnn::ModelOp Model, plan::Model &Declared) {
  AxisFinder Axes(Model, Declared);
  for (plan::Parameter &Each : Declared.Parameters)
    Axes.describe(Each);
  const auto Travellers = findTravellers(Model);
  for (plan::Table &Table : Declared.Tables)
    for (plan::Field &Field : Table.Fields)
      Field.StaysInRow = Field.Kind == plan::FieldKind::Category &&
                         !Travellers.contains({Table.Name, Field.Name});
}

} // namespace gnnc::frontend

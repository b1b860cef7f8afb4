#include "codegen/ShiftedFields.h"

#include "codegen/CentredFields.h"
#include "dialect/Builder.h"

#include "runtime/abi/EncodedViews.h"

#include <charconv>
#include <cmath>

namespace gnnc::codegen {
namespace {

using mlir::Value;

/// One number for all the elements of a shape, or one for each.
using ConstantNumbers = std::vector<double>;

/// Each view is a copy of its field, which a small constant does not justify
/// for a wider one.
constexpr int64_t NarrowField = 64;
constexpr size_t MostShiftsOfField = 8;
/// How many ops are followed back from a sum.
constexpr int DeepestSum = 3, LongestWayToField = 16;

ConstantNumbers combineNumbers(gnn::Fn Function, const ConstantNumbers &A,
                               const ConstantNumbers &B) {
  const plan::Function Compute =
      plan::findFunction(plan::recordOf(Function).Name);
  ConstantNumbers Result(std::max(A.size(), B.size()));
  for (size_t I = 0; I < Result.size(); ++I)
    Result[I] = Compute({A[I % A.size()], B[I % B.size()]});
  if (llvm::all_equal(Result))
    Result.resize(1);
  return Result;
}

ConstantNumbers broadcastNumbers(const ConstantNumbers &Given,
                                 gnn::ShapeRef From, gnn::ShapeRef To) {
  if (Given.size() == 1)
    return Given;
  ConstantNumbers Result(gnn::elementCount(To));
  for (int64_t I = 0; I < std::ssize(Result); ++I) {
    int64_t Left = I, Place = 0, Stride = 1;
    for (auto [Own, Whole] :
         llvm::zip(llvm::reverse(From), llvm::reverse(To))) {
      Place += Left % Whole % Own * Stride;
      Left /= Whole;
      Stride *= Own;
    }
    Result[I] = Given[Place];
  }
  return Result;
}

/// The numbers of a slice in their places in its input, among zeros.
ConstantNumbers beforeSlice(const ConstantNumbers &Given, gnn::SliceOp Slice) {
  if (Given.size() == 1)
    return Given;
  const gnn::ShapeRef Whole = gnn::shapeOf(Slice.getInput());
  const size_t Axis = Slice.getAxis();
  const int64_t Inner = gnn::elementCount(Whole.drop_front(Axis + 1));
  const int64_t Run = gnn::shapeOf(Slice)[Axis] * Inner;
  ConstantNumbers Result(gnn::elementCount(Whole));
  for (int64_t I = 0; I < std::ssize(Given); ++I)
    Result[(((I / Run * Whole[Axis]) + Slice.getStart()) * Inner) + (I % Run)] =
        Given[I];
  return Result;
}

/// Such as " (as x + 4209.6)". `Number` tells lists apart.
std::string suffixOf(const plan::Shift &How, size_t Number) {
  std::string Text = std::string(plan::ShiftOpening) +
                     (How.Negated ? "-" : "") +
                     (How.LessReferences ? "residual" : "x");
  if (How.By.size() > 1)
    return Text + " + list " + std::to_string(Number) + ")";
  if (How.By[0] == 0)
    return Text + ")";
  std::array<char, 32> Digits{};
  char *End = std::to_chars(Digits.data(), Digits.data() + Digits.size(),
                            std::abs(How.By[0]))
                  .ptr;
  return Text + (How.By[0] < 0 ? " - " : " + ") +
         std::string(Digits.data(), End) + ")";
}

struct Summand {
  Value Rows;
  bool Negated = false;
};

class FieldShifter {
public:
  FieldShifter(gnn::ModelOp Model, plan::Model &Declared)
      : Model(Model), Declared(Declared) {}

  void run() {
    for (mlir::Operation &Op : llvm::make_early_inc_range(*Model.getBody())) {
      if (auto Constant = llvm::dyn_cast<gnn::ConstantOp>(Op))
        Constants[Constant] = Constant.getValue().vec();
      else if (auto Metric = llvm::dyn_cast<gnn::MetricOp>(Op))
        visitMetric(Metric);
      else if (auto Apply = llvm::dyn_cast<gnn::ApplyOp>(Op))
        visitApply(Apply);
    }
    if (Views.empty())
      return;
    eraseUnusedValues(Model);
    for (gnn::FieldOp Op : llvm::to_vector(Model.getOps<gnn::FieldOp>()))
      if (const auto Found = Views.find(Op); Found != Views.end())
        declareView(Op, Found->second);
  }

private:
  /// Null unless the op reads a declared field of numbers, or what the network
  /// is shown of one.
  plan::Field *declarationOf(gnn::FieldOp Op) const {
    plan::Table *Table =
        plan::findNamed(Declared.Tables, gnn::setOf(Op).getTableName());
    llvm::StringRef Name = Op.getName();
    Name.consume_back(plan::shownName(""));
    plan::Field *Field = Table ? plan::findNamed(Table->Fields, Name) : nullptr;
    return Field && Field->Cells == plan::CellForm::Numbers ? Field : nullptr;
  }

  /// The field whose numbers `V` only moves or negates, or null.
  gnn::FieldOp fieldBehind(Value V) const {
    for (int Step = 0; Step < LongestWayToField; ++Step) {
      mlir::Operation *Op = V.getDefiningOp();
      if (auto Field = llvm::dyn_cast<gnn::FieldOp>(Op))
        return declarationOf(Field) ? Field : nullptr;
      if (!llvm::isa<gnn::GatherOp, gnn::ReshapeOp, gnn::SliceOp>(Op) &&
          !gnn::definedBy(V, gnn::Fn::Neg))
        break;
      V = Op->getOperand(0);
    }
    return nullptr;
  }

  static bool isReference(const Summand &Term) {
    auto Field = Term.Rows.getDefiningOp<gnn::FieldOp>();
    return Field && Field.getName().ends_with(plan::ReferenceSuffix);
  }

  /// Whether `Reference` takes from `Term` the references that it still has.
  bool cancels(const Summand &Reference, const Summand &Term) const {
    auto Field = Term.Rows.getDefiningOp<gnn::FieldOp>();
    if (!Field || !isReference(Reference) ||
        Field.getType() != Reference.Rows.getType())
      return false;
    const plan::Shift Old = Views.lookup(Field);
    return Reference.Rows.getDefiningOp<gnn::FieldOp>().getName() ==
               Field.getName().str() + plan::ReferenceSuffix &&
           !Old.LessReferences &&
           (Old.Negated != Term.Negated) != Reference.Negated;
  }

  void listSummands(Summand Whole, int Depth,
                    llvm::SmallVectorImpl<Summand> &Terms) const {
    const bool Subtracts = bool(gnn::definedBy(Whole.Rows, gnn::Fn::Sub));
    if (Depth == 0 || Constants.contains(Whole.Rows) ||
        !(Subtracts || gnn::definedBy(Whole.Rows, gnn::Fn::Add))) {
      Terms.push_back(Whole);
      return;
    }
    mlir::Operation *Op = Whole.Rows.getDefiningOp();
    listSummands({Op->getOperand(0), Whole.Negated}, Depth - 1, Terms);
    listSummands({Op->getOperand(1), Whole.Negated != Subtracts}, Depth - 1,
                 Terms);
  }

  /// `V`, which has a field behind it, changed as `How` says.
  Value shift(gnn::Builder &B, Value V, plan::Shift How) {
    mlir::Operation *Op = V.getDefiningOp();
    if (llvm::isa<gnn::FieldOp>(Op)) {
      const plan::Shift Old = Views.lookup(Op);
      How.By = combineNumbers(How.Negated ? gnn::Fn::Sub : gnn::Fn::Add, How.By,
                              Old.By);
      How.Negated ^= Old.Negated;
      How.LessReferences |= Old.LessReferences;
      mlir::Operation *View = B.clone(*Op);
      Views[View] = std::move(How);
      return View->getResult(0);
    }
    if (llvm::isa<gnn::ApplyOp>(Op)) {
      How.Negated = !How.Negated;
      return shift(B, Op->getOperand(0), std::move(How));
    }
    if (auto Slice = llvm::dyn_cast<gnn::SliceOp>(Op))
      How.By = beforeSlice(How.By, Slice);
    const Value Input = shift(B, Op->getOperand(0), std::move(How));
    mlir::Operation *Moved = B.clone(*Op);
    Moved->setOperand(0, Input);
    return Moved->getResult(0);
  }

  /// Takes a field, the constants and the field's references out of `Terms`,
  /// whose sum is like `Sum`, and gives the view that is their sum. It is null
  /// if there is no call for one.
  Value takeView(gnn::Builder &B, llvm::SmallVectorImpl<Summand> &Terms,
                 Value Sum) {
    const auto IsField = [&](const Summand &Term) {
      return Term.Rows.getType() == Sum.getType() && fieldBehind(Term.Rows);
    };
    if (llvm::count_if(Terms, IsField) != 1)
      return {};
    const Summand Field = *llvm::find_if(Terms, IsField);
    plan::Shift How{.Negated = Field.Negated};
    llvm::SmallVector<Summand> Others;
    for (const Summand &Term : Terms) {
      if (const auto Found = Constants.find(Term.Rows);
          Found != Constants.end())
        How.By = combineNumbers(
            Term.Negated ? gnn::Fn::Sub : gnn::Fn::Add, How.By,
            broadcastNumbers(Found->second, gnn::shapeOf(Term.Rows),
                             gnn::shapeOf(Sum)));
      else if (!How.LessReferences && cancels(Term, Field))
        How.LessReferences = true;
      else if (!IsField(Term))
        Others.push_back(Term);
    }
    const bool IsCheap =
        Others.empty() && gnn::widthOf(fieldBehind(Field.Rows)) <= NarrowField;
    if (!llvm::all_of(How.By, [](double N) { return std::isfinite(N); }) ||
        !(IsCheap || How.LessReferences || plan::isLargeShift(How.By)))
      return {};
    Terms = std::move(Others);
    return shift(B, Field.Rows, std::move(How));
  }

  static Value addTo(gnn::Builder &B, Value Sum,
                     llvm::ArrayRef<Summand> Terms) {
    for (const Summand &Term : Terms)
      Sum = Term.Negated ? B.sub(Sum, Term.Rows) : B.add(Sum, Term.Rows);
    return Sum;
  }

  /// The frontend folds arithmetic on single numbers, but not on lists.
  bool foldConstant(gnn::ApplyOp Op) {
    using enum gnn::Fn;
    if (!llvm::is_contained({Neg, Add, Sub, Mul, Div}, Op.getFn()) ||
        !llvm::all_of(Op.getInputs(),
                      [&](Value V) { return Constants.contains(V); }))
      return false;
    const auto NumbersOf = [&](Value V) {
      return broadcastNumbers(Constants.at(V), gnn::shapeOf(V),
                              gnn::shapeOf(Op));
    };
    ConstantNumbers Result =
        combineNumbers(Op.getFn(), NumbersOf(Op.getInputs().front()),
                       NumbersOf(Op.getInputs().back()));
    Constants[Op] = std::move(Result);
    return true;
  }

  void visitApply(gnn::ApplyOp Op) {
    if (foldConstant(Op))
      return;
    llvm::SmallVector<Summand> Terms;
    listSummands({Op}, DeepestSum, Terms);
    gnn::Builder B(Op);
    if (const Value View = Terms.size() > 1 ? takeView(B, Terms, Op) : Value())
      Op.getResult().replaceAllUsesWith(addTo(B, View, Terms));
  }

  /// These metrics depend only on the difference of their operands.
  void visitMetric(gnn::MetricOp Op) {
    const Value Prediction = Op.getPrediction(), Target = Op.getTarget();
    if ((Op.getFunction() != "mae" && Op.getFunction() != "rmse") ||
        !fieldBehind(Target))
      return;
    llvm::SmallVector<Summand> Terms{{Target}};
    listSummands({Prediction, /*Negated=*/true}, DeepestSum, Terms);
    gnn::Builder B(Op);
    const Value View = takeView(B, Terms, Target);
    if (!View)
      return;
    for (Summand &Term : Terms)
      Term.Negated = !Term.Negated;
    Op.getPredictionMutable().set(B.broadcast(addTo(B, B.constant(0), Terms),
                                              gnn::setOf(Prediction),
                                              gnn::shapeOf(Prediction)));
    Op.getTargetMutable().set(View);
  }

  void declareView(gnn::FieldOp Op, plan::Shift How) {
    plan::Field &Field = *declarationOf(Op);
    auto Same = llvm::find_if(Field.Shifts, [&](plan::Shift Known) {
      Known.Suffix.clear();
      return Known == How;
    });
    if (Same == Field.Shifts.end() && !How.LessReferences &&
        Field.Shifts.size() >= MostShiftsOfField) {
      gnn::Builder B(Op);
      const Value By = B.constant(How.By, gnn::shapeOf(Op));
      Op.getResult().replaceAllUsesWith(
          addTo(B, By, {{B.clone(*Op)->getResult(0), How.Negated}}));
      Op.erase();
      return;
    }
    if (Same == Field.Shifts.end()) {
      How.Suffix = suffixOf(How, Field.Shifts.size() + 1);
      declareLabelView(Model,
                       gnn::setOf(Op).getTableName().str() + "." + Field.Name,
                       How.Suffix);
      Same = Field.Shifts.insert(Same, std::move(How));
    }
    Field.KeepsDigits = true;
    Op.setName(Op.getName().str() + Same->Suffix);
  }

  gnn::ModelOp Model;
  plan::Model &Declared;
  llvm::DenseMap<Value, ConstantNumbers> Constants;
  /// The copies of a field's op that are to read a view.
  llvm::DenseMap<mlir::Operation *, plan::Shift> Views;
};

} // namespace

void readShiftedFields(mlir::ModuleOp Module, plan::Model &Declared) {
  FieldShifter(*Module.getOps<gnn::ModelOp>().begin(), Declared).run();
}

} // namespace gnnc::codegen

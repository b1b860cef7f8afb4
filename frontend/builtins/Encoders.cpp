// The functions of a field that the runtime measures or derives.

#include "dialect/Fields.h"
#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"
#include "runtime/abi/EncodedViews.h"

namespace gnnc::frontend {
namespace {

/// Null unless the `data` block declares it.
plan::Field *declarationOf(Context &Ctx, const gnn::FieldRead &Read) {
  const auto Set = Ctx.Sets.find(Read.Set.getTableName());
  if (Set == Ctx.Sets.end())
    return nullptr;
  const auto Field = Set->second.Fields.find(Read.Name);
  if (Field == Set->second.Fields.end() || !Field->second.Index)
    return nullptr;
  return &Ctx.Declared.Tables[Set->second.Index].Fields[*Field->second.Index];
}

/// Null unless `Value` is just a declared float field or category.
plan::Field *fieldThatIs(Context &Ctx, const Term &Value) {
  if (const auto *C = Value.as<Category>())
    return C->Map && C->Map.getKind() == gnn::MapKind::Field
               ? declarationOf(Ctx, {C->Map.getFrom(), C->Map.getName()})
               : nullptr;
  auto Field =
      Value.is<Tensor>() ? Value.rows().getDefiningOp<gnn::FieldOp>() : nullptr;
  return Field ? declarationOf(Ctx, {gnn::setOf(Field), Field.getName()})
               : nullptr;
}

mlir::Value emptyCellsOf(Context &Ctx, const Term &Value,
                         const plan::Field &Declared) {
  return Ctx.builder().field(
      Declared.Name + plan::MissingSuffix, Value.domain().Set,
      Value.is<Tensor>() ? gnn::Shape(shapeOf(Value)) : gnn::Shape{1});
}

Term missing(Context &Ctx, Arguments Given) {
  const Term &Value = Given[0];
  // Only an empty time differs from itself.
  if (Value.is<Instant>()) {
    const Term Known = applyToTimes(Ctx, "==", Value, Value);
    return Known ? applyOperator(Ctx, "-", Value.with(1.0), Known) : Known;
  }
  const plan::Field *Declared = fieldThatIs(Ctx, Value);
  if (!Declared || Declared->Cells != plan::CellForm::Numbers) {
    Ctx.mismatch(Value,
                 "a `float`, `category` or `time` field, such as `paper.x`");
    return {};
  }
  if (!Declared->Fill && !Declared->FillsWithMean) {
    Ctx.error(Value.At, "`missing` needs a field with a fill value, and " +
                            quote(Declared->Name) + " has none")
        .help(Value.is<Tensor>() ? "add `= mean` or `= 0` to its declaration"
                                 : "add `= 0` to its declaration");
    return {};
  }
  return withRows(Value, emptyCellsOf(Ctx, Value, *Declared));
}

/// sign(x) * log(1 + |x|).
mlir::Value signedLog(gnn::Builder &B, mlir::Value X) {
  using gnn::Fn;
  const mlir::Value Size = B.apply(Fn::Log1p, B.apply(Fn::Abs, X));
  const mlir::Value Negated = B.apply(Fn::Neg, Size);
  return B.where(B.apply(Fn::Lt, {X, B.constant(0)}), Negated, Size);
}

Term standardize(Context &Ctx, Arguments Given) {
  const Term &Value = Given[0];
  const plan::Field *Declared =
      Value.is<Tensor>() ? fieldThatIs(Ctx, Value) : nullptr;
  if (!Declared) {
    Ctx.mismatch(Value, "a float field, such as `paper.x`")
        .help("`batch_norm` normalises a computed value");
    return {};
  }
  if (!Given[1].is<Nothing>() && !Given[1].is<bool>()) {
    Ctx.mismatch(Given[1], "`true` or `false`");
    return {};
  }
  plan::Standardization S{.Table = Value.domain().Set.getTableName().str(),
                          .Field = Declared->Name,
                          .Log = Given[1].integer() == 1};
  const std::string Prefix =
      "standardize." + S.Table + "." + S.Field + (S.Log ? ".log" : "");
  S.Mean = Prefix + ".mean";
  S.Deviation = Prefix + ".std";
  if (!Ctx.Parameters.contains(S.Mean))
    Ctx.Declared.Standardizations.push_back(S);
  const mlir::Value Mean = statistic(Ctx, S.Mean, Value, 0);
  const mlir::Value Deviation = statistic(Ctx, S.Deviation, Value, 1);
  if (!Mean || !Deviation)
    return {};
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Scaled =
      B.div(B.sub(S.Log ? signedLog(B, Value.rows()) : Value.rows(), Mean),
            Deviation);
  if (!Declared->FillsWithMean)
    return withRows(Value, Scaled);
  const mlir::Value Empty = emptyCellsOf(Ctx, Value, *Declared);
  return withRows(Value, B.where(Empty, B.constant(0), Scaled));
}

Term sumOfReferences(Context &Ctx, Arguments Given) {
  // The fit takes the cube of this.
  constexpr int64_t MostReferences = 512;
  const Term &Value = Given[0], &Kind = Given[1];
  plan::Field *Target = Value.is<Tensor>() ? fieldThatIs(Ctx, Value) : nullptr;
  const gnn::SetAttr Graphs = Value.domain().Set;
  if (!Target || Target->Cells != plan::CellForm::Numbers ||
      Graphs.getKind() != gnn::SetKind::Graphs) {
    Ctx.mismatch(Value, "a float field of a graph set, such as `mol.energy`");
    return {};
  }
  const plan::Field *By =
      Kind.is<Category>() ? fieldThatIs(Ctx, Kind) : nullptr;
  const std::string Nodes = By ? Kind.domain().Set.getTableName().str() : "";
  if (!By || findGraphs(Ctx, *Ctx.Sets.at(Nodes).Syntax) != Graphs) {
    Ctx.mismatch(Kind, "a category field of the nodes in " +
                           Value.domain().quoted() +
                           ", such as `atom.element`");
    return {};
  }
  if (By->Categories > MostReferences) {
    Ctx.mismatch(Kind, "a category of at most " +
                           std::to_string(MostReferences) + " values");
    return {};
  }
  if (!Target->ReferenceNodes.empty() &&
      (Target->ReferenceNodes != Nodes ||
       Target->ReferenceCategory != By->Name)) {
    Ctx.error(Kind.At, quote(Target->Name) + " already has references for " +
                           quote(Target->ReferenceNodes + "." +
                                 Target->ReferenceCategory))
        .help("a field has one set of references");
    return {};
  }
  Target->ReferenceNodes = Nodes;
  Target->ReferenceCategory = By->Name;
  return withRows(Value,
                  Ctx.builder().field(Target->Name + plan::ReferenceSuffix,
                                      Graphs, shapeOf(Value)));
}

} // namespace

void addEncoderBuiltins(BuiltinTable &Table) {
  Table["standardize"] = {"field log=", standardize};
  Table["missing"] = {"field", missing};
  Table["reference"] = {"field by", sumOfReferences};
}

} // namespace gnnc::frontend

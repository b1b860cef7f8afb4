#include "frontend/check/Evaluate.h"
#include "frontend/check/Origins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

using gnn::SetAttr;
using plan::FieldKind;
using plan::TableKind;

bool setFill(Context &Ctx, plan::Field &F, const Term &Fill) {
  if (F.Kind == FieldKind::Time) {
    Ctx.warning(Fill.At, "a time takes no fill value, so this has no effect")
        .help("a row whose time is empty is seen by no seed");
    return true;
  }
  F.Fill = Fill.number();
  if (F.Kind == FieldKind::Float) {
    if (std::abs(F.Fill.value_or(NAN)) <= std::numeric_limits<float>::max())
      return true;
    Ctx.mismatch(Fill, "a finite number to fill empty cells");
    return false;
  }
  const auto Integer = toInteger(Ctx, Fill);
  if (!Integer || (*Integer >= 0 && *Integer < F.Categories))
    return Integer.has_value();
  Ctx.mismatch(Fill,
               "a category from 0 to " + std::to_string(F.Categories - 1));
  return false;
}

/// Whether the fill is the word `mean`, and no const has that name.
bool fillsWithMean(Context &Ctx, const ast::Slot &Slot) {
  return Slot.Default && Slot.Default->Kind == ast::Expr::Form::Name &&
         Slot.Default->Name.Text == "mean" &&
         !isOwnName(Ctx, Slot.Default->Name);
}

/// For `categories(n)` and `words(n)`.
std::optional<plan::Field> declareText(Context &Ctx, const ast::Slot &Slot,
                                       plan::Field F) {
  const ast::Type &Type = Slot.Declared;
  const auto Size = toCategorySize(Ctx, evaluate(Ctx, Type.Sizes[0]));
  if (Slot.Default)
    Ctx.error(Slot.Default->Where,
              quote(Type.Name.Text) + " takes no fill value")
        .help("an empty cell reads as zeros");
  if (!Size || Slot.Default)
    return std::nullopt;
  F.Shape = {*Size};
  F.Cells = plan::CellForm::Words;
  if (Type.Name.Text == "words")
    return F;
  F.Cells = plan::CellForm::NameSet;
  F.Categories = *Size;
  F.Separator = "|";
  if (Type.Sizes.size() == 1)
    return F;
  const Term Separator = evaluate(Ctx, Type.Sizes[1]);
  if (!Separator.is<std::string>() || Separator.as<std::string>()->empty()) {
    Ctx.mismatch(Separator, R"(a separator, such as "|" or ",")");
    return std::nullopt;
  }
  F.Separator = *Separator.as<std::string>();
  return F;
}

std::optional<plan::Field> declareField(Context &Ctx, const ast::Slot &Slot) {
  const ast::Type &Type = Slot.Declared;
  if (Type.Name.Text == "time" && !Slot.Marker.Text.empty())
    Ctx.error(Slot.Marker.Where,
              "a time cannot be a " + quote(Slot.Marker.Text))
        .help("a time is never hidden from the network");
  plan::Field F{.Name = Slot.Name.str(), .Names = Type.Names, .Used = false};
  if (Type.Name.Text == "categories" || Type.Name.Text == "words")
    return declareText(Ctx, Slot, std::move(F));
  if (Type.Name.Text == "time") {
    F.Kind = FieldKind::Time;
  } else if (Type.Name.Text == "category") {
    const auto Size = toCategorySize(Ctx, evaluate(Ctx, Type.Sizes[0]));
    if (!Size)
      return std::nullopt;
    F.Kind = FieldKind::Category;
    F.Categories = *Size;
  } else if (const auto Dims = evaluateShape(Ctx, Type)) {
    F.Shape.assign(Dims->begin(), Dims->end());
  } else {
    return std::nullopt;
  }
  F.FillsWithMean = fillsWithMean(Ctx, Slot);
  if (F.FillsWithMean && F.Kind != FieldKind::Float) {
    Ctx.error(Slot.Default->Where, "only a `float` can be filled with `mean`");
    return std::nullopt;
  }
  if (Slot.Default && !F.FillsWithMean && !inheritsTime(Slot) &&
      !setFill(Ctx, F, evaluate(Ctx, *Slot.Default)))
    return std::nullopt;
  return F;
}

void declareSet(Context &Ctx, const ast::Set &S) {
  auto &Tables = Ctx.Declared.Tables;
  const auto [Entry, IsNew] =
      Ctx.Sets.emplace(S.Name.Text, DeclaredSet{&S, {}, Tables.size()});
  DeclaredSet &Known = Entry->second;
  if (!IsNew) {
    reportDuplicate(Ctx.Messages, "set", S.Name.Text, S.Name.Where,
                    Known.Syntax->Name.Where);
    return;
  }
  plan::Table T{S.Name.str(), TableKind::Edges, S.Graphs.str(), S.Source.str(),
                S.Destination.str()};
  T.Timeless = S.Timeless;
  if (S.Keyword.Text == "graphs") {
    T.Kind = TableKind::Graphs;
    Known.Set = SetAttr::graphs(Ctx.ir(), T.Name);
  } else if (S.Keyword.Text == "nodes") {
    T.Kind = TableKind::Nodes;
    Known.Set = SetAttr::nodes(Ctx.ir(), T.Name);
  }
  for (const ast::Slot &Slot : S.Fields) {
    const auto [Field, IsFirst] =
        Known.Fields.emplace(Slot.Name.Text, DeclaredField{&Slot});
    if (!IsFirst) {
      reportDuplicate(Ctx.Messages, "field", Slot.Name.Text, Slot.Name.Where,
                      Field->second.Syntax->Name.Where);
    } else if (auto F = declareField(Ctx, Slot)) {
      if (S.Timeless && F->Kind == FieldKind::Time)
        Ctx.error(Slot.Name.Where,
                  quote(T.Name) + " is timeless, so it can have no time field")
            .help("remove this field, or the word `timeless`");
      Field->second.Index = T.Fields.size();
      T.Fields.push_back(std::move(*F));
    }
  }
  Tables.push_back(std::move(T));
}

void connectSet(Context &Ctx, DeclaredSet &Known) {
  const ast::Set &S = *Known.Syntax;
  if (!S.Graphs.Text.empty()) {
    const SetAttr Graphs = findNodes(Ctx, S.Graphs);
    if (Graphs && Graphs.getKind() != gnn::SetKind::Graphs)
      Ctx.error(S.Graphs.Where, quote(S.Graphs.Text) + " is not a graph set")
          .help("declare it as " + quote("graphs " + S.Graphs.str()));
  }
  if (Known.Set)
    return;
  const SetAttr Source = findNodes(Ctx, S.Source);
  const SetAttr Destination = findNodes(Ctx, S.Destination);
  if (Source && Destination)
    Known.Set = SetAttr::edges(S.Name.Text, Source, Destination);
}

Term fieldValue(Context &Ctx, const plan::Field &F, Domain Owner) {
  if (F.Kind == FieldKind::Time)
    return {Instant{F.Name, Owner.Set, Owner, {}}};
  if (F.Kind == FieldKind::Float)
    return {
        Tensor{Ctx.builder().field(F.Name, Owner.Set, F.Shape), Owner.Flipped}};
  return {Category{F.Categories,
                   gnn::MapAttr::field(F.Name, Owner.Set, F.Categories),
                   {},
                   Owner.Flipped}};
}

/// An added loop is in no split, and a member is in its node's.
Term splitOf(Context &Ctx, Domain Rows, Domain Owner) {
  SetAttr Table = Owner.Set;
  gnn::MapAttr Path = originMap(Rows.Set, Table);
  if (Table.getKind() == gnn::SetKind::Members) {
    Path = gnn::MapAttr::of(gnn::MapKind::Source, Table);
    Table = Table.getSourceSet();
  }
  const int64_t Size = plan::SplitNames.size();
  return pull(
      Ctx, {Category{Size, gnn::MapAttr::field(plan::SplitField, Table, Size)}},
      Path, Rows);
}

bool isSplit(const Term &T) {
  gnn::MapAttr Map = T.is<Category>() ? T.as<Category>()->Map : nullptr;
  while (Map && Map.getKind() == gnn::MapKind::Compose)
    Map = llvm::cast<gnn::MapAttr>(Map.getParts()[1]);
  return Map && Map.getName() == plan::SplitField;
}

} // namespace

void declareData(Context &Ctx) {
  for (const Unit *U : Ctx.Code.userUnits())
    for (const ast::Set &S : U->Tree.Sets)
      declareSet(Ctx, S);
  for (const plan::Table &T : Ctx.Declared.Tables)
    connectSet(Ctx, Ctx.Sets.at(T.Name));
  declareOrigins(Ctx);
}

const DeclaredSet *findSet(Context &Ctx, const ast::Word &Name) {
  const auto Known = Ctx.Sets.find(Name.Text);
  if (Known == Ctx.Sets.end() || Ctx.isStandard(Name.Where))
    return nullptr;
  return &Known->second;
}

SetAttr findNodes(Context &Ctx, const ast::Word &Name) {
  const auto Local = Ctx.frame().Names.find(Name.Text);
  if (Local != Ctx.frame().Names.end()) {
    const auto *Set = Local->second.as<Domain>();
    if (Set && !Set->isEdges())
      return Set->Set;
  }
  const DeclaredSet *Known = findSet(Ctx, Name);
  if (Known && Known->Syntax->Keyword.Text != "edges")
    return Known->Set;
  if (Known)
    Ctx.error(Name.Where,
              "expected a node set, found the edge set " + quote(Name.Text));
  else if (Local == Ctx.frame().Names.end() || Local->second)
    Ctx.error(Name.Where, "unknown node set " + quote(Name.Text))
        .suggest(Name.Text, keysOf(Ctx.Sets));
  return {};
}

Term readField(Context &Ctx, const Term &Set, const ast::Word &Name) {
  const auto *Given = Set.as<Domain>();
  if (!Given) {
    Ctx.mismatch(Set, "a set before " + quote("." + Name.str()));
    return {};
  }
  if (Given->Set.getScored() && Name.Text == "label")
    return {Tensor{Ctx.builder().field(plan::LinkLabel, Given->Set, {1}),
                   Given->Flipped}};
  Domain Owner = *Given;
  while (Owner.Set.getBase())
    Owner.Set = Owner.Set.getBase();
  const auto Known = Ctx.Sets.find(Owner.Set.getTableName());
  const std::map<std::string_view, DeclaredField> NoFields;
  const auto &Fields =
      Known == Ctx.Sets.end() ? NoFields : Known->second.Fields;
  const auto Field = Fields.find(Name.Text);
  if (Field == Fields.end() && Name.Text == "split")
    return splitOf(Ctx, *Given, Owner);
  if (Field == Fields.end()) {
    Ctx.error(Name.Where, Given->quoted() + " has no field " + quote(Name.Text))
        .offer(Name.Text, keysOf(Fields), "its fields are");
    return {};
  }
  const auto &[Syntax, Index] = Field->second;
  if (!Index)
    return {};
  const plan::Table &Table = Ctx.Declared.Tables[Known->second.Index];
  Term Value = fieldValue(Ctx, Table.Fields[*Index], Owner);
  Value.From = Syntax->Name.Where.through(Syntax->Declared.Where);
  // Where loops are added, it stays on its own set for `on_loops` to move.
  return addsLoops(Given->Set, Owner.Set) ? Value : moveTo(Ctx, Value, *Given);
}

Term numberSplit(Context &Ctx, const Term &T, const Term &Other) {
  if (!T.is<std::string>() || !isSplit(Other))
    return T;
  const auto *Found = llvm::find(plan::SplitNames, *T.as<std::string>());
  if (Found != plan::SplitNames.end())
    return T.with(int64_t{Found - plan::SplitNames.begin()});
  Ctx.mismatch(T, R"("train", "val" or "test")");
  return {};
}

} // namespace gnnc::frontend

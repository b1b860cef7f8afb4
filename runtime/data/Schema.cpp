#include "runtime/data/Schema.h"

#include "runtime/data/SparseRows.h"
#include "runtime/data/formats/Limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace gnnc::data {

int64_t widthOf(const plan::Field &Declared) {
  int64_t Width = 1;
  for (const int64_t Size : Declared.Shape)
    if (__builtin_mul_overflow(Width, Size, &Width) || Width > MaxWidth)
      throw LimitError(fmt::format("`{}` has over {} numbers in a row, which "
                                   "is the limit",
                                   describe(Declared), MaxWidth));
  return Declared.Kind == plan::FieldKind::Float ? Width : 1;
}

std::string stringLiteral(std::string_view Text) {
  std::string Spelled;
  for (const char C : Text)
    Spelled.append(C == '"' || C == '\\' ? 1 : 0, '\\') +=
        std::iscntrl(static_cast<unsigned char>(C)) != 0 ? ' ' : C;
  return '"' + Spelled + '"';
}

std::string describe(const plan::Field &Declared) {
  if (Declared.Cells == plan::CellForm::Words)
    return fmt::format("{}: words({})", Declared.Name, Declared.Shape[0]);
  if (Declared.Cells == plan::CellForm::NameSet)
    return fmt::format("{}: categories({}{})", Declared.Name, Declared.Shape[0],
                       Declared.Separator.empty() || Declared.Separator == "|"
                           ? ""
                           : ", " + stringLiteral(Declared.Separator));
  if (Declared.Kind == plan::FieldKind::Time)
    return Declared.Name + ": time";
  if (Declared.Kind == plan::FieldKind::Category)
    return fmt::format("{}: category({}{})", Declared.Name, Declared.Categories,
                       Declared.Names ? ", names" : "");
  if (Declared.Shape.empty() || Declared.Shape == std::vector<int64_t>{1})
    return Declared.Name + ": float";
  return fmt::format("{}: float[{}]", Declared.Name,
                     fmt::join(Declared.Shape, ", "));
}

std::string describe(const plan::Table &Declared) {
  if (Declared.Kind == plan::TableKind::Graphs)
    return "graphs " + Declared.Name;
  if (Declared.Kind == plan::TableKind::Edges)
    return fmt::format("edges {}: {} -> {}", Declared.Name, Declared.Source,
                       Declared.Destination);
  return "nodes " + Declared.Name +
         (Declared.Graphs.empty() ? "" : " in " + Declared.Graphs);
}

Dataset emptyDataset(const plan::Model &Model) {
  const auto PositionOf = [&](const std::string &Name) {
    const auto Found =
        std::ranges::find(Model.Tables, Name, &plan::Table::Name);
    if (Found == Model.Tables.end() || Found->Kind == plan::TableKind::Edges)
      throw Error("there is no node or graph set called " + quote(Name));
    return static_cast<int>(Found - Model.Tables.begin());
  };
  Dataset Data;
  for (const plan::Table &Declared : Model.Tables) {
    Table &Added =
        Data.Tables.emplace_back(Table{Declared.Name, Declared.Kind});
    if (Declared.Kind == plan::TableKind::Edges) {
      Added.SourceTable = PositionOf(Declared.Source);
      Added.DestinationTable = PositionOf(Declared.Destination);
    } else if (!Declared.Graphs.empty()) {
      Added.GraphTable = PositionOf(Declared.Graphs);
    }
  }
  return Data;
}

plan::Table shapeOf(const Dataset &Data, const Table &Rows) {
  const auto NameOf = [&](int Position) {
    return Position < 0 ? "" : Data.Tables[Position].Name;
  };
  return {Rows.Name, Rows.Kind, NameOf(Rows.GraphTable),
          NameOf(Rows.SourceTable), NameOf(Rows.DestinationTable)};
}

plan::Field observe(const Field &Column) {
  plan::Field Observed{Column.Name, Column.Kind, {Column.Width}};
  Observed.Names = !Column.CategoryNames.empty();
  Observed.Categories = std::ssize(Column.CategoryNames);
  for (const int32_t Code : *Column.Categories)
    Observed.Categories = std::max(Observed.Categories, int64_t{Code} + 1);
  const auto &Floats = Column.Sparse ? Column.Sparse->Values : Column.Floats;
  Observed.Label = std::ranges::count(*Column.Categories, NoCategory) > 0 ||
                   std::ranges::count(*Column.Times, NoTime) > 0 ||
                   std::ranges::count_if(*Floats, [](float Value) {
                     return std::isnan(Value);
                   }) > 0;
  return Observed;
}

std::optional<Spelling> knownSpelling(const LoadOptions &Options,
                                      const std::string &Table,
                                      const std::string &Field) {
  const auto Found = Options.KnownCategories.find(Table + "." + Field);
  return Found == Options.KnownCategories.end() ? std::nullopt
                                                : std::optional(Found->second);
}

template <typename T>
static Lazy<Array<T>> filled(int64_t Rows, int64_t Width, T Value) {
  return Lazy<Array<T>>::deferred([=] {
    auto Values = Array<T>::ofRows(Rows, Width);
    std::ranges::fill(Values, Value);
    return Values;
  });
}

Field absentLabel(const plan::Field &Declared, int64_t Rows) {
  Field Result{Declared.Name, Declared.Kind, widthOf(Declared), false};
  if (Declared.Kind == plan::FieldKind::Float)
    Result.Floats =
        filled(Rows, Result.Width, std::numeric_limits<float>::quiet_NaN());
  else if (Declared.Kind == plan::FieldKind::Category)
    Result.Categories = filled(Rows, 1, NoCategory);
  else
    Result.Times = filled(Rows, 1, NoTime);
  return Result;
}

} // namespace gnnc::data

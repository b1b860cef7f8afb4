// What a program declares: its data, its learned values and its settings.

#ifndef GNNC_RUNTIME_ABI_MODEL_H
#define GNNC_RUNTIME_ABI_MODEL_H

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc::plan {

enum class FieldKind : uint8_t { Float, Category, Time };

/// The rows on which the network sees the values of a target.
enum class Shown : uint8_t { Never, TrainingRows, AllRows };

/// What the cells of a float field hold.
enum class CellForm : uint8_t {
  Numbers,
  /// `categories(n)`: names between separators.
  NameSet,
  /// `words(n)`: free text.
  Words
};

/// A view of a float field that the runtime works out in 64 bits: the field,
/// perhaps less its references and then negated, plus a constant.
struct Shift {
  /// Follows the field's name.
  std::string Suffix;
  /// One number for all columns, or one for each.
  std::vector<double> By{0};
  bool LessReferences = false, Negated = false;

  bool operator==(const Shift &) const = default;
};

struct Field {
  std::string Name;
  FieldKind Kind = FieldKind::Float;
  /// The shape of one row of a float field.
  std::vector<int64_t> Shape;
  /// The n of `category(n)`.
  int64_t Categories = 0;
  /// Declared as `category(n, names)`.
  bool Names = false;
  std::optional<double> Fill;
  /// Only losses and metrics read it under its own name, so it may be empty:
  /// NaN, or -1 for a category.
  bool Label = false;
  /// Anything in the model reads it.
  bool Used = true;
  /// The network reads a target as `shownName`. On other rows and in empty
  /// cells, that has `ShownFill`, or else 0 or no category.
  plan::Shown Shown = plan::Shown::Never;
  std::optional<double> ShownFill;
  /// A loss reads this label from other rows than its own. Training then reads
  /// `trainingName`, which is empty outside the training rows, and validation
  /// `untestedName`, which is empty on the test rows.
  bool CrossesRows = false;
  /// A category that nothing carries from its own row to another.
  bool StaysInRow = false;
  /// An output compares a prediction with this label.
  bool InOutput = false;
  CellForm Cells = CellForm::Numbers;
  /// Between the names of a NameSet.
  std::string Separator;
  /// Declared with `= mean`.
  bool FillsWithMean = false;
  /// The model asks which of its cells were empty.
  bool ReadsMissing = false;
  /// Every number keeps the digits that 32 bits lack, and not only large ones.
  bool KeepsDigits = false;
  std::vector<Shift> Shifts;
  /// For `reference`: a node set, and its category that has one for each value.
  std::string ReferenceNodes, ReferenceCategory;

  /// Whether a prediction reads it as a label, if the data has it.
  bool servesPrediction() const {
    return InOutput || Shown != plan::Shown::Never;
  }
};

// The runtime derives the fields that these name. No program can declare one.

inline std::string shownName(std::string_view Field) {
  return std::string(Field) + " (shown)";
}
inline std::string trainingName(std::string_view Field) {
  return std::string(Field) + " (training)";
}
/// It also names the results of a loss or metric that read such fields.
inline std::string untestedName(std::string_view Field) {
  return std::string(Field) + " (untested)";
}
/// A category that numbers each row's split as `SplitNames` does.
inline constexpr const char *SplitField = "(split)";
inline constexpr std::array<std::string_view, 3> SplitNames{"train", "val",
                                                            "test"};
/// In the tables of a graph set: 1 in the graphs that training needs, else 0.
inline constexpr const char *CountedField = "(counted)";

enum class TableKind : uint8_t { Graphs, Nodes, Edges };

/// How the cells of a column are spelled.
struct CellStyle {
  /// The texts that stand for an empty cell.
  std::vector<std::string> Missing;
  /// As strptime takes it, or empty for integers and ISO 8601.
  std::string DateFormat;
};

/// A time that each row takes from another table's.
struct InheritedTime {
  /// "src", "dst" or "graph", or else empty, and then `Edges` lead there.
  std::string End, Edges;
  std::string Field;
};

/// Where a set's rows are in the user's files. With nothing set, they are in
/// the table of its name, under the names that the model gives them.
struct TableOrigin {
  /// A table's or file's name, or a glob.
  std::string File;
  /// The headings of a file that has none.
  std::vector<std::string> Header;
  /// The columns that are `id`, `src`, `dst`, `graph`, `split` or a field.
  /// Several make one id, and none says that the table has no such column.
  std::map<std::string, std::vector<std::string>> Columns;
  /// For edges that are a foreign key: the columns that name their
  /// destinations, in the table of their sources.
  std::vector<std::string> ForeignKey;
  /// The columns that are left out on purpose.
  std::vector<std::string> Skipped;
  /// For all columns, and for single fields.
  CellStyle Style;
  std::map<std::string, CellStyle> FieldStyles;
  /// By field.
  std::map<std::string, InheritedTime> Inherited;
  /// The values of the split's column, as `SplitNames` orders them.
  std::array<std::vector<std::string>, 3> SplitValues;
  /// For a split by date: the time field, and the first times for validation
  /// and for testing. Either may be empty.
  std::string SplitTime, ValidationFrom, TestFrom;
  /// Edges that name an unknown id are left out, and not refused.
  bool DropsDangling = false;
};

/// One set of the `data` block.
struct Table {
  std::string Name;
  TableKind Kind = TableKind::Nodes;
  /// The graph set of `nodes ... in`, or empty.
  std::string Graphs;
  /// The node or graph sets at the ends of an edge set.
  std::string Source, Destination;
  std::vector<Field> Fields;
  /// Every seed may see its rows, whatever dates the data has for them.
  bool Timeless = false;
  /// A loss or a metric is on its rows.
  bool Judged = false;
  /// The network depends on its split, in prediction too.
  bool ReadsSplit = false;
  TableOrigin Origin;
};

enum class InitKind : uint8_t { Constant, Glorot, Normal, Uniform };

/// A range of a parameter's axis that has `Unit` places for each value of a
/// category field.
struct CategoryPart {
  std::string Table, Field;
  int64_t Axis = 0, Offset = 0, Unit = 1;
};

/// A named f32 tensor of a weights file.
struct Parameter {
  std::string Name;
  /// The table with one row of `Shape` for each of its rows, or empty.
  std::string Table;
  std::vector<int64_t> Shape;
  InitKind Init = InitKind::Constant;
  /// The constant, the standard deviation or the bound.
  double InitValue = 0;
  /// False for a statistic, which has no gradient and which a file may lack.
  bool Learned = true;
  /// Where it was declared, as `file:line`.
  std::string Place;
  std::vector<CategoryPart> Categories;
};

/// The runtime fills two statistics from a float field's training rows before
/// the first step, unless the weights hold them. A deviation of 0 becomes 1.
struct Standardization {
  std::string Table, Field;
  /// Names of parameters.
  std::string Mean, Deviation;
  /// They are those of sign(x) * log(1 + |x|).
  bool Log = false;
};

/// One line of the `train` block, spelled as its flag's value would be:
/// `lr["*.b"] = 0.1` is {"lr", "*.b", "0.1"}, a list is "15,10", and a schedule
/// is "cosine(5)", "step(10,0.5)" or "plateau(0.5,3)".
struct Setting {
  std::string Key, Pattern, Value;
};

/// The arguments of `pairs`.
struct Links {
  /// The edge table, or empty if the model scores no links.
  std::string Table;
  int64_t Negatives = 10;
  bool CorruptSource = true, CorruptDestination = true;
  bool Hide = true, Filter = false;

  bool operator==(const Links &) const = default;
};

/// The field of scored links that is 1 for an edge and 0 for a corrupted copy.
/// No program can declare one of this name.
inline constexpr const char *LinkLabel = "(label)";

struct Model {
  std::vector<Table> Tables;
  std::vector<Parameter> Parameters;
  std::vector<Standardization> Standardizations;
  std::vector<Setting> Settings;
  Links Scored;
  /// That of text with no byte-order mark, or empty for UTF-8.
  std::string Encoding;
  /// The tables of a folder that are left out on purpose, as globs.
  std::vector<std::string> SkippedFiles;
};

/// The first of `All` that has this name, or null.
auto *findNamed(auto &All, std::string_view Name) {
  auto Found = std::ranges::find(
      All, Name, &std::ranges::range_value_t<decltype(All)>::Name);
  return Found == All.end() ? nullptr : &*Found;
}

} // namespace gnnc::plan

#endif

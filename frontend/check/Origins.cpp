#include "frontend/check/Origins.h"

#include "frontend/check/Evaluate.h"

#include <functional>

namespace gnnc::frontend {
namespace {

using Form = ast::Expr::Form;
using Texts = std::vector<std::string>;
using KeyReaders =
    std::map<std::string_view, std::function<void(const ast::Expr &)>>;

/// Whether `E` is `2024-01-31`, which would be the number 1992.
bool looksLikeDate(const ast::Expr &E) {
  return E.Kind == Form::Chain && E.Operands.size() == 3 &&
         llvm::all_of(E.Labels, [](auto &Sign) { return Sign.Text == "-"; }) &&
         llvm::all_of(E.Operands,
                      [](auto &Part) { return Part.Kind == Form::Literal; });
}

/// The setting that picks the set's column called `Name`, or nothing.
std::string_view settingFor(const plan::Table &Set, std::string_view Name) {
  const bool IsEdges = Set.Kind == plan::TableKind::Edges;
  if (Name == "id" && !IsEdges)
    return "key";
  const bool Has = Name == "split" ||
                   (Name == "graph" && !Set.Graphs.empty()) ||
                   (IsEdges && (Name == "src" || Name == "dst"));
  return Has ? Name : "";
}

class OriginReader {
public:
  explicit OriginReader(Context &Ctx) : Ctx(Ctx) {}

  void run() {
    plan::CellStyle Style;
    KeyReaders Keys = styleKeys(Style);
    Keys["encoding"] = text(Ctx.Declared.Encoding);
    Keys["skip"] = texts(Ctx.Declared.SkippedFiles);
    std::vector<ast::Setting> Settings;
    for (const Unit *U : Ctx.Code.userUnits())
      llvm::append_range(Settings, U->Tree.DataSettings);
    read(Settings, Keys, "`data`");
    for (plan::Table &Set : Ctx.Declared.Tables) {
      const ast::Set &Syntax = *Ctx.Sets.at(Set.Name).Syntax;
      // A foreign key takes the style of the table that it is read from.
      if (llvm::none_of(Syntax.Settings, [](const ast::Setting &Each) {
            return Each.Key.Text == "foreign_key";
          }))
        Set.Origin.Style = Style;
      readSet(Set, Syntax);
    }
    for (const plan::Table &Set : Ctx.Declared.Tables)
      if (!checkAncestors(Set))
        return;
  }

private:
  bool lacksQuotes(const ast::Expr &E) {
    if (E.Kind == Form::Field)
      return lacksQuotes(E.Operands[0]);
    return looksLikeDate(E) || (E.Kind == Form::Name && E.Name.Text != "none" &&
                                !isOwnName(Ctx, E.Name));
  }

  Term valueOf(const ast::Expr &E) {
    const llvm::ArrayRef<ast::Expr> Items =
        E.Kind == Form::List ? llvm::ArrayRef(E.Operands) : llvm::ArrayRef(E);
    for (const ast::Expr &Item : Items) {
      if (!lacksQuotes(Item))
        continue;
      Diagnostic &D = Ctx.error(Item.Where, "this text needs quotes");
      if (Item.Kind == Form::Name)
        D.suggest(Item.Name.Text, Ctx.Code.constNames(Item.Where));
      D.help("write " +
             quote('"' + std::string(Ctx.Files.text(Item.Where)) + '"'));
      return {};
    }
    return evaluate(Ctx, E);
  }

  /// Whole numbers stand for their digits, as in `missing = -1`.
  std::string textOf(const Term &T) {
    if (const auto *Integer = T.as<int64_t>())
      return std::to_string(*Integer);
    if (const auto *Text = T.as<std::string>())
      return *Text;
    Ctx.mismatch(T, "a string");
    return {};
  }

  KeyReaders::mapped_type text(std::string &Out) {
    return [this, &Out](const ast::Expr &E) {
      const Term T = valueOf(E);
      Out = textOf(T);
      if (T.is<std::string>() && Out.empty())
        Ctx.error(E.Where, "this cannot be empty");
    };
  }

  /// One, a list, or `none`.
  Texts textsOf(const ast::Expr &E) {
    const Term T = valueOf(E);
    const auto *Several = T.as<List>();
    if (!Several)
      return T.is<Nothing>() ? Texts{} : Texts{textOf(T)};
    Ctx.spend(Several->Elements);
    Texts All;
    for (const Term &Item : *Several->Items)
      All.push_back(textOf(Item));
    return All;
  }

  KeyReaders::mapped_type texts(Texts &Out) {
    return [this, &Out](const ast::Expr &E) { Out = textsOf(E); };
  }

  Texts headingsOf(const ast::Expr &E) {
    Texts Given = textsOf(E);
    if (Given.empty())
      Ctx.error(E.Where, "this needs the heading of a column");
    return Given;
  }

  KeyReaders::mapped_type columns(plan::Table &Set, const std::string &Role) {
    return [this, &Set, Role](const ast::Expr &E) {
      Set.Origin.Columns[Role] =
          Role == "id" || Role == "split" ? textsOf(E) : headingsOf(E);
    };
  }

  KeyReaders styleKeys(plan::CellStyle &Style) {
    return {{"missing", texts(Style.Missing)},
            {"date_format", text(Style.DateFormat)}};
  }

  /// Returns where each key was given.
  std::map<std::string_view, Span> read(llvm::ArrayRef<ast::Setting> Settings,
                                        const KeyReaders &Keys,
                                        const std::string &Owner) {
    std::map<std::string_view, Span> Seen;
    for (const ast::Setting &S : Settings) {
      const auto Known = Keys.find(S.Key.Text);
      if (Known == Keys.end())
        Ctx.error(S.Key.Where, Owner + " has no setting " + quote(S.Key.Text))
            .offer(S.Key.Text, keysOf(Keys), "its settings are");
      else if (S.Pattern)
        Ctx.error(S.Pattern->Where, quote(S.Key.Text) + " takes no pattern");
      else if (!Seen.emplace(S.Key.Text, S.Key.Where).second)
        reportDuplicate(Ctx.Messages, "key", S.Key.Text, S.Key.Where,
                        Seen[S.Key.Text]);
      else
        Known->second(S.Value);
    }
    return Seen;
  }

  KeyReaders keysOfSet(plan::Table &Set) {
    plan::TableOrigin &Origin = Set.Origin;
    KeyReaders Keys = styleKeys(Origin.Style);
    Keys.insert({{"file", text(Origin.File)},
                 {"columns", texts(Origin.Header)},
                 {"skip", texts(Origin.Skipped)},
                 {"split", columns(Set, "split")},
                 {"val_from", text(Origin.ValidationFrom)},
                 {"test_from", text(Origin.TestFrom)}});
    for (const auto [Name, Values] :
         llvm::zip(plan::SplitNames, Origin.SplitValues))
      Keys[Name] = texts(Values);
    if (!Set.Graphs.empty())
      Keys["graph"] = columns(Set, "graph");
    if (Set.Kind != plan::TableKind::Edges) {
      Keys["key"] = columns(Set, "id");
      return Keys;
    }
    Keys["src"] = columns(Set, "src");
    Keys["dst"] = columns(Set, "dst");
    Keys["foreign_key"] = [this, &Origin](const ast::Expr &E) {
      Origin.ForeignKey = headingsOf(E);
    };
    Keys["dangling"] = [this, &Origin](const ast::Expr &E) {
      const Term T = valueOf(E);
      const std::string Given = T.is<std::string>() ? textOf(T) : "";
      Origin.DropsDangling = Given == "drop";
      if (Given != "drop" && Given != "error")
        Ctx.mismatch(T, R"("drop" or "error")");
    };
    return Keys;
  }

  void readSet(plan::Table &Set, const ast::Set &Syntax) {
    const auto Given = read(Syntax.Settings, keysOfSet(Set),
                            quote(Syntax.Keyword.str() + " " + Set.Name));
    const auto Exclude = [&](std::string_view Key, const Texts &Others,
                             const std::string &Why) {
      for (const std::string &Other : Others)
        if (Given.contains(Key) && Given.contains(Other))
          Ctx.error(Given.at(Other),
                    quote(Other) + " cannot go with " + quote(Key))
              .help(Why);
    };
    Exclude("foreign_key", {"file", "columns", "src", "dst", "skip"},
            "a foreign key is read from the table of " + quote(Set.Source));
    const std::string_view Date =
        Given.contains("val_from") ? "val_from" : "test_from";
    Exclude(Date, {"train", "val", "test"},
            "a split goes either by date or by a column's values");
    if (Given.contains(Date))
      findSplitTime(Set, Given.at(Date));
    else
      checkSplitValues(Set.Origin, Given);
    for (const ast::Slot &Field : Syntax.Fields)
      readField(Set, Field);
  }

  void checkSplitValues(const plan::TableOrigin &Origin,
                        const std::map<std::string_view, Span> &Given) {
    const bool HasNoColumn =
        Origin.Columns.contains("split") && Origin.Columns.at("split").empty();
    std::map<std::string_view, std::string_view> Owners;
    for (const auto [Key, Values] :
         llvm::zip(plan::SplitNames, Origin.SplitValues)) {
      if (HasNoColumn && !Values.empty()) {
        Ctx.error(Given.at(Key), quote(Key) + " cannot go with `split = none`")
            .help("name the column that has these values");
        return;
      }
      for (const std::string &Value : Values) {
        const std::string_view Owner = Owners.emplace(Value, Key).first->second;
        // Values that were refused are empty.
        if (Owner == Key || (Value.empty() && Ctx.Messages.hasErrors()))
          continue;
        Ctx.error(Given.at(Key), quote(Value) + " is in both " + quote(Owner) +
                                     " and " + quote(Key));
        return;
      }
    }
  }

  /// `split` names the field if the set has several.
  void findSplitTime(plan::Table &Set, Span Where) {
    Texts &Named = Set.Origin.Columns["split"];
    Texts Times;
    for (const plan::Field &Each : Set.Fields)
      if (Each.Kind == plan::FieldKind::Time &&
          (Named.empty() || Named == Texts{Each.Name}))
        Times.push_back(Each.Name);
    Named.clear();
    Set.Origin.SplitTime = Times.empty() ? "?" : Times.front();
    if (Times.size() != 1)
      Ctx.error(Where,
                "a split by date needs one time field of " + quote(Set.Name))
          .help(
              R"(declare one, and among several name it with `split = "at"`)");
  }

  void readField(plan::Table &Set, const ast::Slot &Field) {
    const std::string Name = Field.Name.str();
    if (inheritsTime(Field))
      inherit(Set, Name, *Field.Default);
    if (Field.Settings.empty())
      return;
    if (inheritsTime(Field)) {
      Ctx.error(Field.Settings[0].Key.Where,
                "an inherited time is in no column, so it takes no settings");
      return;
    }
    plan::CellStyle Style;
    KeyReaders Keys = styleKeys(Style);
    Keys["column"] = [&](const ast::Expr &E) {
      const std::string_view Setting = settingFor(Set, Name);
      if (Setting.empty())
        Set.Origin.Columns[Name] = {textOf(valueOf(E))};
      else
        Ctx.error(E.Where, "a field called " + quote(Name) +
                               " reads the column of the set's " +
                               quote(Setting))
            .help("rename the field, or give the set " +
                  quote(std::string(Setting) + " = ..."));
    };
    if (Field.Declared.Name.Text != "time")
      Keys.erase("date_format");
    read(Field.Settings, Keys, "the field " + quote(Name));
    if (!Style.Missing.empty() || !Style.DateFormat.empty())
      Set.Origin.FieldStyles[Name] = std::move(Style);
  }

  const plan::Table *findTable(const std::string &Name) const {
    const auto Found = Ctx.Sets.find(Name);
    return Found == Ctx.Sets.end() ? nullptr
                                   : &Ctx.Declared.Tables[Found->second.Index];
  }

  /// Null if the program is wrong.
  const plan::Table *parentOf(const plan::Table &Set,
                              const plan::InheritedTime &Way) const {
    if (Way.End.empty())
      return findTable(findTable(Way.Edges)->Destination);
    if (Way.End == "graph")
      return findTable(Set.Graphs);
    return findTable(Way.End == "src" ? Set.Source : Set.Destination);
  }

  /// `Given` starts with the parent's set, or with the end or the edges that
  /// lead there.
  void inherit(plan::Table &Set, const std::string &Name,
               const ast::Expr &Given) {
    if (Given.Operands[0].Kind != Form::Name) {
      Ctx.error(Given.Where, "an inherited time is written `parent.field`")
          .help("to go further, let the parent inherit it too");
      return;
    }
    const std::string Start = Given.Operands[0].Name.str();
    std::vector<plan::InheritedTime> Ways;
    if (Set.Kind == plan::TableKind::Edges)
      Ways = {{.End = "src"}, {.End = "dst"}};
    if (!Set.Graphs.empty())
      Ways = {{.End = "graph"}};
    for (const plan::Table &Edges : Ctx.Declared.Tables)
      if (Edges.Source == Set.Name)
        Ways.push_back({.Edges = Edges.Name});
    Ctx.spend(std::ssize(Ctx.Declared.Tables));
    // An unknown set has been reported.
    if (llvm::any_of(Ways, [&](auto &Way) { return !parentOf(Set, Way); }))
      return;
    llvm::erase_if(Ways, [&](const plan::InheritedTime &Way) {
      return parentOf(Set, Way)->Name != Start && Way.End + Way.Edges != Start;
    });
    if (Ways.size() != 1) {
      Ctx.error(Given.Operands[0].Where,
                (Ways.empty() ? "nothing leads from "
                              : "several ways lead from ") +
                    quote(Set.Name) + " to " + quote(Start))
          .help(Ways.empty()
                    ? "a time comes from an end of an edge, from a node's "
                      "graph, or along edges that start at the node"
                    : "name one, as in " + quote(Ways[0].End + Ways[0].Edges +
                                                 "." + Given.Name.str()));
      return;
    }
    Ways[0].Field = Given.Name.str();
    const plan::Table &Parent = *parentOf(Set, Ways[0]);
    if (llvm::any_of(Parent.Fields, [&](const plan::Field &Each) {
          return Each.Name == Ways[0].Field &&
                 Each.Kind == plan::FieldKind::Time;
        }))
      Set.Origin.Inherited[Name] = Ways[0];
    else
      Ctx.error(Given.Name.Where, quote(Parent.Name) + " has no time field " +
                                      quote(Given.Name.Text));
  }

  bool checkAncestors(const plan::Table &Set) {
    constexpr int MostAncestors = 16;
    for (const auto &Entry : Set.Origin.Inherited) {
      const plan::Table *Owner = &Set;
      std::string Field = Entry.first;
      for (int Count = 0; Owner->Origin.Inherited.contains(Field); ++Count) {
        if (Count == MostAncestors) {
          Ctx.error(
              Ctx.Sets.at(Set.Name).Fields.at(Entry.first).Syntax->Name.Where,
              "this time is inherited in a circle, or through over " +
                  counted(MostAncestors, "table"));
          return false;
        }
        const plan::InheritedTime &Way = Owner->Origin.Inherited.at(Field);
        Owner = parentOf(*Owner, Way);
        Field = Way.Field;
      }
    }
    return true;
  }

  Context &Ctx;
};

} // namespace

void declareOrigins(Context &Ctx) { OriginReader(Ctx).run(); }

} // namespace gnnc::frontend
